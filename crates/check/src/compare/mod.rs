//! Sets two versions of an agent side by side, and decides whether the second is worse.

mod pairing;
mod profile;
mod timing;

use std::collections::BTreeMap;

pub use pairing::{Pairs, pair};
pub use profile::{Counts, Profile};
use schemars::JsonSchema;
use serde::Serialize;
pub use timing::{Allowance, Change, Sample, SlowerLimit, TimingChange};

pub use crate::report::Metric;
use crate::report::{Finding, Run, Severity};
use crate::rules::{Needs, Rule};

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
    pub errors: Vec<Trouble>,
    /// One for each message.
    pub comparisons: Vec<Comparison>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Trouble {
    /// `A` or `B`.
    pub side: char,
    pub message: String,
    /// The next step.
    pub help: String,
}

impl Comparisons {
    pub fn new(
        [label_a, label_b]: [String; 2],
        errors: Vec<Trouble>,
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
        }
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Comparison {
    /// B introduces an error, or breaks a limit on how much slower it may be.
    pub worse: bool,
    /// White space at either end aside.
    pub same_answer: bool,
    /// Rules that fire on some run of B and on no run of A, or only at a lower level.
    pub introduced: Vec<&'static str>,
    /// Rules that fire on some run of A and on no run of B.
    pub fixed: Vec<&'static str>,
    pub timings: Vec<TimingChange>,
    /// Of the median runs.
    pub counts_a: Counts,
    pub counts_b: Counts,
    /// Of several runs, the one with the median total time.
    pub a: Run,
    pub b: Run,
    #[serde(skip)]
    pub sides: [Side; 2],
}

/// What all the runs of one side came to.
#[derive(Debug, Default)]
pub struct Side {
    pub runs: usize,
    pub findings: Vec<Fired>,
    pub profile: Profile,
}

/// A rule's loudest finding on one side.
#[derive(Debug)]
pub struct Fired {
    pub finding: Finding,
    /// In how many runs the rule fired.
    pub runs: usize,
}

impl Side {
    fn new(runs: &[Run], median: &Run) -> Self {
        let mut by_rule: BTreeMap<&str, Fired> = BTreeMap::new();
        for finding in runs.iter().flat_map(|run| &run.findings) {
            let fired = by_rule.entry(finding.rule).or_insert_with(|| Fired {
                finding: finding.clone(),
                runs: 0,
            });
            fired.runs += 1;
            // The median run is the one that the report shows, so its finding is the one to point at.
            if (finding.severity, median.findings.contains(finding))
                > (fired.finding.severity, false)
            {
                fired.finding = finding.clone();
            }
        }
        let mut findings: Vec<_> = by_rule.into_values().collect();
        findings.sort_by_key(|fired| {
            (
                std::cmp::Reverse(fired.finding.severity),
                fired.finding.event.unwrap_or(u32::MAX),
            )
        });
        Self {
            runs: runs.len(),
            findings,
            profile: Profile::of(&median.details.entries),
        }
    }

    pub fn fired(&self, rule: &str) -> Option<&Fired> {
        self.findings
            .iter()
            .find(|fired| fired.finding.rule == rule)
    }

    fn severity(&self, rule: &str) -> Option<Severity> {
        self.fired(rule).map(|fired| fired.finding.severity)
    }
}

impl Comparison {
    /// `None` if a side has no run.
    pub fn new(a: &[Run], b: &[Run], limits: &[SlowerLimit]) -> Option<Self> {
        let (median_a, median_b) = (median(a)?, median(b)?);
        let sides = [Side::new(a, median_a), Side::new(b, median_b)];
        let [old, new] = &sides;
        let rules = |side: &Side| {
            side.findings
                .iter()
                .map(|fired| fired.finding.rule)
                .collect::<Vec<_>>()
        };
        let (mut introduced, mut fixed) = (rules(new), rules(old));
        introduced
            .retain(|rule| new.severity(rule) > old.severity(rule) && could_show(rule, median_a));
        fixed.retain(|rule| new.fired(rule).is_none() && could_show(rule, median_b));

        let timings: Vec<_> = Metric::ALL
            .into_iter()
            .map(|metric| TimingChange::new(metric, a, b, limits))
            .collect();
        let never_finishes = |runs: &[Run]| runs.iter().any(|run| run.error.is_some());
        let worse = introduced
            .iter()
            .any(|rule| new.severity(rule) == Some(Severity::Error))
            || timings.iter().any(|timing| timing.breaks_limit)
            || (never_finishes(b) && !never_finishes(a));
        Some(Self {
            worse,
            same_answer: median_a.answer.trim() == median_b.answer.trim(),
            introduced,
            fixed,
            timings,
            counts_a: old.profile.counts,
            counts_b: new.profile.counts,
            a: median_a.clone(),
            b: median_b.clone(),
            sides,
        })
    }
}

fn median(runs: &[Run]) -> Option<&Run> {
    let mut sorted: Vec<_> = runs.iter().collect();
    sorted.sort_by_key(|run| run.metrics.total);
    sorted.get(sorted.len().checked_sub(1)? / 2).copied()
}

/// A file with no times has neither got nor lost a timing fault.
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
