//! How much load there is at each moment. It has no clock: times count from the start of the run.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use a2alab_check::{count_of, seconds};
use a2alab_wire::duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// A conversation starts when another ends.
    AtOnce,
    /// Conversations start on time, however many are open.
    PerSecond,
}

/// A level that holds, or that moves evenly from one value to another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stage {
    pub unit: Unit,
    pub from: f64,
    pub to: f64,
    pub duration: Duration,
}

#[derive(Clone, Debug)]
pub struct Schedule {
    /// All in one unit.
    pub stages: Vec<Stage>,
    /// Streams in all.
    pub count: Option<u64>,
    /// The most that may be open under a rate.
    pub most_open: u64,
}

impl Stage {
    /// The length of a stage that only a count ends.
    pub const ENDLESS: Duration = Duration::from_secs(365 * 24 * 3600);
    pub const HIGHEST_LEVEL: f64 = 1e6;

    fn slope(&self) -> f64 {
        (self.to - self.from) / self.duration.as_secs_f64()
    }

    fn arrivals(&self) -> f64 {
        (self.from + self.to) / 2.0 * self.duration.as_secs_f64()
    }

    /// Such as "100 at once" or "0 to 50 a second".
    pub fn load(&self) -> String {
        let from = if self.from == self.to {
            String::new()
        } else {
            format!("{} to ", self.from)
        };
        format!(
            "{from}{} {}",
            self.to,
            if self.unit == Unit::AtOnce {
                "at once"
            } else {
                "a second"
            }
        )
    }
}

impl FromStr for Stage {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "give DURATION:LEVEL, such as 30s:100, 30s:0..100 for a ramp or 30s:50/s for a rate, \
            with a level of at most a million";
        let (length, levels) = text.split_once(':').ok_or(FORM)?;
        let (levels, unit) = levels
            .strip_suffix("/s")
            .map_or((levels, Unit::AtOnce), |it| (it, Unit::PerSecond));
        let level = |text: &str| {
            let fits = |level: &f64| {
                (0.0..=Self::HIGHEST_LEVEL).contains(level)
                    && (unit == Unit::PerSecond || level.fract() == 0.0)
            };
            text.parse().ok().filter(fits).ok_or(FORM)
        };
        let (from, to) = levels.split_once("..").unwrap_or((levels, levels));
        let duration = Some(duration::parse(length)?)
            .filter(|it| !it.is_zero())
            .ok_or("a stage must last longer than 0")?;
        Ok(Self {
            unit,
            from: level(from)?,
            to: level(to)?,
            duration,
        })
    }
}

impl Schedule {
    pub fn is_rate(&self) -> bool {
        self.stages
            .iter()
            .any(|stage| stage.unit == Unit::PerSecond)
    }

    /// No stream starts after this.
    pub fn end(&self) -> Duration {
        self.stages.iter().map(|stage| stage.duration).sum()
    }

    /// Each stage, with its start.
    pub fn timeline(&self) -> impl Iterator<Item = (Duration, &Stage)> {
        self.stages.iter().scan(Duration::ZERO, |start, stage| {
            Some((std::mem::replace(start, *start + stage.duration), stage))
        })
    }

    /// The most conversations that may ever be open.
    pub fn peak(&self) -> u64 {
        let levels = self
            .stages
            .iter()
            .map(|stage| stage.from.max(stage.to) as u64);
        if self.is_rate() {
            self.most_open
        } else {
            levels.max().unwrap_or(0)
        }
    }

    /// How many conversations may be open at `time`.
    pub fn room_at(&self, time: Duration) -> u64 {
        match self
            .timeline()
            .find(|(start, stage)| time < *start + stage.duration)
        {
            _ if self.is_rate() => self.most_open,
            Some((start, stage)) => {
                (stage.from + stage.slope() * (time - start).as_secs_f64()).ceil() as u64
            }
            None => 0,
        }
    }

    /// How many conversations are due under a rate.
    pub fn arrivals(&self) -> u64 {
        self.stages.iter().map(Stage::arrivals).sum::<f64>().ceil() as u64
    }

    /// When a conversation is due under a rate. `None` if the stages end before it.
    pub fn arrival(&self, conversation: u64) -> Option<Duration> {
        let mut left = conversation as f64;
        self.timeline().find_map(|(start, stage)| {
            let arrivals = stage.arrivals();
            if left >= arrivals {
                left -= arrivals;
                return None;
            }
            // Solves left = from·t + slope·t²/2, in the form that also holds for a slope of 0.
            let rate_then = (stage.from.powi(2) + 2.0 * stage.slope() * left)
                .max(0.0)
                .sqrt();
            let time = if left == 0.0 {
                0.0
            } else {
                2.0 * left / (stage.from + rate_then)
            };
            Some(start + Duration::try_from_secs_f64(time).ok()?)
        })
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
            [0, 5, 10, 14, 15, 16].map(|second| schedule.room_at(Duration::from_secs(second)));
        assert_eq!((room, schedule.peak()), ([0, 50, 30, 30, 0, 0], 100));
    }

    #[test]
    fn arrivals_fill_the_area_under_the_rate() {
        let schedule = schedule(&["10s:0..20/s", "1s:0/s", "2s:5/s", "10s:20..0/s"]);
        let due = [0, 25, 100, 105, 110, 185, 210]
            .map(|it| schedule.arrival(it).map(|due| due.as_millis()));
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
