//! The form of the fault in which one turn makes the same call again and again.

use foldhash::HashMap;

use super::{RULE, TIMES_IF_CLEAR};
use crate::rules::prelude::*;
use crate::text::words::contains_any;

/// The words of a result that says to ask again.
const NOT_YET: &str =
    "pending|running|progress|processing|queued|waiting|not ready|not yet|working";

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
        let loops = equal_calls.into_values().filter(|calls| is_a_loop(calls));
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

/// A poll ends in another result, and samples are taken side by side or differ.
fn is_a_loop(calls: &[Hop<'_>]) -> bool {
    let repeats =
        |two: &[Hop<'_>]| two[0].end <= two[1].start && two[0].answer() == two[1].answer();
    calls.len() >= TIMES_IF_CLEAR
        && calls.windows(2).all(repeats)
        && !contains_any(&calls[0].answer().to_lowercase(), NOT_YET)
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
