use std::time::Duration;

use crate::hops::between;
use crate::rules::prelude::*;

declare_rule! {
    /// A service starts or keeps up calls after its task was canceled.
    ///
    /// Fires on a call to a model, a tool or a peer that begins more than 250 ms after the task was
    /// said to be canceled, or that is still open a second after that. It also fires if the service
    /// only hangs up on a peer, and the peer goes on with such calls.
    ///
    /// A call that cancels a peer's task or closes a session is fine.
    id: "work-after-cancel",
    level: Severity::Warning,
    group: Group::Hops,
    scope: Scope::A2a,
    effect: "tokens are spent and tools run after the user has said stop",
    fix: "on cancel, stop the running task: abort its requests, cancel its peers' tasks, and start no more calls",
}

/// A call that was already on its way may still begin within this time.
const START_GRACE: Duration = Duration::from_millis(250);
const END_GRACE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(in crate::rules) struct HopChecker;

impl HopCheck for HopChecker {
    fn hop(&mut self, hop: Hop<'_>) -> Option<HopDraft> {
        let canceled_at = hop.canceled_at?;
        let describe = |call: Hop<'_>| {
            let began_after = between(canceled_at, call.start);
            let ended_after = between(canceled_at, call.end);
            if began_after > START_GRACE {
                Some(format!("called {} {}", call.name(), seconds(began_after)))
            } else if ended_after > END_GRACE {
                let time = seconds(ended_after);
                Some(format!("kept its call to {} open for {time}", call.name()))
            } else {
                None
            }
        };
        let late_work = |caller: Hop<'_>| {
            caller
                .children()
                .filter(|call| call.does_work())
                .find_map(describe)
        };
        let of_a_peer = |peer: Hop<'_>| {
            let what = late_work(peer).filter(|_| peer.canceled_at.is_none())?;
            let (name, peer) = (hop.name(), peer.name());
            Some(format!(
                "{name} did not pass the cancel on to {peer}, which {what} after it"
            ))
        };
        let message = late_work(hop)
            .map(|what| format!("{} {what} after its task was canceled", hop.name()))
            .or_else(|| hop.children().find_map(of_a_peer))?;
        Some(HopDraft::new(&RULE, Draft::new(message)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::hops::*;

    fn tool_loop(seconds: f64) -> TestHop {
        front(
            "",
            [
                model(ASK).wants("timetable", "Oslo"),
                tool("timetable", "Oslo").says("At noon.").over(seconds),
                model(ASK).given("timetable", "At noon.").says(ANSWER),
            ],
        )
    }

    #[test]
    fn calls_that_begin_or_go_on_after_the_cancel() {
        for system in [
            front("", [model(ASK).says(ANSWER).over(3.0)]).canceled_after(0.5),
            tool_loop(0.9).canceled_after(0.5),
        ] {
            fires(&system, &RULE, "front", "front");
        }
    }

    #[test]
    fn a_peer_that_is_left_and_not_canceled() {
        let left = |seconds| {
            let peer = agent("sub", ASK).calls([model(ASK).says(ANSWER).over(seconds)]);
            front("", [peer.left_after(0.5)]).canceled_after(0.5)
        };
        fires(left(3.0), &RULE, "front", "front");
        does_not_fire(left(0.6), &RULE);
    }

    #[test]
    fn calls_that_end_with_the_cancel() {
        let aborted = model(ASK).says("The ferry").over(0.5).left_by_caller();
        is_clean(front("", [aborted]).canceled_after(0.5));
        is_clean(tool_loop(0.2).canceled_after(2.0));
    }
}
