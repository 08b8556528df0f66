//! Writes the command that runs one trial alone.

use a2alab_capture::mask::{holds_a_secret, mask_url};
use a2alab_chaos::report::Trial;
use clap::parser::ValueSource;
use clap::{Arg, CommandFactory};

use crate::commands::Cli;
use crate::talk::shell_word;

/// The arguments that choose trials, or say where results go. A trial brings its own.
const REPLACED: [&str; 11] = [
    "targets",
    "message",
    "messages_file",
    "filter",
    "fault",
    "service",
    "call",
    "jobs",
    "keep",
    "output",
    "verbose",
];

/// The flags of this process that a trial needs again. Credentials are left out.
pub struct RepeatCommand {
    /// The agent's address, if `--start` runs it and there is no suite.
    agent: Option<String>,
    flags: Vec<String>,
}

impl RepeatCommand {
    pub fn of_this_process(agent: Option<String>) -> Self {
        let cli = Cli::command();
        let matches = cli.clone().try_get_matches().ok();
        let matches = matches
            .as_ref()
            .and_then(|matches| matches.subcommand_matches("chaos"));
        let arguments = cli
            .find_subcommand("chaos")
            .into_iter()
            .flat_map(|chaos| chaos.get_arguments());
        let mut flags = Vec::new();
        for (argument, matches) in arguments.zip(std::iter::repeat(matches).flatten()) {
            let id = argument.get_id().as_str();
            if matches.value_source(id) != Some(ValueSource::CommandLine) || !is_repeated(argument)
            {
                continue;
            }
            for value in matches.get_raw(id).into_iter().flatten() {
                flags.push(format!("--{}", argument.get_long().unwrap_or(id)));
                if argument.get_action().takes_values() {
                    flags.push(shell_word(&without_credentials(&value.to_string_lossy())));
                }
            }
        }
        Self { agent, flags }
    }

    pub fn of_trial(&self, trial: &Trial) -> String {
        let case = shell_word(&trial.case);
        let mut words = vec![match &self.agent {
            Some(agent) => format!(
                "a2alab chaos {} -m {case}",
                shell_word(&without_credentials(agent))
            ),
            None => format!("a2alab chaos {} --filter={case}", shell_word(&trial.suite)),
        }];
        words.extend(self.flags.iter().cloned());
        words.push(format!(
            "--service {} --call {} --fault {}",
            trial.service, trial.call, trial.fault
        ));
        words.join(" ")
    }
}

fn is_repeated(argument: &Arg) -> bool {
    !REPLACED.contains(&argument.get_id().as_str())
        && argument.get_help_heading() != Some("Credentials")
}

/// Masks the credentials in a value, which may be `NAME=VALUE`, a URL, or a command with those.
fn without_credentials(value: &str) -> String {
    let mut previous = "";
    let words = value.split(' ').map(|word| {
        let (name, value) = word
            .split_once('=')
            .filter(|(name, _)| !name.contains(':'))
            .unwrap_or(("", word));
        let flag = std::mem::replace(&mut previous, word);
        let is_secret =
            holds_a_secret(name, value) || (flag.starts_with('-') && holds_a_secret(flag, word));
        match value.parse::<a2alab_http::Address>() {
            _ if is_secret => word.replace(value, "********"),
            Ok(address) if address.has_credentials() => word.replace(value, &mask_url(&address.0)),
            _ => word.to_owned(),
        }
    });
    a2alab_check::masked(&words.collect::<Vec<_>>().join(" "))
}

#[test]
fn no_credential_is_repeated() {
    for (given, shown) in [
        (
            "env MY_API_KEY=k3y-0f-mine python a.py",
            "env MY_API_KEY=******** python a.py",
        ),
        (
            "agent --api-key k3y-0f-mine --port 80",
            "agent --api-key ******** --port 80",
        ),
        (
            "TOOLS=http://u:p@host/mcp?key=abc",
            "TOOLS=http://host/mcp?key=***",
        ),
        ("python=.venv/bin/python", "python=.venv/bin/python"),
    ] {
        assert_eq!(without_credentials(given), shown);
    }
}
