//! Compares two versions of an agent, and decides whether the second is worse.

mod pairing;
mod requests;
mod services;
mod shortfall;
mod side;
mod timing;

pub use pairing::{Pairs, pair};
pub use requests::ComparedRequest;
use schemars::JsonSchema;
use serde::Serialize;
pub use services::{CountChange, CountVerdict, OwnTimeChange, ServiceChange};
pub use side::{FiredRule, SideSummary};
pub use timing::{Allowance, SlowerLimit, TimeSample, TimingChange, TimingVerdict};

pub use crate::profile::{Profile, StreamCounts};
pub use crate::report::Metric;
use crate::report::{Run, Severity};
use crate::rules::{Needs, Rule};
use crate::text::count_of;

/// What `compare` found.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(title = "a2alab comparison")]
pub struct Comparisons {
    /// The version of this document's format: 1.
    version: u32,
    /// Always `comparison`.
    kind: &'static str,
    pub label_a: String,
    pub label_b: String,
    /// B is worse in at least one comparison.
    pub worse: bool,
    /// What kept a side from being read or recorded in full. With any, the verdict is not final.
    pub errors: Vec<SideError>,
    /// One for each message.
    pub comparisons: Vec<Comparison>,
    /// How many runs of each side had no counterpart.
    #[serde(skip)]
    pub left_over: [usize; 2],
}

/// The reason that one side could not be compared.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Trouble")]
pub struct SideError {
    /// `A` or `B`.
    pub side: char,
    pub message: String,
    /// The next step.
    pub help: String,
}

impl Comparisons {
    pub fn new(
        [label_a, label_b]: [String; 2],
        errors: Vec<SideError>,
        comparisons: Vec<Comparison>,
    ) -> Self {
        let worse = comparisons.iter().any(|comparison| comparison.worse);
        Self {
            version: 1,
            kind: "comparison",
            label_a,
            label_b,
            worse,
            errors,
            comparisons,
            left_over: [0; 2],
        }
    }

    /// Says of each side how many of its runs were not compared, if any.
    pub fn left_out(&self) -> impl Iterator<Item = String> {
        let sides = self.left_over.into_iter().zip(['A', 'B']);
        sides
            .filter(|(count, _)| *count > 0 && !self.comparisons.is_empty())
            .map(|(count, letter)| {
                let runs = count_of(count, "run");
                format!(
                    "left out {runs} of side {letter}, whose message the other side does not have"
                )
            })
    }
}

/// The differences between the two sides on one prompt.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Comparison {
    /// B introduces an error, has a shortfall, or breaks a limit on how much slower it may be.
    pub worse: bool,
    /// How B delivered much less than A: its task stopped early, or its answer is cut.
    pub shortfall: Option<String>,
    /// White space at either end aside.
    pub same_answer: bool,
    /// Rules that fire on some run of B and on no run of A, or only at a lower level.
    pub introduced: Vec<&'static str>,
    /// Rules that fire on some run of A and on no run of B.
    pub fixed: Vec<&'static str>,
    pub timings: Vec<TimingChange>,
    /// One for each service, if both sides have tapped calls. The first took the request.
    pub services: Vec<ServiceChange>,
    /// Of the median runs.
    pub counts_a: StreamCounts,
    pub counts_b: StreamCounts,
    /// Of several runs, the one with the median total time.
    pub a: Run,
    pub b: Run,
    #[serde(skip)]
    pub sides: [SideSummary; 2],
}

impl Comparison {
    /// Compares the requests of one message. The calls that they caused count only if both sides
    /// show them, since the other could otherwise have the same faults unseen.
    pub fn of_requests(
        a: Vec<ComparedRequest>,
        b: Vec<ComparedRequest>,
        limits: &[SlowerLimit],
    ) -> Option<Self> {
        let are_traced = a.iter().chain(&b).all(ComparedRequest::is_traced);
        let [(runs_a, uses_a), (runs_b, mut uses_b)] = [a, b].map(|requests| {
            let mut runs = Vec::new();
            let mut uses = Vec::new();
            for ComparedRequest { mut run, traced } in requests {
                if let Some(traced) = traced.filter(|_| are_traced) {
                    run.findings = traced.findings;
                    uses.push(traced.services);
                }
                runs.push(run);
            }
            (runs, uses)
        });
        let services = services::changes(&uses_a, &mut uses_b);
        Self::with_services(&runs_a, &runs_b, services, limits)
    }

    /// Compares the runs of one message on side A with those on side B. Returns `None` if a side
    /// has no run.
    pub fn new(a: &[Run], b: &[Run], limits: &[SlowerLimit]) -> Option<Self> {
        Self::with_services(a, b, Vec::new(), limits)
    }

    fn with_services(
        a: &[Run],
        b: &[Run],
        mut services: Vec<ServiceChange>,
        limits: &[SlowerLimit],
    ) -> Option<Self> {
        let median_a = median(a)?;
        let median_b = median(b)?;
        let old = SideSummary::new(a, median_a);
        let new = SideSummary::new(b, median_b);

        let introduced: Vec<_> = new
            .rule_ids()
            .filter(|rule| new.severity(rule) > old.severity(rule) && could_show(rule, median_a))
            .collect();
        let mut fixed: Vec<_> = old
            .rule_ids()
            .filter(|rule| new.fired(rule).is_none() && could_show(rule, median_b))
            .collect();
        let mut timings: Vec<_> = Metric::ALL
            .into_iter()
            .map(|metric| TimingChange::new(metric, a, b, limits))
            .collect();

        // A reply that leaves out the work is quick, and has little room for faults.
        let shortfall = shortfall::describe(a, b);
        let did_less = shortfall.is_some() || b.iter().any(shortfall::ended_early);
        if did_less {
            timings.iter_mut().for_each(TimingChange::discount_gain);
            services.iter_mut().for_each(ServiceChange::discount_gain);
        }
        if did_less && !a.iter().any(shortfall::ended_early) {
            fixed.clear();
        }

        let has_new_error = introduced
            .iter()
            .any(|rule| new.severity(rule) == Some(Severity::Error));
        let is_too_slow = timings.iter().any(|timing| timing.breaks_limit);
        let has_failed_run = |runs: &[Run]| runs.iter().any(|run| run.error.is_some());
        let worse = has_new_error
            || is_too_slow
            || shortfall.is_some()
            || (has_failed_run(b) && !has_failed_run(a));
        Some(Self {
            worse,
            shortfall,
            same_answer: median_a.answer.trim() == median_b.answer.trim(),
            introduced,
            fixed,
            timings,
            services,
            counts_a: old.profile.counts,
            counts_b: new.profile.counts,
            a: median_a.clone(),
            b: median_b.clone(),
            sides: [old, new],
        })
    }
}

/// Returns the run with the median total time.
fn median(runs: &[Run]) -> Option<&Run> {
    let mut sorted: Vec<_> = runs.iter().collect();
    sorted.sort_by_key(|run| run.metrics.total);
    sorted.get(sorted.len().checked_sub(1)? / 2).copied()
}

/// Returns whether `run` has the times that `rule` needs. A file with no times has neither gained
/// nor lost a timing fault.
fn could_show(rule: &str, run: &Run) -> bool {
    match Rule::find(rule).map_or(Needs::Nothing, |rule| rule.needs) {
        Needs::Nothing => true,
        Needs::TotalTime => run.metrics.total.is_some(),
        Needs::EventTimes => run.metrics.first_event.is_some(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    fn compared(a: Stream, b: Stream) -> Comparison {
        Comparison::new(&[a.run()], &[b.run()], &[]).unwrap()
    }

    #[test]
    fn only_a_new_error_is_worse() {
        let leak = || answer("[FINAL ANSWER] Hi");
        let verdict =
            |comparison: Comparison| (comparison.worse, comparison.introduced, comparison.fixed);
        assert_eq!(
            verdict(compared(answer("Hi"), leak())),
            (true, vec!["marker-leak"], vec![])
        );
        assert_eq!(
            verdict(compared(leak(), answer("Hi"))),
            (false, vec![], vec!["marker-leak"])
        );
        assert_eq!(verdict(compared(leak(), leak())), (false, vec![], vec![]));
        assert_eq!(
            verdict(compared(
                answer("Hi"),
                stream().say(Working, "Hello").done()
            )),
            (false, vec!["answer-misplaced"], vec![])
        );
    }

    #[test]
    fn a_side_that_does_less_is_not_faster_and_fixes_nothing() {
        let whole = "The ferry leaves the north pier at six.";
        let slow = || stream().after(11.0).artifact("a", whole).done();
        let total = |comparison: &Comparison| comparison.timings[Metric::Total as usize].change;
        for quick in [
            answer("The ferry leaves the"),
            stream().artifact("a", whole).status(Canceled),
            stream().artifact("a", whole),
        ] {
            let comparison = compared(slow(), quick);
            assert!(comparison.worse && comparison.fixed.is_empty());
            assert_eq!(total(&comparison), TimingVerdict::Incomparable);
        }
        let reworded = compared(slow(), answer("It leaves at six."));
        assert!(!reworded.worse && reworded.fixed.contains(&"stall"));
        assert_eq!(total(&reworded), TimingVerdict::Faster);
    }

    #[test]
    fn a_note_that_becomes_an_error_is_introduced() {
        let old = empty().speaking("0.3".parse().unwrap(), "jsonrpc".parse().unwrap());
        assert!(compared(old.say(Completed, "Hi"), empty().say(Completed, "Hi")).worse);
    }

    #[test]
    fn a_file_without_times_does_not_fix_a_stall() {
        let mut untimed = answer("Hi").run();
        untimed.metrics = Default::default();
        let stalled = stream().artifact("a", "Hi").after(11.0).done().run();
        assert_eq!(
            Comparison::new(&[stalled], &[untimed], &[]).unwrap().fixed,
            [""; 0]
        );
    }
}
