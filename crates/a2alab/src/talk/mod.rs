//! A conversation at the terminal: just the answer, rather than a verdict on it.

mod approver;
mod attachments;
mod conclusion;
mod input;
mod printer;

use a2alab_client::api::{Agent, Event, Reply, Turn};
use a2alab_http::Settings;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Exit, Problem, signals};
pub use approver::{ApprovalArgs, Approver, announce};
pub use attachments::SaveArgs;
pub use conclusion::conclude;
pub use input::{Input, Typed};
pub use printer::Printer;

use crate::console::note;

pub async fn connect(settings: Settings) -> Result<Agent, Problem> {
    let agent = Agent::with_settings(settings).await?;
    agent.client.notices.iter().for_each(|notice| note(notice));
    Ok(agent)
}

/// Connects and does `work`, unless Ctrl-C comes first.
pub fn with_agent(
    settings: Settings,
    work: impl AsyncFnOnce(Agent) -> Result<Exit, Problem>,
) -> Result<Exit, Problem> {
    signals::block_on(1, async |interrupt| {
        interrupt
            .unless(async { work(connect(settings).await?).await })
            .await
    })
}

/// What Ctrl-C does to the task.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnInterrupt {
    Cancel,
    Leave,
}

/// Shows a turn as it goes, and sees to its tool calls.
pub async fn attend(
    mut turn: Turn,
    printer: &mut Printer,
    approver: &mut Approver,
    (interrupt, on_interrupt): (&Interrupt, OnInterrupt),
) -> Result<Reply, Problem> {
    let mut is_canceling = false;
    loop {
        let event = tokio::select! {
            biased;
            () = interrupt.wait(), if !is_canceling => {
                approver.forget();
                printer.end_line();
                if on_interrupt == OnInterrupt::Leave {
                    return Err(Problem::new("interrupted", "the task itself goes on").exiting(Exit::Interrupted));
                }
                is_canceling = true;
                turn.cancel();
                continue;
            }
            event = turn.next() => event,
            approves = approver.answer() => {
                approver.decide(approves).await;
                continue;
            }
        };
        let Some(event) = event.filter(|_| !printer.is_abandoned()) else {
            break;
        };
        if !matches!(event, Event::Notice(_)) {
            approver.moot();
        }
        printer.show(&event);
        if let (Event::Approval(approval), false) = (event, is_canceling) {
            approver.consider(approval).await;
        }
    }
    approver.moot();
    if printer.is_abandoned() {
        turn.cancel();
    }
    let reply = turn.reply().await;
    printer.finish(reply.as_ref().ok());
    Ok(reply?)
}

/// An agent's text as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(&a2alab_check::safe::line(text))
        .unwrap_or_default()
        .into_owned()
}
