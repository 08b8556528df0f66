//! Limits that the user sets on a result.

use std::fmt;

use a2alab_check::rules::Rule;
use a2alab_wire::duration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Counts, LoadResult, Times};

const FAILED: &str = "failed";
const RATES: [&str; 2] = ["streams-per-second", "events-per-second"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Bound {
    Max,
    Min,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Threshold {
    /// A time such as `total.p95`, `failed`, a rule, `streams-per-second` or `events-per-second`.
    pub measure: String,
    pub bound: Bound,
    pub limit: f64,
    /// `ms`, `%`, or empty for a plain number.
    pub unit: String,
    pub actual: Option<f64>,
    /// False too if there was nothing to measure.
    pub passed: bool,
}

impl Threshold {
    pub fn parse(bound: Bound, text: &str) -> Result<Self, String> {
        let (measure, amount) = text
            .split_once('=')
            .ok_or("give MEASURE=LIMIT, such as total.p95=2s or failed=1%")?;
        let measure = measure.replace('_', "-");
        let number = |text: &str| {
            text.parse()
                .ok()
                .filter(|it: &f64| it.is_finite() && *it >= 0.0)
                .ok_or(format!("\"{text}\" is not a number of 0 or more"))
        };
        let (limit, unit) = match measure.split_once('.') {
            Some((name, statistic))
                if Counts::TIMED.contains(&name) && Times::STATISTICS.contains(&statistic) =>
            {
                (duration::parse(amount)?.as_secs_f64() * 1e3, "ms")
            }
            None if RATES.contains(&&*measure) => (number(amount)?, ""),
            None if measure == FAILED || Rule::find(&measure).is_ok() => {
                match amount.strip_suffix('%') {
                    Some(percent) => (number(percent)?, "%"),
                    None => (number(amount)?, ""),
                }
            }
            _ => {
                let (names, statistics) = (Counts::TIMED.join(", "), Times::STATISTICS.join(", ."));
                return Err(format!(
                    "the measures are {FAILED}, a rule, {}, and a time ({names}) with .{statistics}",
                    RATES.join(", ")
                ));
            }
        };
        Ok(Self {
            measure,
            bound,
            limit,
            unit: unit.to_owned(),
            actual: None,
            passed: false,
        })
    }

    pub(super) fn allows_failures(&self) -> bool {
        self.measure == FAILED && self.bound == Bound::Max
    }

    pub(super) fn judged(&self, result: &LoadResult) -> Self {
        let actual = self.measured(result);
        let holds = |actual| {
            if self.bound == Bound::Max {
                actual <= self.limit
            } else {
                actual >= self.limit
            }
        };
        Self {
            actual,
            passed: actual.is_some_and(holds),
            ..self.clone()
        }
    }

    fn measured(&self, result: &LoadResult) -> Option<f64> {
        if let Some((name, statistic)) = self.measure.split_once('.') {
            let (_, times) = result.counts.timed().find(|(known, _)| *known == name)?;
            return times.statistics()[Times::STATISTICS
                .iter()
                .position(|known| *known == statistic)?];
        }
        if let Some(place) = RATES.iter().position(|known| *known == self.measure) {
            return [result.streams_per_second, result.events_per_second][place];
        }
        let (streams, fired) = (
            result.counts.streams,
            result
                .found
                .findings
                .iter()
                .find(|it| it.rule == self.measure),
        );
        let count = fired.map_or(0.0, |fired| fired.count as f64);
        match (self.measure == FAILED, self.unit == "%") {
            (true, true) => streams.failed_percent(),
            (true, false) => Some(streams.failed as f64),
            (false, true) => (streams.started > 0).then(|| 100.0 * count / streams.started as f64),
            (false, false) => Some(count),
        }
    }

    /// Such as "2.5%", or that it was not measured.
    pub fn outcome(&self) -> String {
        self.actual
            .map_or("nothing to measure".to_owned(), |actual| {
                self.with_unit(actual)
            })
    }

    fn with_unit(&self, value: f64) -> String {
        format!(
            "{}{}{}",
            (value * 1e3).round() / 1e3,
            if self.unit == "ms" { " " } else { "" },
            self.unit
        )
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = if self.bound == Bound::Max {
            "at most"
        } else {
            "at least"
        };
        write!(
            formatter,
            "{} {bound} {}",
            self.measure,
            self.with_unit(self.limit)
        )
    }
}
