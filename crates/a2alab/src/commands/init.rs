//! The `init` command.

use std::path::PathBuf;

use a2alab_check::card::CardReport;
use a2alab_client::api::Agent;
use a2alab_client::whole_file;
use a2alab_report::json;
use a2alab_runner::{Exit, GREETING, Problem, file, parse_address};
use clap::Args;
use clap::builder::Resettable;
use indexmap::IndexSet;

use super::test::DEFAULT_SUITE;
use crate::args::{AgentArg, ClientArgs};
use crate::console::note;
use crate::talk::with_agent;

const MAX_CASES: usize = 20;
const SUITE_HEADER: &str =
    "# Run this with `a2alab test`. Every rule runs on every reply.\nversion: 1\n";
const SUITE_WITH_MOCK: &str = r#"
services:
  # To test your own agent, give `command: [python, agent.py, --port, "${agent.port}"]` in place of `mock`.
  agent:
    mock:
      replies:
        - when: {contains: weather}
          steps:
            - ask: Which city?
            - say: It is sunny in {{message}}.
        - steps:
            - say: Hello! Ask me about the weather.

cases:
  - name: greets
    send: Hello
    expect:
      state: completed
      answer: {contains: Hello}

  - name: asks for the city
    steps:
      - send: How is the weather?
        expect: {state: input-required}
      - send: Oslo
        expect:
          answer: {equals: It is sunny in Oslo.}
"#;
const SERVICES_HINT: &str = r#"
# To start the agent on a scripted model, take out `agent:` above and adapt this:
#
# services:
#   model:
#     mock_llm: {replies: [{text: Hello!, times: always}]}
#   agent:
#     command: [python, agent.py, --port, "${agent.port}"]
#     env: {OPENAI_BASE_URL: "${model.url}/v1", OPENAI_API_KEY: none}
"#;

/// Write a first test suite, with a case for each example in the agent's card
///
/// With no agent, the suite brings a mock of its own. No message is sent.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab init
  a2alab init 8000 -o tests/smoke.suite.yaml")]
#[command(mut_arg("agent", |arg| arg.required_unless_present(Resettable::Reset)))]
pub struct InitCommand {
    #[command(flatten)]
    agent: AgentArg,

    /// The file to write; it must not exist
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_SUITE)]
    output: PathBuf,

    #[command(flatten)]
    client: ClientArgs,
}

impl InitCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        if !file::is_yaml(&self.output) {
            let message = format!("{} is no name for a suite", self.output.display());
            return Err(Problem::new(message, "give -o a file that ends in .yaml"));
        }
        if !self.agent.is_given() {
            return self.write(SUITE_WITH_MOCK);
        }
        let settings = self
            .client
            .settings(parse_address(&self.agent.address()?)?)?;
        with_agent(settings, async |agent| self.write(&suite_for(&agent)))
    }

    fn write(&self, body: &str) -> Result<Exit, Problem> {
        let path = &self.output;
        let written = whole_file::create_new(path, format!("{SUITE_HEADER}{body}").as_bytes());
        written.map_err(|error| match error.kind() {
            std::io::ErrorKind::AlreadyExists => Problem::new(
                format_args!("{} already exists", path.display()),
                "give -o another name",
            ),
            _ => Problem::cannot_write(path, &error),
        })?;
        note(&format!(
            "wrote {0}; `a2alab test {0}` runs it",
            path.display()
        ));
        Ok(Exit::Passed)
    }
}

/// The distinct example messages in the agent's card, or a greeting if it has none.
fn example_messages(agent: &Agent) -> Vec<String> {
    let skills = match &agent.client.card {
        Some(card) => CardReport::new(card.clone(), String::new(), None, None).skills,
        None => Vec::new(),
    };
    let examples: IndexSet<_> = skills
        .into_iter()
        .flat_map(|skill| skill.examples)
        .filter(|example| !example.trim().is_empty())
        .collect();
    if examples.is_empty() {
        return vec![GREETING.to_owned()];
    }
    examples.into_iter().take(MAX_CASES).collect()
}

/// The YAML of a suite with one case for each of the agent's examples.
fn suite_for(agent: &Agent) -> String {
    let mut suite = format!("agent: {}\n", yaml_literal(&agent.client.address()));
    if agent.client.has_credentials() {
        suite += "# Credentials are not written here: give them to `a2alab test` as you did to `init`.\n";
    }
    suite += SERVICES_HINT;
    suite += "\ncases:\n";
    for (number, example) in (1..).zip(example_messages(agent)) {
        let start: String = example.chars().take(50).collect();
        let name = format!("{number}. {start}");
        suite += &format!(
            "  - name: {}    send: {}\n",
            json::to_string(&name),
            yaml_literal(&example)
        );
        suite += "    # expect: {state: completed, answer: {contains: some words}}\n\n";
    }
    suite.trim_end().to_owned() + "\n"
}

/// Quotes a card's text as a YAML string in which no variable is expanded. JSON's strings are valid
/// YAML, and `$${` escapes `${`.
fn yaml_literal(text: &str) -> String {
    json::to_string(&text.replace("${", "$${"))
        .trim_end()
        .to_owned()
}
