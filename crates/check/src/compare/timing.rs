//! Decides whether a timing has changed, as far as the runs support it.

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
/// Such a difference must also be this share of the shorter time.
const ROUGH_SHARE: f64 = 0.1;
/// With this many runs a side, the spread is known well enough to trust a small difference.
const ENOUGH_RUNS: usize = 3;
/// The critical value of a one-sided test at the 1% level.
const CRITICAL_Z: f64 = 2.326;

/// A limit on how much slower B may be in one metric, as `--max-slower` gives it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SlowerLimit {
    pub metric: Metric,
    pub allowance: Allowance,
}

/// How much slower B may be: by a share of A's time, or by a fixed time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Allowance {
    Percent(f64),
    Time(Duration),
}

impl Allowance {
    fn is_exceeded(self, old: Duration, slowdown: Duration) -> bool {
        match self {
            Self::Percent(percent) => slowdown.as_secs_f64() * 100.0 > old.as_secs_f64() * percent,
            Self::Time(time) => slowdown > time,
        }
    }
}

impl fmt::Display for Allowance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Percent(percent) => write!(formatter, "{percent}%"),
            Self::Time(time) => formatter.write_str(&seconds(*time)),
        }
    }
}

/// How a timing of B relates to that of A.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Change")]
pub enum TimingVerdict {
    Slower,
    Faster,
    /// The runs do not support a change.
    Same,
    /// A side has no such time.
    Unknown,
    /// B took less time, but it ended early or lost much of the answer.
    Incomparable,
}

/// One timing on both sides, and whether it changed.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TimingChange {
    pub metric: Metric,
    pub a: Option<TimeSample>,
    pub b: Option<TimeSample>,
    /// Of B against A.
    pub change: TimingVerdict,
    /// B is slower than `--max-slower` allows.
    pub breaks_limit: bool,
    /// The limit that is broken, or else any that was given.
    #[serde(skip)]
    pub allowance: Option<Allowance>,
}

/// One side's times for a metric.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "Sample")]
pub struct TimeSample {
    pub runs: usize,
    #[serde(rename = "median_ms")]
    pub median: Millis,
    #[serde(rename = "min_ms")]
    pub min: Millis,
    #[serde(rename = "max_ms")]
    pub max: Millis,
}

impl TimeSample {
    fn of(sorted: &[Duration]) -> Option<Self> {
        let min = *sorted.first()?;
        let max = *sorted.last()?;
        let runs = sorted.len();
        Some(Self {
            runs,
            median: Millis((sorted[(runs - 1) / 2] + sorted[runs / 2]) / 2),
            min: Millis(min),
            max: Millis(max),
        })
    }
}

impl TimingChange {
    /// Describes the change in a sentence. Returns `None` if a side has no such time.
    pub fn described(&self) -> Option<String> {
        let old = seconds(self.a?.median.0);
        let new = seconds(self.b?.median.0);
        let verdict = match self.allowance {
            Some(allowance) if self.breaks_limit => {
                format!("Slower by more than the {allowance} allowed")
            }
            _ if self.change == TimingVerdict::Slower => "Slower".to_owned(),
            _ => "Faster".to_owned(),
        };
        Some(format!(
            "{verdict}: {}, from {old} to {new}",
            self.metric.name()
        ))
    }

    /// Returns whether a limit was given that could not be checked, since a side has no such time.
    pub fn is_unchecked(&self) -> bool {
        self.change == TimingVerdict::Unknown && self.allowance.is_some()
    }

    /// Withdraws the claim that B is faster, since it did less work.
    pub(super) fn discount_gain(&mut self) {
        if self.change == TimingVerdict::Faster {
            self.change = TimingVerdict::Incomparable;
        }
    }

    pub(super) fn new(metric: Metric, a: &[Run], b: &[Run], limits: &[SlowerLimit]) -> Self {
        let times = |runs: &[Run]| {
            runs.iter()
                .filter_map(|run| metric.of(&run.metrics))
                .collect()
        };
        Self::between(metric, times(a), times(b), limits)
    }

    pub(super) fn between(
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
        let mut timing = Self {
            metric,
            a: TimeSample::of(&times_a),
            b: TimeSample::of(&times_b),
            change: TimingVerdict::Unknown,
            breaks_limit: false,
            allowance: allowances.clone().next(),
        };
        let (Some(a), Some(b)) = (timing.a, timing.b) else {
            return timing;
        };

        let Millis(old) = a.median;
        let Millis(new) = b.median;
        let is_slower = new > old;
        let difference = old.abs_diff(new);
        let is_supported = difference >= SMALLEST_CHANGE
            && if is_slower {
                ranks_above(&times_b, &times_a)
            } else {
                ranks_above(&times_a, &times_b)
            };
        if is_slower
            && is_supported
            && let Some(broken) =
                allowances.find(|allowance| allowance.is_exceeded(old, difference))
        {
            timing.breaks_limit = true;
            timing.allowance = Some(broken);
        }

        let is_large = difference >= ROUGH_CHANGE.max(old.min(new).mul_f64(ROUGH_SHARE));
        let has_enough_runs = a.runs.min(b.runs) >= ENOUGH_RUNS;
        let is_changed = timing.breaks_limit || (is_supported && (is_large || has_enough_runs));
        timing.change = if !is_changed {
            TimingVerdict::Same
        } else if is_slower {
            TimingVerdict::Slower
        } else {
            TimingVerdict::Faster
        };
        timing
    }
}

/// Returns whether the times in `longer` rank above those in `shorter`, by the Mann-Whitney test.
/// Both must be sorted. Below five runs a side, only ranges that do not overlap pass.
pub(super) fn ranks_above<T: Ord>(longer: &[T], shorter: &[T]) -> bool {
    // A tie counts as half a win.
    let doubled_wins = |time: &T| {
        shorter.partition_point(|other| other < time)
            + shorter.partition_point(|other| other <= time)
    };
    let u = longer.iter().map(doubled_wins).sum::<usize>() as f64 / 2.0;
    let pairs = (longer.len() * shorter.len()) as f64;
    let deviation = (pairs * (longer.len() + shorter.len() + 1) as f64 / 12.0).sqrt();
    longer.first() > shorter.last() || (u - pairs / 2.0 - 0.5) / deviation >= CRITICAL_Z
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

    /// Counts how many of 2,000 seeded comparisons say that B is slower, and that it breaks the
    /// limit. Each has five runs a side of 1 s ± 200 ms, and B's take `added` ms more.
    fn trials(added: u64) -> (usize, usize) {
        let mut runner = TestRunner::deterministic();
        let outcomes: Vec<_> = std::iter::repeat_with(|| {
            let times_a = [(); 5].map(|()| 800..1200_u64);
            let times_b = [(); 5].map(|()| 800 + added..1200 + added);
            let strategy = (times_a, times_b);
            let (a, b) = strategy.new_tree(&mut runner).unwrap().current();
            judged(&a, &b)
        })
        .take(2000)
        .collect();
        (
            outcomes
                .iter()
                .filter(|timing| timing.change == TimingVerdict::Slower)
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
        assert_eq!(
            (timing.change, timing.breaks_limit),
            (TimingVerdict::Same, false)
        );
    }

    #[test]
    fn single_runs_need_a_large_difference() {
        let changes = [(1000, 1050), (2, 9), (1000, 1150), (1000, 700)]
            .map(|(a, b)| judged(&[a], &[b]).change);
        assert_eq!(
            changes,
            [
                TimingVerdict::Same,
                TimingVerdict::Same,
                TimingVerdict::Slower,
                TimingVerdict::Faster
            ]
        );
        assert_eq!(
            [
                judged(&[1000], &[1150]).breaks_limit,
                judged(&[1000], &[1250]).breaks_limit
            ],
            [false, true]
        );
        assert_eq!(judged(&[], &[1000]).change, TimingVerdict::Unknown);
    }
}
