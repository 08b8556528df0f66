//! Judges, saves and prints the calls that pass a proxy or a tap, for as long as a command runs.

mod printer;
mod reporter;

use a2alab_proxy::{RecordLoop, SharedRecording};
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Exit, Problem};
use a2alab_services::StartedAgent;
pub use reporter::CallReporter;

use crate::console::note;

/// Reports the calls of `recording` until the interrupt comes, or a started `agent` ends.
pub async fn watch_calls(
    recording: &SharedRecording,
    record_loop: RecordLoop,
    mut reporter: CallReporter,
    agent: Option<StartedAgent>,
    interrupt: &Interrupt,
) -> Result<Exit, Problem> {
    let reporting = tokio::task::spawn_blocking(move || {
        record_loop.run(&mut reporter);
        reporter.finish();
    });
    let outcome = match agent {
        Some(agent) => supervise(agent, interrupt).await,
        None => {
            interrupt.wait().await;
            Ok(Exit::Passed)
        }
    };
    recording.stop();
    _ = reporting.await;
    outcome
}

async fn supervise(mut agent: StartedAgent, interrupt: &Interrupt) -> Result<Exit, Problem> {
    note(&format!(
        "the agent's output goes to {}",
        agent.log_path().display()
    ));
    let outcome = tokio::select! {
        biased;
        () = interrupt.wait() => Ok(Exit::Passed),
        problem = agent.wait_for_exit() => Err(problem),
    };
    if let Some(text) = agent.stop().await {
        note(&text);
    }
    outcome
}
