//! Whether a timing has changed, by what the runs support.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::report::{Metric, Millis, Run};
use crate::text::seconds;

/// A smaller difference is never a change, and never breaks a limit.
const SMALLEST_CHANGE: Duration = Duration::from_millis(10);
/// With one or two runs nothing is known of the spread, so only a large difference counts.
const ROUGH_CHANGE: Duration = Duration::from_millis(50);
const ROUGH_SHARE: f64 = 0.1;
/// One-sided, at 1%.
const CRITICAL_Z: f64 = 2.326;

/// How much slower B may be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SlowerLimit {
    pub metric: Metric,
    pub allowance: Allowance,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Allowance {
    Percent(f64),
    Time(Duration),
}

impl fmt::Display for Allowance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Percent(percent) => write!(formatter, "{percent}%"),
            Self::Time(time) => formatter.write_str(&seconds(*time)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Slower,
    Faster,
    /// The runs do not support a change.
    Same,
    /// A side has no such time.
    Unknown,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TimingChange {
    pub metric: Metric,
    pub a: Option<Sample>,
    pub b: Option<Sample>,
    /// Of B against A.
    pub change: Change,
    /// B is slower than `--max-slower` allows.
    pub breaks_limit: bool,
    /// The limit that is broken, or else any that was given.
    #[serde(skip)]
    pub allowance: Option<Allowance>,
}

/// One side's times for a metric.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Sample {
    pub runs: usize,
    #[serde(rename = "median_ms")]
    pub median: Millis,
    #[serde(rename = "min_ms")]
    pub min: Millis,
    #[serde(rename = "max_ms")]
    pub max: Millis,
}

impl Sample {
    fn of(sorted: &[Duration]) -> Option<Self> {
        let (min, max, runs) = (*sorted.first()?, *sorted.last()?, sorted.len());
        Some(Self {
            runs,
            median: Millis((sorted[(runs - 1) / 2] + sorted[runs / 2]) / 2),
            min: Millis(min),
            max: Millis(max),
        })
    }
}

impl TimingChange {
    /// The change in a sentence. `None` if a side has no such time.
    pub fn described(&self) -> Option<String> {
        let old = crate::text::seconds(self.a?.median.0);
        let new = crate::text::seconds(self.b?.median.0);
        let verdict = match self.allowance {
            Some(allowance) if self.breaks_limit => {
                format!("Slower by more than the {allowance} allowed")
            }
            _ if self.change == Change::Slower => "Slower".to_owned(),
            _ => "Faster".to_owned(),
        };
        Some(format!(
            "{verdict}: {}, from {old} to {new}",
            self.metric.name()
        ))
    }

    /// A limit was given, and there is no time to hold to it.
    pub fn is_unchecked(&self) -> bool {
        self.change == Change::Unknown && self.allowance.is_some()
    }

    pub(super) fn new(metric: Metric, a: &[Run], b: &[Run], limits: &[SlowerLimit]) -> Self {
        let times = |runs: &[Run]| {
            runs.iter()
                .filter_map(|run| metric.of(&run.metrics))
                .collect()
        };
        Self::between(metric, times(a), times(b), limits)
    }

    fn between(
        metric: Metric,
        mut times_a: Vec<Duration>,
        mut times_b: Vec<Duration>,
        limits: &[SlowerLimit],
    ) -> Self {
        times_a.sort_unstable();
        times_b.sort_unstable();
        let mut allowances = limits
            .iter()
            .filter(|limit| limit.metric == metric)
            .map(|limit| limit.allowance);
        let (a, b, allowance) = (
            Sample::of(&times_a),
            Sample::of(&times_b),
            allowances.clone().next(),
        );
        let Some((old, new)) = a.zip(b).map(|(a, b)| (a.median.0, b.median.0)) else {
            return Self {
                metric,
                a,
                b,
                change: Change::Unknown,
                breaks_limit: false,
                allowance,
            };
        };
        let difference = old.abs_diff(new);
        let (earlier, later) = if new > old {
            (&times_a, &times_b)
        } else {
            (&times_b, &times_a)
        };
        let is_supported = difference >= SMALLEST_CHANGE && ranks_above(later, earlier);
        let is_large = difference >= ROUGH_CHANGE.max(old.min(new).mul_f64(ROUGH_SHARE));
        let broken = allowances.find(|allowance| {
            let is_past = match allowance {
                Allowance::Percent(percent) => {
                    difference.as_secs_f64() * 100.0 > old.as_secs_f64() * percent
                }
                Allowance::Time(time) => difference > *time,
            };
            new > old && is_supported && is_past
        });
        let is_changed =
            broken.is_some() || (is_supported && (is_large || earlier.len().min(later.len()) >= 3));
        let change = match (is_changed, new > old) {
            (false, _) => Change::Same,
            (true, true) => Change::Slower,
            (true, false) => Change::Faster,
        };
        Self {
            metric,
            a,
            b,
            change,
            breaks_limit: broken.is_some(),
            allowance: broken.or(allowance),
        }
    }
}

/// The Mann-Whitney test, on sorted times. Below five runs a side, only ranges that do not overlap pass.
fn ranks_above(later: &[Duration], earlier: &[Duration]) -> bool {
    let wins = |time: &Duration| {
        earlier.partition_point(|other| other < time)
            + earlier.partition_point(|other| other <= time)
    };
    let u = later.iter().map(wins).sum::<usize>() as f64 / 2.0;
    let pairs = (later.len() * earlier.len()) as f64;
    let deviation = (pairs * (later.len() + earlier.len() + 1) as f64 / 12.0).sqrt();
    later.first() > earlier.last() || (u - pairs / 2.0 - 0.5) / deviation >= CRITICAL_Z
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::strategy::ValueTree;
    use proptest::test_runner::TestRunner;

    use super::*;

    const TWENTY_PERCENT: [SlowerLimit; 1] = [SlowerLimit {
        metric: Metric::Total,
        allowance: Allowance::Percent(20.0),
    }];

    fn judged(a: &[u64], b: &[u64]) -> TimingChange {
        let times = |millis: &[u64]| millis.iter().copied().map(Duration::from_millis).collect();
        TimingChange::between(Metric::Total, times(a), times(b), &TWENTY_PERCENT)
    }

    /// Of 2,000 seeded comparisons of five runs a side, at 1 s ± 200 ms: how many say slower, and worse.
    fn trials(added: u64) -> (usize, usize) {
        let mut runner = TestRunner::deterministic();
        let outcomes: Vec<_> = std::iter::repeat_with(|| {
            let (a, b) = (
                [(); 5].map(|()| 800..1200_u64),
                [(); 5].map(|()| 800 + added..1200 + added),
            )
                .new_tree(&mut runner)
                .unwrap()
                .current();
            judged(&a, &b)
        })
        .take(2000)
        .collect();
        (
            outcomes
                .iter()
                .filter(|timing| timing.change == Change::Slower)
                .count(),
            outcomes.iter().filter(|timing| timing.breaks_limit).count(),
        )
    }

    #[test]
    fn jitter_alone_is_rarely_a_change_and_half_a_second_always_is() {
        // By chance, five runs all exceed five others once in 252 comparisons.
        let (slower, worse) = trials(0);
        assert!(
            slower <= 20 && worse <= 10,
            "{slower} slower, {worse} worse"
        );
        // Now and then the medians differ by less than the 20% allowed.
        let (slower, worse) = trials(500);
        assert!(
            slower == 2000 && worse >= 1990,
            "{slower} slower, {worse} worse"
        );
    }

    #[test]
    fn overlapping_runs_support_nothing_however_far_apart_their_medians() {
        let timing = judged(&[100, 100, 100, 900, 900], &[90, 90, 800, 800, 800]);
        assert_eq!((timing.change, timing.breaks_limit), (Change::Same, false));
    }

    #[test]
    fn single_runs_need_a_large_difference() {
        let changes = [(1000, 1050), (2, 9), (1000, 1150), (1000, 700)]
            .map(|(a, b)| judged(&[a], &[b]).change);
        assert_eq!(
            changes,
            [Change::Same, Change::Same, Change::Slower, Change::Faster]
        );
        assert_eq!(
            [
                judged(&[1000], &[1150]).breaks_limit,
                judged(&[1000], &[1250]).breaks_limit
            ],
            [false, true]
        );
        assert_eq!(judged(&[], &[1000]).change, Change::Unknown);
    }
}
