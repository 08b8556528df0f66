use std::time::Duration;

use crate::hops::between;
use crate::rules::prelude::*;

declare_rule! {
    /// A service starts or keeps up calls after its task was canceled.
    ///
    /// Fires on a call to a model, a tool or a peer that begins more than 250 ms after the task was
    /// said to be canceled, or that is still open a second after that.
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
        let mut calls = hop.children().filter(|call| call.does_work());
        let what = calls.find_map(describe)?;
        let message = format!("{} {what} after its task was canceled", hop.name());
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
    fn calls_that_end_with_the_cancel() {
        let aborted = model(ASK).says("The ferry").over(0.5).is_left();
        is_clean(front("", [aborted]).canceled_after(0.5));
        is_clean(tool_loop(0.2).canceled_after(2.0));
    }
}
