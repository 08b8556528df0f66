//! How the agent did in each stage, and at which one it stopped keeping up.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Counts, Second, per_second};
use crate::Schedule;

/// A stage is too slow at this many times the first stage's p95, if that is also this much more.
const SLOWER_BY: (f64, f64) = (2.0, 100.0);
const MOST_FAILED_PERCENT: f64 = 1.0;

/// From the whole seconds of a stage. A stream counts where it ends.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StageResult {
    /// Such as "100 at once".
    pub load: String,
    pub from_second: u64,
    /// The first second that is not its own.
    pub until_second: u64,
    pub streams_per_second: Option<f64>,
    pub events_per_second: Option<f64>,
    pub failed_percent: Option<f64>,
    pub first_content_p95_ms: Option<f64>,
    pub gap_p95_ms: Option<f64>,
    pub total_p95_ms: Option<f64>,
}

impl StageResult {
    pub(super) fn planned(schedule: &Schedule) -> Vec<Self> {
        let stages = schedule.timeline().map(|(start, stage)| Self {
            load: stage.load(),
            from_second: start.as_secs_f64().round() as u64,
            until_second: (start + stage.duration).as_secs_f64().round() as u64,
            ..Self::default()
        });
        stages.collect()
    }

    /// Returns whether the run got as far as this stage.
    pub(super) fn measure(&mut self, seconds: &[Second], duration: f64) -> bool {
        let mut sum = Counts::default();
        let own = seconds
            .iter()
            .filter(|it| (self.from_second..self.until_second).contains(&it.second));
        own.for_each(|second| sum.merge(&second.counts));
        let length = duration.min(self.until_second as f64) - self.from_second as f64;
        self.streams_per_second = per_second(sum.streams.completed, length);
        self.events_per_second = per_second(sum.events, length);
        self.failed_percent = sum.streams.failed_percent();
        (self.first_content_p95_ms, self.gap_p95_ms) = (sum.first_content_ms.p95, sum.gap_ms.p95);
        self.total_p95_ms = sum.total_ms.p95;
        length >= 0.0
    }

    pub fn p95s(&self) -> [(&'static str, Option<f64>); 3] {
        [
            ("first content", self.first_content_p95_ms),
            ("gap", self.gap_p95_ms),
            ("total", self.total_p95_ms),
        ]
    }

    fn trouble(&self, first: &Self) -> Option<String> {
        let failed = self
            .failed_percent
            .filter(|percent| *percent > MOST_FAILED_PERCENT);
        let slower =
            self.p95s()
                .into_iter()
                .zip(first.p95s())
                .find_map(|((name, now), (_, before))| {
                    let (now, before) = now.zip(before)?;
                    (now > before * SLOWER_BY.0 && now > before + SLOWER_BY.1)
                        .then(|| format!("{name} p95 rose from {before:.0} ms to {now:.0} ms"))
                });
        failed
            .map(|percent| format!("{percent:.1}% of the streams failed"))
            .or(slower)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgentLimit {
    /// The load of the last stage before it in which streams ended, if there is one.
    pub kept_up_with: Option<String>,
    /// The first stage in which over 1% failed, or a p95 was over twice the first stage's and 100 ms more.
    pub gave_way_at: String,
    pub reason: String,
}

impl AgentLimit {
    pub(super) fn among(stages: &[StageResult]) -> Option<Self> {
        let first = stages
            .iter()
            .find(|stage| stage.first_content_p95_ms.is_some())
            .filter(|_| stages.len() > 1)?;
        stages.iter().enumerate().find_map(|(index, stage)| {
            let kept_up_with = stages[..index]
                .iter()
                .rfind(|before| before.failed_percent.is_some())
                .map(|before| before.load.clone());
            Some(Self {
                reason: stage.trouble(first)?,
                kept_up_with,
                gave_way_at: stage.load.clone(),
            })
        })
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
        AgentLimit::among(&stages.iter().enumerate().map(stage).collect::<Vec<_>>())
            .map(|it| (it.kept_up_with, it.gave_way_at))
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
