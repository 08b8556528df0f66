//! Measures the agent in each stage, and finds the stage at which it stopped keeping up.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counts::{LoadCounts, per_second};
use super::series::Second;
use crate::schedule::Schedule;

/// A stage is too slow if a p95 is over this many times the first stage's...
const SLOWDOWN_FACTOR: f64 = 2.0;
/// ...and is also more than this many milliseconds above it.
const SLOWDOWN_MS: f64 = 100.0;
const MAX_FAILED_PERCENT: f64 = 1.0;

/// The figures for the whole seconds of one stage. A stream counts where it ends.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StageResult {
    /// Such as "100 at once".
    pub load: String,
    pub from_second: u64,
    /// The first second after the stage.
    pub until_second: u64,
    pub streams_per_second: Option<f64>,
    pub events_per_second: Option<f64>,
    pub failed_percent: Option<f64>,
    pub first_content_p95_ms: Option<f64>,
    pub gap_p95_ms: Option<f64>,
    pub total_p95_ms: Option<f64>,
}

impl StageResult {
    /// Lists the stages of a schedule, with nothing measured yet.
    pub(crate) fn planned(schedule: &Schedule) -> Vec<Self> {
        let stages = schedule.timeline().map(|(start, stage)| Self {
            load: stage.load(),
            from_second: start.as_secs_f64().round() as u64,
            until_second: (start + stage.duration).as_secs_f64().round() as u64,
            ..Self::default()
        });
        stages.collect()
    }

    /// Returns whether a run of `duration` seconds got as far as this stage.
    pub(super) fn was_reached(&self, duration: f64) -> bool {
        self.length_within(duration) >= 0.0
    }

    /// Returns how many seconds of this stage lie within a run of `duration` seconds.
    fn length_within(&self, duration: f64) -> f64 {
        duration.min(self.until_second as f64) - self.from_second as f64
    }

    /// Fills in the stage's figures from the seconds of a run of `duration` seconds.
    pub(super) fn measure(&mut self, seconds: &[Second], duration: f64) {
        let mut sum = LoadCounts::default();
        for entry in seconds {
            if (self.from_second..self.until_second).contains(&entry.second) {
                sum.merge(&entry.counts);
            }
        }
        let length = self.length_within(duration);
        self.streams_per_second = per_second(sum.streams.completed, length);
        self.events_per_second = per_second(sum.events, length);
        self.failed_percent = sum.streams.failed_percent();
        self.first_content_p95_ms = sum.first_content_ms.p95;
        self.gap_p95_ms = sum.gap_ms.p95;
        self.total_p95_ms = sum.total_ms.p95;
    }

    /// Returns the stage's 95th percentiles, with their names.
    pub fn p95s(&self) -> [(&'static str, Option<f64>); 3] {
        [
            ("first content", self.first_content_p95_ms),
            ("gap", self.gap_p95_ms),
            ("total", self.total_p95_ms),
        ]
    }

    /// Says why the agent did not keep up in this stage, or returns `None` if it did.
    fn overload_reason(&self, first: &Self) -> Option<String> {
        if let Some(percent) = self.failed_percent
            && percent > MAX_FAILED_PERCENT
        {
            return Some(format!("{percent:.1}% of the streams failed"));
        }
        for ((name, now), (_, before)) in self.p95s().into_iter().zip(first.p95s()) {
            if let Some((now, before)) = now.zip(before)
                && now > before * SLOWDOWN_FACTOR
                && now > before + SLOWDOWN_MS
            {
                return Some(format!(
                    "{name} p95 rose from {before:.0} ms to {now:.0} ms"
                ));
            }
        }
        None
    }
}

/// The last stage that the agent kept up with, and the first that it did not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgentLimit {
    /// The load of the last stage before it in which streams ended, if there is one.
    pub kept_up_with: Option<String>,
    /// The first stage in which over 1% failed, or a p95 was over twice the first stage's and 100
    /// ms more.
    pub gave_way_at: String,
    pub reason: String,
}

impl AgentLimit {
    /// Finds the first stage in which the agent did not keep up. That takes two stages or more.
    pub(super) fn find(stages: &[StageResult]) -> Option<Self> {
        if stages.len() < 2 {
            return None;
        }
        let first = stages
            .iter()
            .find(|stage| stage.first_content_p95_ms.is_some())
            .unwrap_or(&stages[0]);
        let mut kept_up_with = None;
        for stage in stages {
            if let Some(reason) = stage.overload_reason(first) {
                return Some(Self {
                    kept_up_with,
                    gave_way_at: stage.load.clone(),
                    reason,
                });
            }
            if stage.failed_percent.is_some() {
                kept_up_with = Some(stage.load.clone());
            }
        }
        None
    }

    /// Like [`Self::find`], if the last stage also has the streams that outlasted it. Those belong to
    /// no stage, and are the slowest.
    pub(super) fn find_at_the_end(
        stages: &[StageResult],
        seconds: &[Second],
        duration: f64,
    ) -> Option<Self> {
        let mut stages = stages.to_vec();
        let last = stages.last_mut()?;
        last.until_second = u64::MAX;
        last.measure(seconds, duration);
        let mut limit = Self::find(&stages)?;
        limit.reason += ", counting those that ended after the stage";
        Some(limit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(stages: &[(f64, f64)]) -> Option<(Option<String>, String)> {
        let stage = |(index, (p95, failed)): (usize, &(f64, f64))| StageResult {
            load: index.to_string(),
            first_content_p95_ms: Some(*p95),
            failed_percent: Some(*failed),
            ..StageResult::default()
        };
        let stages: Vec<_> = stages.iter().enumerate().map(stage).collect();
        AgentLimit::find(&stages).map(|limit| (limit.kept_up_with, limit.gave_way_at))
    }

    #[test]
    fn the_limit_is_the_first_stage_that_is_much_slower_or_fails() {
        assert_eq!(
            limit(&[(10.0, 0.0), (90.0, 0.0), (111.0, 0.0), (900.0, 9.0)]),
            Some((Some("1".into()), "2".into()))
        );
        assert_eq!(limit(&[(10.0, 2.0), (10.0, 0.0)]), Some((None, "0".into())));
        assert_eq!(limit(&[(500.0, 0.0), (990.0, 1.0)]), None);
        assert_eq!(limit(&[(10.0, 50.0)]), None);
    }
}
