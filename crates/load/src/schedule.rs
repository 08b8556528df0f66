//! Computes how much load there is at each moment. It reads no clock: all times count from the
//! start of the run.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use a2alab_check::{count_of, seconds};
use a2alab_wire::duration;

/// What a stage's level counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// The level is the number of open conversations. One starts when another ends.
    AtOnce,
    /// The level is a rate. Conversations start on time, however many are open.
    PerSecond,
}

/// A period in which the level of load holds, or moves evenly from one value to another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stage {
    pub unit: Unit,
    pub from: f64,
    pub to: f64,
    pub duration: Duration,
}

/// The stages of a run, and the limits on its streams.
#[derive(Clone, Debug)]
pub struct Schedule {
    /// The stages, which all have the same unit.
    pub stages: Vec<Stage>,
    /// The most streams that the whole run may start.
    pub count: Option<u64>,
    /// The most conversations that may be open under a rate.
    pub most_open: u64,
}

impl Stage {
    /// The length of a stage that only a count ends.
    pub const ENDLESS: Duration = Duration::from_secs(365 * 24 * 3600);
    pub const HIGHEST_LEVEL: f64 = 1e6;

    /// Returns the change of the level in one second.
    fn slope(&self) -> f64 {
        (self.to - self.from) / self.duration.as_secs_f64()
    }

    /// Returns how many conversations are due in this stage, if its level is a rate.
    fn arrivals(&self) -> f64 {
        (self.from + self.to) / 2.0 * self.duration.as_secs_f64()
    }

    /// Returns the time into the stage at which the conversation at `position` in it is due.
    fn arrival_offset(&self, position: f64) -> Option<Duration> {
        if position == 0.0 {
            return Some(Duration::ZERO);
        }
        // This solves position = from·t + slope·t²/2, in a form that also holds for a slope of 0.
        let rate_squared = self.from.powi(2) + 2.0 * self.slope() * position;
        let rate_then = rate_squared.max(0.0).sqrt();
        Duration::try_from_secs_f64(2.0 * position / (self.from + rate_then)).ok()
    }

    /// Describes the stage's load, such as "100 at once" or "0 to 50 a second".
    pub fn load(&self) -> String {
        let unit = match self.unit {
            Unit::AtOnce => "at once",
            Unit::PerSecond => "a second",
        };
        if self.from == self.to {
            format!("{} {unit}", self.to)
        } else {
            format!("{} to {} {unit}", self.from, self.to)
        }
    }
}

/// Why a text is not a valid stage.
#[derive(Debug, thiserror::Error)]
pub enum ParseStageError {
    #[error(
        "give DURATION:LEVEL, such as 30s:100, 30s:0..100 for a ramp or 30s:50/s for a rate, \
         with a level of at most a million"
    )]
    Syntax,
    #[error("{0}")]
    Duration(duration::InvalidDuration),
    #[error("a stage must last longer than 0")]
    ZeroDuration,
}

impl FromStr for Stage {
    type Err = ParseStageError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (length, levels) = text.split_once(':').ok_or(ParseStageError::Syntax)?;
        let duration = duration::parse(length).map_err(ParseStageError::Duration)?;
        if duration.is_zero() {
            return Err(ParseStageError::ZeroDuration);
        }
        let (levels, unit) = match levels.strip_suffix("/s") {
            Some(rates) => (rates, Unit::PerSecond),
            None => (levels, Unit::AtOnce),
        };
        let (from, to) = levels.split_once("..").unwrap_or((levels, levels));
        Ok(Self {
            unit,
            from: parse_level(from, unit)?,
            to: parse_level(to, unit)?,
            duration,
        })
    }
}

/// Parses a level. Only a rate may have a fraction.
fn parse_level(text: &str, unit: Unit) -> Result<f64, ParseStageError> {
    let level: f64 = text.parse().map_err(|_| ParseStageError::Syntax)?;
    let is_in_range = (0.0..=Stage::HIGHEST_LEVEL).contains(&level);
    if is_in_range && (unit == Unit::PerSecond || level.fract() == 0.0) {
        Ok(level)
    } else {
        Err(ParseStageError::Syntax)
    }
}

impl Schedule {
    pub fn is_rate(&self) -> bool {
        self.stages
            .iter()
            .any(|stage| stage.unit == Unit::PerSecond)
    }

    /// Returns the time after which no stream starts.
    pub fn end(&self) -> Duration {
        self.stages.iter().map(|stage| stage.duration).sum()
    }

    /// Returns each stage with its start time.
    pub fn timeline(&self) -> impl Iterator<Item = (Duration, &Stage)> {
        let mut end = Duration::ZERO;
        self.stages.iter().map(move |stage| {
            let start = end;
            end += stage.duration;
            (start, stage)
        })
    }

    /// Returns the most conversations that may ever be open.
    pub fn peak(&self) -> u64 {
        if self.is_rate() {
            return self.most_open;
        }
        let levels = self
            .stages
            .iter()
            .map(|stage| stage.from.max(stage.to) as u64);
        levels.max().unwrap_or(0)
    }

    /// Returns how many conversations may be open at `time`.
    pub(crate) fn max_open_at(&self, time: Duration) -> u64 {
        if self.is_rate() {
            return self.most_open;
        }
        for (start, stage) in self.timeline() {
            if time < start + stage.duration {
                let level = stage.from + stage.slope() * (time - start).as_secs_f64();
                return level.ceil() as u64;
            }
        }
        0
    }

    /// Returns how many conversations are due in the whole run, under a rate.
    pub fn arrivals(&self) -> u64 {
        self.stages.iter().map(Stage::arrivals).sum::<f64>().ceil() as u64
    }

    /// Returns when a conversation is due under a rate, or `None` if the stages end before that.
    pub fn arrival(&self, conversation: u64) -> Option<Duration> {
        let mut position = conversation as f64;
        for (start, stage) in self.timeline() {
            let arrivals = stage.arrivals();
            if position >= arrivals {
                position -= arrivals;
            } else if let Some(offset) = stage.arrival_offset(position) {
                return Some(start + offset);
            }
        }
        None
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stages = self.stages.iter().map(|stage| match stage.duration {
            Stage::ENDLESS => stage.load(),
            duration => format!("{} for {}", stage.load(), seconds(duration)),
        });
        let count = self
            .count
            .map(|count| format!("{} in all", count_of(count, "stream")));
        formatter.write_str(&stages.chain(count).collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schedule(stages: &[&str]) -> Schedule {
        Schedule {
            stages: stages.iter().map(|stage| stage.parse().unwrap()).collect(),
            count: None,
            most_open: 7,
        }
    }

    #[test]
    fn room_follows_ramps_and_steps() {
        let schedule = schedule(&["10s:0..100", "5s:30", "1s:0"]);
        let room =
            [0, 5, 10, 14, 15, 16].map(|second| schedule.max_open_at(Duration::from_secs(second)));
        assert_eq!((room, schedule.peak()), ([0, 50, 30, 30, 0, 0], 100));
    }

    #[test]
    fn arrivals_fill_the_area_under_the_rate() {
        let schedule = schedule(&["10s:0..20/s", "1s:0/s", "2s:5/s", "10s:20..0/s"]);
        let due = [0, 25, 100, 105, 110, 185, 210]
            .map(|conversation| schedule.arrival(conversation).map(|due| due.as_millis()));
        assert_eq!(
            due,
            [
                Some(0),
                Some(5000),
                Some(11_000),
                Some(12_000),
                Some(13_000),
                Some(18_000),
                None
            ]
        );
    }

    #[test]
    fn impossible_stages_are_refused() {
        for text in [
            "", "10", "0s:5", "5s:-1", "5s:1.5", "5s:NaN/s", "5s:1e9", "5s:1..", "soon:1",
        ] {
            assert!(text.parse::<Stage>().is_err(), "{text}");
        }
    }
}
