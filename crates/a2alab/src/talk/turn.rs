//! Shows one turn of a conversation as it happens.

use a2alab_client::api::{Event, Reply, Turn};
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Exit, Problem};

use super::approver::Approver;
use super::printer::AnswerPrinter;

/// What Ctrl-C does to the task.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnInterrupt {
    CancelTask,
    LeaveTaskRunning,
}

/// Prints a turn's events, gets decisions on its tool calls, and returns the reply.
pub async fn show_turn(
    mut turn: Turn,
    printer: &mut AnswerPrinter,
    approver: &mut Approver,
    interrupt: &Interrupt,
    on_interrupt: OnInterrupt,
) -> Result<Reply, Problem> {
    let mut is_canceling = false;
    loop {
        let event = tokio::select! {
            biased;
            () = interrupt.wait(), if !is_canceling => {
                approver.withdraw_question();
                printer.end_line();
                if on_interrupt == OnInterrupt::LeaveTaskRunning {
                    let problem = Problem::new("interrupted", "the task itself goes on");
                    return Err(problem.with_exit(Exit::Interrupted));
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
        let Some(event) = event else {
            break;
        };
        if printer.is_closed() {
            break;
        }
        if !matches!(event, Event::Notice(_)) {
            approver.note_decided_elsewhere();
        }
        printer.show(&event);
        if !is_canceling && let Event::Approval(approval) = event {
            approver.consider(approval).await;
        }
    }
    approver.note_decided_elsewhere();
    if printer.is_closed() {
        turn.cancel();
    }
    let reply = turn.reply().await;
    printer.finish(reply.as_ref().ok());
    Ok(reply?)
}
