//! Holds a conversation at the terminal, where the user wants the answer and not a verdict on it.

mod approver;
mod attachments;
mod input;
mod printer;
mod reply_end;
mod shell;
#[cfg(unix)]
mod terminal;
mod turn;

use a2alab_client::api::Agent;
use a2alab_http::Settings;
use a2alab_runner::{Exit, Problem, signals};
pub use approver::{ApprovalArgs, Approver};
pub use attachments::SaveArgs;
pub use input::{LineReader, UserInput};
pub use printer::AnswerPrinter;
pub use reply_end::report_ending;
pub use shell::shell_word;
#[cfg(unix)]
pub use terminal::restore_terminal;
pub use turn::{OnInterrupt, show_turn};

use crate::console::note;

/// Does nothing: a Windows shell sets its console's mode again itself.
#[cfg(not(unix))]
pub fn restore_terminal() {}

/// Connects to an agent, and prints the notices about how it is reached.
pub async fn connect(settings: Settings) -> Result<Agent, Problem> {
    let agent = Agent::with_settings(settings).await?;
    for notice in &agent.client.notices {
        note(notice);
    }
    Ok(agent)
}

/// Starts a runtime, connects to an agent and runs `work`, unless Ctrl-C comes first.
pub fn with_agent(
    settings: Settings,
    work: impl AsyncFnOnce(Agent) -> Result<Exit, Problem>,
) -> Result<Exit, Problem> {
    signals::run_unless_interrupted(async { work(connect(settings).await?).await })
}
