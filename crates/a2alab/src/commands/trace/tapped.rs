//! The agent that `trace --start` runs, and the calls that pass its taps.

use a2alab_check::safe;
use a2alab_http::Settings;
use a2alab_proxy::SharedRecording;
use a2alab_runner::Problem;
use a2alab_services::{AgentLaunch, CallLog, StartedAgent, TappedCall};

use crate::console::{Console, note};

/// A started agent whose calls are being kept.
pub struct TappedAgent {
    agent: StartedAgent,
    log: CallLog,
}

/// What is left of an agent once it is stopped.
pub struct StoppedAgent {
    /// In the order in which they started.
    pub calls: Vec<TappedCall>,
    notes: Vec<String>,
    /// The end of what it printed.
    output: Option<String>,
}

impl TappedAgent {
    pub async fn start(launch: AgentLaunch, settings: &mut Settings) -> Result<Self, Problem> {
        let (recording, record_loop) = SharedRecording::new();
        let agent = launch.start(settings, &recording, &[]).await?;
        let log = CallLog::start(&recording, record_loop);
        Ok(Self { agent, log })
    }

    pub async fn stop(mut self) -> StoppedAgent {
        self.log.settle().await;
        let mut notes = Vec::new();
        if let Some(status) = self.agent.exit_status() {
            notes.push(format!("the agent ended by itself ({status})"));
        }
        let output = self.agent.quoted_output();
        notes.extend(self.agent.stop().await);
        self.log.stop().await;
        notes.extend(self.log.take_notes());
        let calls = self.log.take_finished_by_start();
        StoppedAgent {
            calls,
            notes,
            output,
        }
    }
}

impl StoppedAgent {
    pub fn print_notes(&self, with_output: bool) {
        if with_output && let Some(output) = &self.output {
            note("the end of the agent's output:");
            Console::stderr().write(&format!("{}\n", safe::block(output)));
        }
        for text in &self.notes {
            note(text);
        }
    }
}
