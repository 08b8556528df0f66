//! Parses the limits that the user sets on a result, and evaluates them.

use std::fmt;

use a2alab_check::rules::content::cross_talk;
use a2alab_check::rules::{self, Rule};
use a2alab_wire::duration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counts::LoadCounts;
use super::coverage::Coverage;
use super::found::RuleCount;
use super::times::Times;

const FAILED: &str = "failed";
const STREAM_RATE: &str = "streams-per-second";
const EVENT_RATE: &str = "events-per-second";

/// Whether a threshold is an upper or a lower limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Bound {
    Max,
    Min,
}

/// A limit on one measure, and whether the run kept to it.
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

/// Why a text is not a valid threshold.
#[derive(Debug, thiserror::Error)]
pub enum ParseThresholdError {
    #[error("give MEASURE=LIMIT, such as total.p95=2s or failed=1%")]
    Syntax,
    #[error("\"{0}\" is not a number of 0 or more")]
    Number(String),
    #[error("{0}")]
    Duration(duration::InvalidDuration),
    #[error(
        "the measures are {FAILED}, a rule, {STREAM_RATE}, {EVENT_RATE}, and a time ({}) with .{}",
        LoadCounts::TIMED.join(", "),
        Times::STATISTICS.join(", .")
    )]
    UnknownMeasure,
}

/// The figures of a run that a threshold can refer to.
pub(super) struct Measurements<'a> {
    pub counts: &'a LoadCounts,
    pub findings: &'a [RuleCount],
    pub coverage: Option<&'a Coverage>,
    pub streams_per_second: Option<f64>,
    pub events_per_second: Option<f64>,
}

impl Measurements<'_> {
    /// Returns on how many streams a rule fired, or `None` if it had no chance to.
    fn count_of(&self, rule: &str) -> Option<f64> {
        if let Some(fired) = self.findings.iter().find(|fired| fired.rule == rule) {
            return Some(fired.count as f64);
        }
        let could_fire = match self.coverage {
            Some(coverage) if rule == cross_talk::RULE.id && coverage.lacks_nonces() => false,
            Some(coverage) => coverage.threshold_rules.contains(rule),
            None => self.counts.streams.completed > 0,
        };
        could_fire.then_some(0.0)
    }

    /// Returns how many streams failed, or `None` if a2alab ended them all at no planned point.
    fn failed(&self) -> Option<f64> {
        let streams = self.counts.streams;
        let has_disconnects = self
            .coverage
            .is_some_and(|coverage| coverage.disconnected > 0);
        (streams.failed_percent().is_some() || has_disconnects).then_some(streams.failed as f64)
    }
}

impl Threshold {
    /// Parses `MEASURE=LIMIT`, such as `total.p95=2s` or `failed=1%`.
    pub fn parse(bound: Bound, text: &str) -> Result<Self, ParseThresholdError> {
        let (measure, amount) = text.split_once('=').ok_or(ParseThresholdError::Syntax)?;
        let measure = measure.replace('_', "-");
        let (limit, unit) = parse_limit(&measure, amount)?;
        Ok(Self {
            measure,
            bound,
            limit,
            unit: unit.to_owned(),
            actual: None,
            passed: false,
        })
    }

    /// Returns the id of the rule whose findings this threshold counts, if it does.
    pub(crate) fn rule(&self) -> Option<&'static str> {
        rules::ALL
            .iter()
            .map(|rule| rule.id)
            .find(|id| *id == self.measure)
    }

    pub(super) fn allows_failures(&self) -> bool {
        self.measure == FAILED && self.bound == Bound::Max
    }

    /// Sets the actual value, and whether it keeps to the limit.
    pub(super) fn evaluate(&mut self, measurements: &Measurements<'_>) {
        self.actual = self.actual_value(measurements);
        self.passed = self.actual.is_some_and(|actual| match self.bound {
            Bound::Max => actual <= self.limit,
            Bound::Min => actual >= self.limit,
        });
    }

    fn actual_value(&self, measurements: &Measurements<'_>) -> Option<f64> {
        if let Some((name, statistic)) = self.measure.split_once('.') {
            let (_, times) = measurements
                .counts
                .timed()
                .find(|(known, _)| *known == name)?;
            return times.statistic(statistic);
        }
        let streams = measurements.counts.streams;
        let is_percent = self.unit == "%";
        match self.measure.as_str() {
            STREAM_RATE => measurements.streams_per_second,
            EVENT_RATE => measurements.events_per_second,
            FAILED if is_percent => streams.failed_percent(),
            FAILED => measurements.failed(),
            rule => {
                let count = measurements.count_of(rule)?;
                if is_percent {
                    (streams.started > 0).then(|| 100.0 * count / streams.started as f64)
                } else {
                    Some(count)
                }
            }
        }
    }

    /// Describes the actual value, such as "2.5%", or says that there was nothing to measure.
    pub fn outcome(&self) -> String {
        match self.actual {
            Some(actual) => self.with_unit(actual),
            None => "nothing to measure".to_owned(),
        }
    }

    fn with_unit(&self, value: f64) -> String {
        let rounded = (value * 1e3).round() / 1e3;
        let space = if self.unit == "ms" { " " } else { "" };
        format!("{rounded}{space}{}", self.unit)
    }
}

/// Parses the limit for a measure, and returns it with its unit.
fn parse_limit(measure: &str, amount: &str) -> Result<(f64, &'static str), ParseThresholdError> {
    if let Some((name, statistic)) = measure.split_once('.') {
        if !LoadCounts::TIMED.contains(&name) || !Times::STATISTICS.contains(&statistic) {
            return Err(ParseThresholdError::UnknownMeasure);
        }
        let time = duration::parse(amount).map_err(ParseThresholdError::Duration)?;
        return Ok((time.as_secs_f64() * 1e3, "ms"));
    }
    if measure == STREAM_RATE || measure == EVENT_RATE {
        return Ok((parse_number(amount)?, ""));
    }
    if measure != FAILED && Rule::find(measure).is_err() {
        return Err(ParseThresholdError::UnknownMeasure);
    }
    match amount.strip_suffix('%') {
        Some(percent) => Ok((parse_number(percent)?, "%")),
        None => Ok((parse_number(amount)?, "")),
    }
}

fn parse_number(text: &str) -> Result<f64, ParseThresholdError> {
    match text.parse::<f64>() {
        Ok(number) if number.is_finite() && number >= 0.0 => Ok(number),
        _ => Err(ParseThresholdError::Number(text.to_owned())),
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = match self.bound {
            Bound::Max => "at most",
            Bound::Min => "at least",
        };
        let limit = self.with_unit(self.limit);
        write!(formatter, "{} {bound} {limit}", self.measure)
    }
}
