//! The times of a run.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

/// Milliseconds since the request began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Metrics {
    #[serde(rename = "first_event_ms")]
    pub first_event: Option<Millis>,
    /// The first text from the agent, of any kind.
    #[serde(rename = "first_content_ms")]
    pub first_content: Option<Millis>,
    /// The first text of the answer itself.
    #[serde(rename = "first_answer_ms")]
    pub first_answer: Option<Millis>,
    /// The longest wait for an event once the stream had begun.
    #[serde(rename = "longest_gap_ms")]
    pub longest_gap: Option<Millis>,
    #[serde(rename = "total_ms")]
    pub total: Option<Millis>,
}

/// Milliseconds, to a tenth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, JsonSchema)]
#[schemars(with = "f64")]
pub struct Millis(pub Duration);

impl Serialize for Millis {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64((self.0.as_micros() / 100) as f64 / 10.0)
    }
}

/// A metric as people are shown it.
#[derive(Clone, Copy, Debug)]
pub struct ShownTime {
    pub name: &'static str,
    pub value: Option<Duration>,
    /// The most that no rule objects to.
    pub good: Option<Duration>,
}

/// One of the times that are measured of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Metric {
    FirstEvent,
    FirstContent,
    FirstAnswer,
    LongestGap,
    Total,
}

impl Metric {
    pub const ALL: [Self; 5] = [
        Self::FirstEvent,
        Self::FirstContent,
        Self::FirstAnswer,
        Self::LongestGap,
        Self::Total,
    ];

    pub fn name(self) -> &'static str {
        [
            "first event",
            "first content",
            "first answer",
            "longest gap",
            "total",
        ][self as usize]
    }

    pub fn of(self, metrics: &Metrics) -> Option<Duration> {
        let Metrics {
            first_event,
            first_content,
            first_answer,
            longest_gap,
            total,
        } = *metrics;
        [first_event, first_content, first_answer, longest_gap, total][self as usize]
            .map(|time| time.0)
    }
}
