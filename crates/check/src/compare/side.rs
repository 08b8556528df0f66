//! Sums up the runs of one side of a comparison.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::profile::Profile;
use crate::report::{Finding, Run, Severity};

/// The findings and the profile of all the runs of one side.
#[derive(Debug, Default)]
pub struct SideSummary {
    pub runs: usize,
    /// One entry for each rule that fired, the most severe first.
    pub findings: Vec<FiredRule>,
    /// The profile of the median run.
    pub profile: Profile,
}

/// A rule that fired on one side, with its most severe finding.
#[derive(Debug)]
pub struct FiredRule {
    pub finding: Finding,
    /// In how many runs the rule fired.
    pub runs: usize,
}

impl SideSummary {
    pub(super) fn new(runs: &[Run], median: &Run) -> Self {
        let mut by_rule: BTreeMap<&str, FiredRule> = BTreeMap::new();
        for finding in runs.iter().flat_map(|run| &run.findings) {
            let fired = by_rule.entry(finding.rule).or_insert_with(|| FiredRule {
                finding: finding.clone(),
                runs: 0,
            });
            fired.runs += 1;
            // The report shows the median run, so its finding wins among equally severe ones.
            let is_better = finding.severity > fired.finding.severity
                || (finding.severity == fired.finding.severity
                    && median.findings.contains(finding));
            if is_better {
                fired.finding = finding.clone();
            }
        }
        let mut findings: Vec<_> = by_rule.into_values().collect();
        findings.sort_by_key(|fired| {
            (
                Reverse(fired.finding.severity),
                fired.finding.event.unwrap_or(u32::MAX),
            )
        });
        Self {
            runs: runs.len(),
            findings,
            profile: median.details.profile(),
        }
    }

    /// Returns the entry of the rule with this id, if it fired on any run.
    pub fn fired(&self, rule: &str) -> Option<&FiredRule> {
        self.findings
            .iter()
            .find(|fired| fired.finding.rule == rule)
    }

    pub(super) fn rule_ids(&self) -> impl Iterator<Item = &'static str> {
        self.findings.iter().map(|fired| fired.finding.rule)
    }

    pub(super) fn severity(&self, rule: &str) -> Option<Severity> {
        self.fired(rule).map(|fired| fired.finding.severity)
    }
}
