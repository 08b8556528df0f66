//! Starts the agent of `--start`, with its variables pointed at taps.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2alab_check::{safe, seconds};
use a2alab_client::discovery::find_card;
use a2alab_http::intercept::Interceptor;
use a2alab_http::{Address, Settings};
use a2alab_proxy::{CallerName, SharedRecording};
use a2alab_runner::{Exit, Problem};
use a2alab_wire::MIB;
use tempfile::TempDir;
use tokio::net::TcpStream;

use crate::announced_port::announced_ports;
use crate::names;
use crate::output::ServiceOutput;
use crate::process::{NotReady, POLL_INTERVAL, ProcessTree, READY_TIMEOUT, stop_all};
use crate::secrets::ServiceSecrets;
use crate::tapped_variables::{TapPlan, TappedVariable};
use crate::taps::{Taps, bypass_proxy};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// The card only names the agent here, so a slow one is not waited for.
const CARD_TIMEOUT: Duration = Duration::from_secs(10);

/// The agent's command and the variables to tap, both found to be sound.
pub struct AgentLaunch {
    program: String,
    arguments: Vec<String>,
    plan: TapPlan,
    /// What stands in each of the taps.
    pub interceptors: Vec<Arc<dyn Interceptor>>,
    /// The agent may listen on another port than it is given, if its output says so.
    pub may_choose_its_port: bool,
}

/// An agent that runs. Dropping it kills the agent, and all that it has started.
pub struct StartedAgent {
    process: ProcessTree,
    output: ServiceOutput,
    _log_folder: TempDir,
    taps: Taps,
    /// The variables that lead through the taps.
    variables: Vec<String>,
}

impl AgentLaunch {
    /// Reads the values of `--start` and `--tap`.
    pub fn new(command: &str, taps: &[String]) -> Result<Self, Problem> {
        let mut words = shlex::split(command)
            .ok_or_else(|| {
                Problem::new(
                    "the command of --start has a quote that is not closed",
                    "close it, or put a backslash before it",
                )
            })?
            .into_iter();
        let program = words.next().ok_or_else(|| {
            Problem::new(
                "the command of --start is empty",
                "give the command that starts the agent, as in --start \"python agent.py\"",
            )
        })?;
        Ok(Self {
            program,
            arguments: words.collect(),
            plan: TapPlan::new(taps, |variable| std::env::var(variable).ok())?,
            interceptors: Vec::new(),
            may_choose_its_port: false,
        })
    }

    /// Returns the program and its arguments.
    pub fn words(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.program).chain(&self.arguments)
    }

    pub fn tapped_variables(&self) -> &[TappedVariable] {
        &self.plan.variables
    }

    /// Lists the variables in which the agent may expect a model's key.
    pub fn key_variables(&self) -> Vec<&'static str> {
        self.plan
            .key_variables(|variable| std::env::var_os(variable).is_some())
    }

    /// Returns a name for the agent that none of its services has.
    pub fn agent_name(&self) -> String {
        let variables = &self.plan.variables;
        names::unique("agent", |name| {
            variables.iter().any(|tapped| tapped.service == name)
        })
    }

    /// Says what is tapped, in lines for the user.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = self.plan.notes.clone();
        for tapped in &self.plan.variables {
            notes.push(format!(
                "tapping {} as {}, in front of {}",
                tapped.variable, tapped.service, tapped.target.address
            ));
        }
        notes
    }

    /// Starts the agent, and waits until it is at the address of `settings`. Those then name it as
    /// a service of `recording`, unless they did. A new name is none of the taps' or `other_names`.
    pub async fn start(
        &self,
        settings: &mut Settings,
        recording: &SharedRecording,
        other_names: &[&str],
    ) -> Result<StartedAgent, Problem> {
        let address = settings.address.clone();
        refuse_if_listening(&address).await?;
        let secrets = ServiceSecrets::collect(Vec::new(), &settings.credentials);
        settings.credentials.known_to_agent = secrets.of_environment;

        let caller = CallerName::default();
        let mut taps = Taps::new(recording, settings);
        let command = self.command(&address, &mut taps, &caller).await?;
        let cannot_log = |error| Problem::cannot_write(&std::env::temp_dir(), &error);
        let log_folder = a2alab_runner::file::temporary_folder()?;
        let log = log_folder.path().join("agent.log");
        let output =
            ServiceOutput::create(log, &secrets.mask, recording.keys()).map_err(cannot_log)?;
        let variables = &self.plan.variables;
        let mut agent = StartedAgent {
            process: ProcessTree::start(command, &output)
                .map_err(|error| self.cannot_run(&error))?,
            output,
            _log_folder: log_folder,
            taps,
            variables: variables
                .iter()
                .map(|tapped| tapped.variable.clone())
                .collect(),
        };

        let card_name = agent
            .wait_until_ready(settings, self.may_choose_its_port)
            .await?;
        let name = names::unique(&names::of_agent(card_name.as_deref()), |name| {
            other_names.contains(&name) || variables.iter().any(|tapped| tapped.service == name)
        });
        let service = settings
            .service
            .get_or_insert_with(|| recording.service(&name));
        _ = caller.set(service.name.clone());
        settings.starts_traces = true;
        Ok(agent)
    }

    /// Opens the taps, and makes the command whose variables lead to them.
    async fn command(
        &self,
        agent: &Address,
        taps: &mut Taps,
        caller: &CallerName,
    ) -> Result<Command, Problem> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        if let Some(port) = agent.0.port() {
            command.env("PORT", port.to_string());
        }
        let mut tap_urls = HashMap::new();
        for tapped in &self.plan.variables {
            if !tap_urls.contains_key(&tapped.service) {
                let opened = taps.open(
                    &tapped.service,
                    &tapped.target,
                    caller.clone(),
                    self.interceptors.clone(),
                );
                tap_urls.insert(&tapped.service, opened.await?);
            }
            let url = tapped.target.through(&tap_urls[&tapped.service]);
            command.env(&tapped.variable, url);
        }
        if !tap_urls.is_empty() {
            bypass_proxy(&mut command);
        }
        Ok(command)
    }

    fn cannot_run(&self, error: &io::Error) -> Problem {
        // What follows an `=` may be a credential.
        if let Some((variable, _)) = self.program.split_once('=') {
            return Problem::new(
                format_args!("cannot run a command that begins with {variable}=: no shell sees it"),
                "set the variable for a2alab itself, or begin the command with `env`",
            );
        }
        Problem::new(
            format_args!(
                "cannot run \"{}\": {error}",
                safe::start(&self.program, 200)
            ),
            "check the program's name and PATH; no shell sees the command of --start",
        )
    }
}

/// Fails if the address of an agent that is about to be started is taken.
pub async fn refuse_if_listening(address: &Address) -> Result<(), Problem> {
    if is_listening(address).await {
        return Err(Problem::new(
            format_args!("something already listens at {address}"),
            "stop it, since its calls would not pass the taps; or leave out --start",
        ));
    }
    Ok(())
}

async fn is_listening(address: &Address) -> bool {
    let host = address.0.host_str().unwrap_or_default();
    let port = address.0.port_or_known_default().unwrap_or_default();
    let connecting = TcpStream::connect((host.trim_matches(['[', ']']), port));
    matches!(
        tokio::time::timeout(CONNECT_TIMEOUT, connecting).await,
        Ok(Ok(_))
    )
}

impl StartedAgent {
    /// Waits for the agent's port, and returns the name in its card. If it `may_choose_its_port`,
    /// `settings` get the one that it announces.
    async fn wait_until_ready(
        &mut self,
        settings: &mut Settings,
        may_choose_its_port: bool,
    ) -> Result<Option<String>, Problem> {
        let started = Instant::now();
        let timeout = match settings.wait {
            Duration::ZERO => READY_TIMEOUT,
            wait => wait,
        };
        let current_address = || {
            let mut address = settings.address.clone();
            let output = may_choose_its_port.then(|| self.output.unmasked(0, MIB as u64));
            let mut ports = announced_ports(output.as_deref().unwrap_or_default());
            if let Some(port) = ports.find(|port| !self.taps.has_port(*port)) {
                _ = address.0.set_port(Some(port));
            }
            address
        };
        let is_ready = async || is_listening(&current_address()).await;
        let waited = self.process.wait_until_ready(timeout, is_ready).await;
        let address = current_address();
        match waited {
            Ok(()) => settings.address = address,
            Err(NotReady::Exited(status)) => return Err(self.ended_early(status)),
            Err(NotReady::TimedOut) => {
                return Err(self.problem(
                    &format!("nothing listens at {address} after {}", seconds(timeout)),
                    "check that the agent uses that port, which it also gets in PORT; --wait gives it longer",
                ));
            }
        }

        // A container's port opens before the agent in it does.
        let card_settings = Arc::new(Settings {
            wait: timeout.saturating_sub(started.elapsed()),
            timeout: settings.timeout.min(CARD_TIMEOUT),
            ..settings.clone()
        });
        let found = tokio::select! {
            found = find_card(&card_settings) => found,
            status = self.exit() => return Err(self.ended_early(status)),
        };
        let card = found.ok().and_then(|(_, found)| found.ok());
        Ok(card.and_then(|found| found.card.name().map(str::to_owned)))
    }

    fn ended_early(&self, status: ExitStatus) -> Problem {
        self.problem(
            &format!("the agent ended before it was ready ({status})"),
            "try the command of --start by itself; it must stay in the foreground",
        )
    }

    /// Describes a failure of the agent's process, with the end of its output.
    fn problem(&self, message: &str, help: &str) -> Problem {
        let message = match self.quoted_output() {
            Some(output) => format!("{message}\n{output}"),
            None => message.to_owned(),
        };
        Problem::new(message, help).with_exit(Exit::Unreachable)
    }

    /// Quotes the last lines of the agent's output, with credentials masked.
    pub fn quoted_output(&self) -> Option<String> {
        let tail = self.output.masked_tail()?;
        let lines: Vec<_> = tail.lines().map(|line| format!("  | {line}")).collect();
        Some(lines.join("\n"))
    }

    /// Returns the path of the log, which is removed when the agent is stopped.
    pub fn log_path(&self) -> PathBuf {
        self.output.log_path()
    }

    /// Returns how the agent ended, or `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.process.exit_status()
    }

    async fn exit(&mut self) -> ExitStatus {
        loop {
            self.output.update_log(false);
            if let Some(status) = self.process.exit_status() {
                return status;
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Keeps the log up to date until the agent ends by itself, and then reports that.
    pub async fn wait_for_exit(&mut self) -> Problem {
        let status = self.exit().await;
        self.problem(
            &format!("the agent ended ({status})"),
            "its output may say why",
        )
    }

    /// Stops the agent. If no tap saw a call, returns a note that says what to add.
    pub async fn stop(self) -> Option<String> {
        stop_all(vec![self.process]).await;
        if self.taps.have_had_a_call() {
            return None;
        }
        let cause = match &self.variables[..] {
            [] => "no model SDK's base URL is set".to_owned(),
            variables => format!("the agent may not read {}", variables.join(" or ")),
        };
        Some(format!(
            "no tap saw a call: {cause}. Add --tap VAR or --tap VAR=URL for each address that it reads from a variable, or --tap openai, anthropic or gemini for a provider's own"
        ))
    }
}
