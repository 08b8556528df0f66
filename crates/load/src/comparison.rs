//! Compares two load results, and decides whether the second is worse.

use a2alab_check::compare::{Allowance, Metric, SlowerLimit};
use a2alab_check::report::Severity;
use schemars::JsonSchema;
use serde::Serialize;

use crate::result::{LoadResult, RuleCount, Streams, Times};

/// A rise in failures counts only above this many standard errors, so that chance seldom fails a
/// build.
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

/// One measure in both results, and whether the second is worse.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Difference {
    /// The name of the measure, as a threshold spells it.
    pub measure: String,
    /// `ms`, `%`, or empty for a plain number.
    pub unit: &'static str,
    pub a: Option<f64>,
    pub b: Option<f64>,
    pub worse: bool,
}

/// Why two results give no verdict.
#[derive(Debug, thiserror::Error)]
pub enum CompareError {
    #[error("the limit on {} cannot be checked: a side has no such time", .0.name())]
    NoSuchTime(Metric),
    #[error("there is nothing to compare: no stream of {0} completed")]
    NothingCompleted(&'static str),
}

impl LoadComparison {
    /// Compares `b` with `a`.
    pub fn new(
        [label_a, label_b]: [String; 2],
        [a, b]: [&LoadResult; 2],
        limits: &[SlowerLimit],
    ) -> Result<Self, CompareError> {
        if !a.has_a_good_stream() {
            // Streams that failed are something for B to improve on.
            if a.counts.streams.failed == 0 {
                return Err(CompareError::NothingCompleted("A"));
            }
            let share_faults = has_faulty_replies(a) && has_faulty_replies(b);
            if !b.has_a_good_stream() && !share_faults {
                return Err(CompareError::NothingCompleted("either side"));
            }
        }
        let introduced = rules_only_in(b, a);
        let mut reasons: Vec<_> = errors_of(b)
            .filter(|fired| errors_of(a).all(|known| known.rule != fired.rule))
            .map(|fired| format!("{} is new, in {} of B's streams", fired.rule, fired.count))
            .collect();
        let mut measures = differences(a, b);
        if fails_more(a.counts.streams, b.counts.streams) {
            measures[0].worse = true;
            reasons.push("more of B's streams fail".to_owned());
        }
        if a.has_a_good_stream() && !b.has_a_good_stream() {
            reasons.push("none of B's streams completed".to_owned());
        } else {
            for limit in limits {
                let reason = apply_limit(limit, &mut measures).map_err(CompareError::NoSuchTime)?;
                reasons.extend(reason);
            }
        }
        Ok(Self {
            version: 1,
            kind: "load-comparison",
            label_a,
            label_b,
            plan_a: a.plan.clone(),
            plan_b: b.plan.clone(),
            worse: !reasons.is_empty(),
            reasons,
            introduced,
            fixed: rules_only_in(a, b),
            measures,
        })
    }
}

/// Returns whether the agent sent events and a rule found an error, which can be compared even if
/// every stream failed.
fn has_faulty_replies(result: &LoadResult) -> bool {
    result.counts.events > 0 && errors_of(result).next().is_some()
}

fn errors_of(result: &LoadResult) -> impl Iterator<Item = &RuleCount> {
    let findings = result.found.findings.iter();
    findings.filter(|fired| fired.severity == Severity::Error)
}

/// Returns the rules that fired in `result` and not in `other`.
fn rules_only_in(result: &LoadResult, other: &LoadResult) -> Vec<String> {
    let fired_in_other =
        |rule: &String| other.found.findings.iter().any(|fired| fired.rule == *rule);
    let rules = result.found.findings.iter().map(|fired| &fired.rule);
    rules
        .filter(|rule| !fired_in_other(rule))
        .cloned()
        .collect()
}

/// Marks the limit's measure as worse if it rose by more than is allowed, and returns the reason.
fn apply_limit(limit: &SlowerLimit, measures: &mut [Difference]) -> Result<Option<String>, Metric> {
    let SlowerLimit { metric, allowance } = limit;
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
        return Ok(Some(format!(
            "{name} rose by more than {allowance}, from {old:.0} ms to {new:.0} ms"
        )));
    }
    Ok(None)
}

/// Lists every measure of both results. The first row is the percentage of failed streams.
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
    for ((name, times_a), (_, times_b)) in a.counts.timed().zip(b.counts.timed()) {
        for statistic in Times::STATISTICS {
            let measure = format!("{name}.{statistic}");
            rows.push(row(
                &measure,
                "ms",
                times_a.statistic(statistic),
                times_b.statistic(statistic),
            ));
        }
    }
    rows
}

/// Returns whether clearly more of B's streams fail, by a two-proportion test. If A had no failure
/// at all, any failure in B counts.
fn fails_more(a: Streams, b: Streams) -> bool {
    if a.failed == 0 && b.failed > 0 {
        return true;
    }
    let failed_a = a.failed as f64;
    let failed_b = b.failed as f64;
    let ended_a = failed_a + a.completed as f64;
    let ended_b = failed_b + b.completed as f64;
    let pooled = (failed_a + failed_b) / (ended_a + ended_b);
    let standard_error = (pooled * (1.0 - pooled) * (1.0 / ended_a + 1.0 / ended_b)).sqrt();
    failed_b / ended_b - failed_a / ended_a > STANDARD_ERRORS * standard_error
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
