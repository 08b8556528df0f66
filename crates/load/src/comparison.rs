//! Two load results, and whether the second is worse.

use a2alab_check::compare::{Allowance, Metric, SlowerLimit};
use a2alab_check::report::Severity;
use schemars::JsonSchema;
use serde::Serialize;

use crate::LoadResult;
use crate::result::{Streams, Times};

/// A rise in failures counts from this many standard errors on, so that chance seldom fails a build.
const STANDARD_ERRORS: f64 = 3.0;

/// What `compare` says of two load results.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(title = "a2alab load comparison")]
pub struct LoadComparison {
    /// The version of this document's format: 1.
    version: u32,
    /// Always `load-comparison`.
    kind: &'static str,
    pub label_a: String,
    pub label_b: String,
    /// Each side's load, in words. Times mean little unless the two are the same.
    pub plan_a: String,
    pub plan_b: String,
    pub worse: bool,
    /// Why B is worse.
    pub reasons: Vec<String>,
    /// Rules that fire only in B.
    pub introduced: Vec<String>,
    /// Rules that fire only in A.
    pub fixed: Vec<String>,
    pub measures: Vec<Difference>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Difference {
    /// As a threshold names it.
    pub measure: String,
    /// `ms`, `%`, or empty for a plain number.
    pub unit: &'static str,
    pub a: Option<f64>,
    pub b: Option<f64>,
    pub worse: bool,
}

impl LoadComparison {
    /// Fails with the metric of a limit that a side has no time for.
    pub fn new(
        [label_a, label_b]: [String; 2],
        [a, b]: [&LoadResult; 2],
        limits: &[SlowerLimit],
    ) -> Result<Self, Metric> {
        let only_in = |own: &LoadResult, other: &LoadResult| -> Vec<_> {
            let is_new =
                |rule: &String| other.found.findings.iter().all(|fired| fired.rule != *rule);
            own.found
                .findings
                .iter()
                .map(|fired| fired.rule.clone())
                .filter(is_new)
                .collect()
        };
        let (introduced, mut measures) = (only_in(b, a), differences(a, b));
        let new_errors = b
            .found
            .findings
            .iter()
            .filter(|it| it.severity == Severity::Error && introduced.contains(&it.rule));
        let mut reasons: Vec<_> = new_errors
            .map(|it| format!("{} is new, in {} of B's streams", it.rule, it.count))
            .collect();
        if fails_more(a.counts.streams, b.counts.streams) {
            measures[0].worse = true;
            reasons.push("more of B's streams fail".to_owned());
        }
        for SlowerLimit { metric, allowance } in limits {
            let name = match metric {
                Metric::LongestGap => "gap.max".to_owned(),
                _ => metric.name().replace(' ', "-") + ".p95",
            };
            let row = measures
                .iter_mut()
                .find(|row| row.measure == name)
                .ok_or(*metric)?;
            let (old, new) = row.a.zip(row.b).ok_or(*metric)?;
            let allowed = match allowance {
                Allowance::Percent(percent) => old * percent / 100.0,
                Allowance::Time(time) => time.as_secs_f64() * 1e3,
            };
            if new - old > allowed {
                row.worse = true;
                reasons.push(format!(
                    "{name} rose by more than {allowance}, from {old:.0} ms to {new:.0} ms"
                ));
            }
        }
        let (worse, fixed) = (!reasons.is_empty(), only_in(a, b));
        Ok(Self {
            version: 1,
            kind: "load-comparison",
            label_a,
            label_b,
            plan_a: a.plan.clone(),
            plan_b: b.plan.clone(),
            worse,
            reasons,
            introduced,
            fixed,
            measures,
        })
    }
}

/// The share of failed streams comes first.
fn differences(a: &LoadResult, b: &LoadResult) -> Vec<Difference> {
    let row = |measure: &str, unit, a, b| Difference {
        measure: measure.to_owned(),
        unit,
        a,
        b,
        worse: false,
    };
    let mut rows = vec![
        row(
            "failed",
            "%",
            a.counts.streams.failed_percent(),
            b.counts.streams.failed_percent(),
        ),
        row(
            "streams-per-second",
            "",
            a.streams_per_second,
            b.streams_per_second,
        ),
        row(
            "events-per-second",
            "",
            a.events_per_second,
            b.events_per_second,
        ),
    ];
    for ((name, old), (_, new)) in a.counts.timed().zip(b.counts.timed()) {
        let pairs = Times::STATISTICS
            .into_iter()
            .zip(old.statistics().into_iter().zip(new.statistics()));
        rows.extend(
            pairs
                .map(|(statistic, (old, new))| row(&format!("{name}.{statistic}"), "ms", old, new)),
        );
    }
    rows
}

/// A two-proportion test. Where A had no failure at all, any in B is worse.
fn fails_more(a: Streams, b: Streams) -> bool {
    let [(failed_a, ended_a), (failed_b, ended_b)] =
        [a, b].map(|it| (it.failed as f64, it.failed as f64 + it.completed as f64));
    let pooled = (failed_a + failed_b) / (ended_a + ended_b);
    let error = (pooled * (1.0 - pooled) * (1.0 / ended_a + 1.0 / ended_b)).sqrt();
    (a.failed == 0 && b.failed > 0)
        || failed_b / ended_b - failed_a / ended_a > STANDARD_ERRORS * error
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clear_rise_in_failures_counts() {
        let of_1000 = |failed| Streams {
            failed,
            completed: 1000 - failed,
            ..Streams::default()
        };
        let verdicts = [(0, 0), (0, 1), (10, 14), (10, 50), (50, 10)]
            .map(|(a, b)| fails_more(of_1000(a), of_1000(b)));
        assert_eq!(verdicts, [false, true, false, true, false]);
    }
}
