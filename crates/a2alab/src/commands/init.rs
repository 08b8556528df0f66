//! The `init` command.

use std::path::{Path, PathBuf};

use a2alab_check::card::CardReport;
use a2alab_client::api::Agent;
use a2alab_client::whole_file;
use a2alab_proxy::SharedRecording;
use a2alab_runner::{Exit, GREETING, Problem, file, parse_address, signals};
use a2alab_services::{AgentLaunch, ChosenPort};
use a2alab_suite::written::{StartedServices, Usage, literal, quoted, refuse_credentials};
use clap::Args;
use clap::builder::Resettable;
use indexmap::IndexSet;

use crate::args::{AgentArg, ClientArgs, DEFAULT_SUITE, StartArgs};
use crate::console::note;
use crate::talk::{connect, shell_word, with_agent};

const MAX_CASES: usize = 20;
const SUITE_HEADER: &str =
    "# Run this with `a2alab test`. Every rule runs on every reply.\nversion: 1\n";
const RECORDING_HEADER: &str = "\
# `a2alab test --record` calls the real services and fills the recordings, which you commit.
# `a2alab test` replays them, with no key. `a2alab chaos` breaks each call in turn.
version: 1
";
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
/// With --start, the suite starts the agent, and has a recording for its model and for each other
/// service that is tapped. With no agent, it brings a mock of its own. No message is sent.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab init
  a2alab init --start \"python agent.py\" --tap openai --tap MCP_URL
  a2alab init 8000 -o tests/smoke.suite.yaml")]
#[command(mut_arg("agent", |arg| arg.required_unless_present(Resettable::Reset)))]
pub struct InitCommand {
    #[command(flatten)]
    agent: AgentArg,

    /// The file to write; it must not exist
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_SUITE)]
    output: PathBuf,

    #[command(flatten)]
    start: StartArgs,

    #[command(flatten)]
    client: ClientArgs,
}

impl InitCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        if !file::is_yaml(&self.output) {
            let message = format!("{} is no name for a suite", self.output.display());
            return Err(Problem::new(message, "give -o a file that ends in .yaml"));
        }
        if let Some(launch) = self.start.launch()? {
            return self.write_with_recordings(launch);
        }
        if !self.agent.is_given() {
            return self.write_plain(SUITE_WITH_MOCK);
        }
        let settings = self
            .client
            .settings(parse_address(&self.agent.address()?)?)?;
        with_agent(settings, async |agent| self.write_plain(&suite_for(&agent)))
    }

    fn write_plain(&self, body: &str) -> Result<Exit, Problem> {
        self.write(&format!("{SUITE_HEADER}{body}"))?;
        note(&format!(
            "wrote {0}; `a2alab test {0}` runs it",
            self.output.display()
        ));
        Ok(Exit::Passed)
    }

    /// Starts the agent to read its card, and writes a suite that starts it in the same way.
    fn write_with_recordings(&self, mut launch: AgentLaunch) -> Result<Exit, Problem> {
        refuse_credentials(&launch)?;
        if self.output.exists() {
            return Err(self.already_exists());
        }
        launch.may_choose_its_port = !self.agent.is_given();
        let port =
            ChosenPort::new().map_err(|error| Problem::cannot_listen("127.0.0.1", 0, &error))?;
        let given = if self.agent.is_given() {
            self.agent.address()?
        } else {
            format!("127.0.0.1:{}", port.number)
        };
        let mut settings = self.client.settings(parse_address(&given)?)?;
        let offered = settings.address.0.clone();
        let services_at = |address| {
            let cwd = file::relative_path(whole_file::folder_of(&self.output), Path::new("."));
            let usage = Usage::File { cwd };
            StartedServices {
                launch: &launch,
                address,
                usage,
            }
            .yaml()
        };
        services_at(None)?;

        let cases = signals::block_on(1, async |interrupt| {
            let (recording, _record_loop) = SharedRecording::new();
            let reading = async {
                let started = launch.start(&mut settings, &recording, &[]).await?;
                let agent = connect(settings.clone()).await;
                started.stop().await;
                Ok(cases_for(&agent?))
            };
            interrupt.or_interrupted(reading).await
        })?;
        let has_its_own_port = self.agent.is_given() || settings.address.0 != offered;
        let services = services_at(has_its_own_port.then_some(&settings.address))?;
        self.write(&format!("{RECORDING_HEADER}{services}{cases}"))?;
        let suite = match self.output.to_str() {
            Some(DEFAULT_SUITE) => String::new(),
            _ => format!(" {}", shell_word(&self.output.to_string_lossy())),
        };
        note(&format!(
            "wrote {}; `a2alab test{suite} --record` fills its recordings, and `a2alab test{suite}` replays them",
            self.output.display()
        ));
        Ok(Exit::Passed)
    }

    fn already_exists(&self) -> Problem {
        let message = format!("{} already exists", self.output.display());
        Problem::new(message, "give -o another name")
    }

    fn write(&self, suite: &str) -> Result<(), Problem> {
        let path = &self.output;
        let written = whole_file::create_new(path, suite.as_bytes());
        written.map_err(|error| match error.kind() {
            std::io::ErrorKind::AlreadyExists => self.already_exists(),
            _ => Problem::cannot_write(path, &error),
        })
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

/// The YAML of a suite for an agent that already runs.
fn suite_for(agent: &Agent) -> String {
    let mut suite = format!("agent: {}\n", literal(&agent.client.address()));
    if agent.client.has_credentials() {
        suite += "# Credentials are not written here: give them to `a2alab test` as you did to `init`.\n";
    }
    suite + SERVICES_HINT + &cases_for(agent)
}

/// The YAML of the protocol, and of one case for each of the agent's examples.
fn cases_for(agent: &Agent) -> String {
    let mut suite = String::new();
    if let Some(protocol) = agent.client.settings().protocol {
        suite += &format!("\nprotocol: {}\n", protocol.id.id());
    }
    if let Some(model) = &agent.client.settings().model {
        suite += &format!("model: {}\n", quoted(model));
    }
    suite += "\ncases:\n";
    for (number, example) in (1..).zip(example_messages(agent)) {
        let start: String = example.chars().take(50).collect();
        let name = format!("{number}. {start}");
        suite += &format!(
            "  - name: {}\n    send: {}\n",
            quoted(&name),
            literal(&example)
        );
        suite += "    # expect: {state: completed, answer: {contains: some words}}\n\n";
    }
    suite.trim_end().to_owned() + "\n"
}
