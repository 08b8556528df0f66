//! The form of the fault in which one turn makes the same call again and again.

use foldhash::HashMap;

use super::{RULE, TIMES_IF_CLEAR, TIMES_IF_UNCLEAR};
use crate::rules::prelude::*;
use crate::text::words::contains_any;

/// The words of a result that says to ask again.
const NOT_YET: &str =
    "pending|running|progress|processing|queued|waiting|not ready|not yet|working";
/// The words in the name of a tool that is meant to be asked again.
const ASKS_AGAIN: &str = "status|poll|check|wait|next|read|time|random|roll";

#[derive(Default)]
pub(in crate::rules) struct HopChecker;

impl HopCheck for HopChecker {
    fn hop(&mut self, hop: Hop<'_>) -> Option<HopDraft> {
        let succeeded = hop
            .children()
            .filter(|call| call.does_work() && call.ending == HopEnd::Whole);
        if succeeded.clone().count() < TIMES_IF_CLEAR {
            return None;
        }
        let mut equal_calls: HashMap<_, Vec<_>> = HashMap::default();
        for call in succeeded {
            equal_calls
                .entry(call.request_key())
                .or_default()
                .push(call);
        }
        // Another tool or peer may have changed what is asked about, as an edit does before a test.
        let single_calls = equal_calls.values().filter(|calls| calls.len() == 1);
        let single_calls = single_calls.map(|calls| calls[0]);
        let mut changes: Vec<_> = single_calls
            .filter(|call| call.kind != HopKind::Model)
            .map(|call| call.id)
            .collect();
        changes.sort_unstable();
        let loops = equal_calls
            .values()
            .filter(|calls| is_a_loop(calls, &changes));
        let calls = loops.min_by_key(|calls| calls[0].id)?;
        let what = match calls[0].run.tool_calls.first() {
            Some(call) if calls[0].kind == HopKind::Tool => {
                format!("call of {}", quoted(&call.name))
            }
            _ => "request".to_owned(),
        };
        let draft = Draft::new(format!(
            "{} sent {} the same {what} {} times, though each one succeeded",
            hop.name(),
            calls[0].name(),
            calls.len()
        ))
        .fix("check that the result reaches the model or the code that asked for it, and put a limit on the steps of a turn");
        Some(HopDraft::new(&RULE, draft))
    }
}

/// A poll ends in another result, and samples are taken side by side or differ. `changes` are the
/// sorted ids of the calls after which asking again makes sense.
fn is_a_loop(calls: &[Hop<'_>], changes: &[usize]) -> bool {
    let changes_before = |call: &Hop<'_>| changes.partition_point(|id| *id < call.id);
    let follows = |two: &&[Hop<'_>]| {
        two[0].end <= two[1].start && changes_before(&two[0]) == changes_before(&two[1])
    };
    let steps: Vec<_> = calls.windows(2).filter(follows).collect();
    let differing = calls
        .windows(2)
        .filter(|two| two[0].answer() != two[1].answer());
    let needed = match differing.count() {
        0 => TIMES_IF_CLEAR,
        count if count + 1 == calls.len() && has_a_side_effect(calls[0]) => TIMES_IF_UNCLEAR,
        _ => return false,
    };
    steps.len() + 1 >= needed && !contains_any(&calls[0].answer().to_lowercase(), NOT_YET)
}

/// Returns whether a new result each time shows new work, such as a booking, and not progress.
fn has_a_side_effect(call: Hop<'_>) -> bool {
    let name = call.run.tools.first().map(|name| name.to_lowercase());
    call.kind == HopKind::Tool
        && !call.answer().contains('%')
        && name.is_some_and(|name| !contains_any(&name, ASKS_AGAIN))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::hops::*;

    fn three(call: impl Fn(usize) -> TestHop) -> TestHop {
        front(
            ANSWER,
            (0..3)
                .map(call)
                .chain([model(ASK).system("Sum up.").says(ANSWER)]),
        )
    }

    #[test]
    fn the_same_call_with_the_same_result_is_a_loop() {
        for call in [tool("timetable", "Oslo"), model(ASK), agent("sub", ASK)] {
            fires(
                three(|_| call.clone().says(ANSWER)),
                &RULE,
                "front",
                "front",
            );
        }
    }

    #[test]
    fn results_that_differ_are_a_loop_unless_they_show_progress() {
        let five = |name, result: &str| {
            let call = |n| tool(name, "Oslo").says(&format!("{n}{result}"));
            front(ANSWER, (0..5).map(call))
        };
        fires(five("book", " is your booking."), &RULE, "front", "front");
        is_clean(five("export", "0%"));
        is_clean(five("job_status", " rows"));
    }

    #[test]
    fn a_check_after_each_change_is_no_loop() {
        let round = |file| {
            [
                tool("edit", file).says("Saved."),
                tool("test", "").says("Passed."),
            ]
        };
        is_clean(front(ANSWER, ["a", "b", "c"].into_iter().flat_map(round)));
    }

    #[test]
    fn polls_retries_and_samples_are_no_loop() {
        let job = |result| tool("job", "7").says(result);
        for system in [
            three(|n| job(["No.", "No.", "Yes."][n])),
            three(|_| job("It is pending.")),
            three(|n| {
                if n < 2 {
                    job("Busy.").fails()
                } else {
                    job("Yes.")
                }
            }),
            three(|n| tool("timetable", &format!("port {n}")).says("At noon.")),
            three(|_| model(ASK).says(ANSWER).in_parallel()),
        ] {
            is_clean(&system);
        }
    }
}
