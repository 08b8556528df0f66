//! The `mock` command.

use std::path::PathBuf;
use std::time::Duration;

use a2alab_mock as mock;
use a2alab_mock::{Dialect, MAX_CHUNKS, Misbehaviour, MockConfig, RuleFault};
use a2alab_runner::{Exit, Problem, file, replay, signals};
use a2alab_wire::a2a::{A2aVariant, Binding, Version};
use clap::Args;

use crate::args::{InvalidValue, ListenArgs, duration, required_secret, speed};
use crate::console::note;

/// Run an agent that needs no model: scripted, replayed, or with a fault
///
/// It plays a script, replays saved traffic, or answers every message with the same reply.
/// JSON-RPC is at / and HTTP+JSON under /rest, in A2A 1.0, 0.3 and 0.2, and gRPC is on the same
/// port. Once it is ready it prints `listening on URL`.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab mock --port 8000 --delay 50ms
  a2alab mock --port 0 --fault duplicate-answer
  a2alab mock weather.yaml
  a2alab mock bug.jsonl --speed 10
  a2alab mock --a2a-version 0.3 --transport rest --chunks 10000")]
pub struct MockCommand {
    /// A YAML script, any file that `check` reads, or a folder of such files
    #[arg(value_name = "SCRIPT|CAPTURE", conflicts_with_all = ["fault", "chunks"])]
    source: Option<PathBuf>,

    /// Replay this many times as fast; 0 leaves out the pauses [default: 1]
    #[arg(long, value_name = "FACTOR", requires = "source", value_parser = speed)]
    speed: Option<f64>,

    /// Plant the fault that this rule reports (repeatable)
    ///
    /// Only the versions and bindings that can have the fault are offered. Faults show in
    /// streams; a blocking send keeps those that survive in the finished task.
    #[arg(long, value_name = "RULE", value_parser = fault, value_delimiter = ',')]
    fault: Vec<&'static RuleFault>,

    /// Misbehave in the way that fails this probe (repeatable)
    #[arg(long, value_name = "PROBE", value_parser = misbehaviour, value_delimiter = ',')]
    misbehave: Vec<Misbehaviour>,

    /// Reply with this many numbered chunks; at least 8 with a fault
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_CHUNKS)))]
    chunks: Option<u32>,

    /// Wait this long before each chunk
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "0")]
    delay: Duration,

    /// Offer only this version: 0.2, 0.3 or 1.0
    #[arg(long, value_name = "VERSION")]
    a2a_version: Option<Version>,

    /// Offer only this binding: jsonrpc, rest or grpc
    #[arg(long, value_name = "BINDING")]
    transport: Option<Binding>,

    /// Speak this dialect in place of A2A: nova or shaker
    #[arg(long, value_name = "NAME", conflicts_with_all = ["a2a_version", "transport"])]
    dialect: Option<Dialect>,

    /// As Nova, wait for a decision on a call to this tool before each reply (repeatable)
    #[arg(long, value_name = "TOOL", value_delimiter = ',')]
    tool_call: Vec<String>,

    /// Offer no streaming, only blocking sends
    #[arg(long)]
    no_stream: bool,

    /// Require this bearer token; the card stays public
    #[arg(long, visible_alias = "bearer", value_parser = required_secret)]
    token: Option<String>,

    #[command(flatten)]
    listen: ListenArgs<8000>,
}

fn fault(id: &str) -> Result<&'static RuleFault, InvalidValue> {
    crate::mock::fault(id).map_err(|error| match Misbehaviour::for_probe(id) {
        Some(_) => InvalidValue::new(format_args!(
            "{id} is a probe, not a rule: use --misbehave {id}"
        )),
        None => InvalidValue::new(error),
    })
}

fn misbehaviour(id: &str) -> Result<Misbehaviour, InvalidValue> {
    let probe = a2alab_probe::Probe::find(id).map_err(InvalidValue::new)?;
    Misbehaviour::for_probe(probe.id)
        .ok_or_else(|| InvalidValue::new(format_args!("the mock cannot fail {id}")))
}

impl MockCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let mut script = None;
        let mut replay = None;
        match self.source.as_deref() {
            Some(path) if file::is_yaml(path) => script = Some(file::yaml(path, "docs/mock.md")?),
            Some(path) => replay = Some(replay::read(path, note)?),
            None => {}
        }
        if replay.is_some() && self.shapes_the_reply() {
            return Err(Problem::new(
                "a replay is served as it was recorded",
                "give only --speed, --token, --host, --allow-host and --port",
            ));
        } else if script.is_some() && self.speed.is_some() {
            return Err(Problem::new(
                "--speed is for a replay",
                "--delay paces a script",
            ));
        }
        signals::serve(async |interrupt| {
            let address = self.listen.address();
            let started = match replay {
                Some(replay) => {
                    replay
                        .listen(self.speed.unwrap_or(1.0), self.token.clone(), &address)
                        .await
                }
                None => {
                    let config = MockConfig {
                        script,
                        ..self.config()
                    };
                    let agent = mock::MockAgent::new(config).map_err(|error| {
                        Problem::new(error, "check --dialect, --a2a-version and --transport")
                    })?;
                    agent.listen(&address).await
                }
            };
            let _server = self.listen.announce(started, "")?;
            for text in self.fault.iter().filter_map(|fault| fault.note) {
                note(text);
            }
            interrupt.wait().await;
            Ok(Exit::Passed)
        })
    }

    /// Returns whether a flag is given that changes the reply, which a replay does not allow.
    fn shapes_the_reply(&self) -> bool {
        let has_protocol =
            self.a2a_version.is_some() || self.transport.is_some() || self.dialect.is_some();
        has_protocol
            || self.no_stream
            || !(self.delay.is_zero() && self.misbehave.is_empty() && self.tool_call.is_empty())
    }

    fn config(&self) -> MockConfig {
        let is_offered = |protocol: &A2aVariant| {
            self.a2a_version
                .is_none_or(|version| version == protocol.version)
                && self
                    .transport
                    .is_none_or(|binding| binding == protocol.binding)
        };
        MockConfig {
            protocols: A2aVariant::all().filter(is_offered).collect(),
            dialect: self.dialect,
            tools: self.tool_call.clone(),
            streams: !self.no_stream,
            token: self.token.clone(),
            chunks: self.chunks,
            delay: self.delay,
            faults: self.fault.clone(),
            misbehaviours: self.misbehave.clone(),
            ..MockConfig::default()
        }
    }
}
