//! Flags that say how much load there is, and of what kind.

use std::time::Duration;

use a2alab_load::{ReaderMix, Schedule, Stage, Unit};
use a2alab_runner::Problem;
use clap::{Args, value_parser};

use crate::args::{InvalidValue, duration, share};

const DEFAULT_CONCURRENCY: u64 = 10;
const DEFAULT_MAX_OPEN: u64 = 10_000;

#[derive(Args)]
#[command(next_help_heading = "Load")]
pub struct ShapeArgs {
    /// Keep this many streams open; under a rate, at most this many [default: 10, or 10000 under a
    /// rate]
    #[arg(short, long, value_name = "N", value_parser = value_parser!(u64).range(1..=1_000_000))]
    concurrency: Option<u64>,

    /// Start this many conversations a second, however many are open
    #[arg(long, value_name = "R", value_parser = rate)]
    rate: Option<f64>,

    /// Stop after this many streams in all
    #[arg(short = 'n', long, value_name = "N", value_parser = value_parser!(u64).range(1..=1_000_000_000_000))]
    count: Option<u64>,

    /// Start no stream after this long
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    duration: Option<Duration>,

    /// Rise from nothing to the full load over this long, as part of --duration
    #[arg(long, value_name = "DURATION", value_parser = positive_duration)]
    ramp: Option<Duration>,

    /// A stage: 30s:100 holds 100 streams, 30s:0..100 ramps, 30s:50/s is a rate (repeatable)
    ///
    /// The report says at which stage the agent stopped keeping up.
    #[arg(long, value_name = "DURATION:LEVEL", value_delimiter = ',', conflicts_with_all = ["rate", "duration", "ramp"])]
    stage: Vec<Stage>,

    /// Once the time is up, abort the streams that are still open after this long
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "30s")]
    pub grace: Duration,

    /// Send this many messages in each conversation, one after the other
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u64).range(1..=100_000))]
    pub turns: u64,

    /// Have this share of the streams read slowly, as in 10%
    #[arg(long, value_name = "SHARE", value_parser = share)]
    slow_readers: Option<f64>,

    /// How long a slow reader waits between reads
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "1s", requires = "slow_readers")]
    read_delay: Duration,

    /// Have this share of the streams hang up early, as in 5%
    #[arg(long, value_name = "SHARE", value_parser = share)]
    disconnects: Option<f64>,

    /// After how many events they hang up
    #[arg(long, value_name = "EVENTS", default_value_t = 3, value_parser = value_parser!(u32).range(1..), requires = "disconnects")]
    disconnect_after: u32,
}

impl ShapeArgs {
    /// The schedule of the whole load, checked for being split into `shards`.
    pub fn schedule(&self, shards: u64) -> Result<Schedule, Problem> {
        let stages = if self.stage.is_empty() {
            self.stages_of_flags()?
        } else {
            self.stage.clone()
        };
        let schedule = Schedule {
            stages,
            count: self.count,
            most_open: self.concurrency.unwrap_or(DEFAULT_MAX_OPEN * shards),
        };
        let has_levels = schedule
            .stages
            .iter()
            .any(|stage| stage.unit == Unit::AtOnce);
        if has_levels && schedule.is_rate() {
            Err(Problem::new(
                "the stages mix streams at once with rates",
                "end every level with /s, or none",
            ))
        } else if has_levels && !self.stage.is_empty() && self.concurrency.is_some() {
            Err(Problem::new(
                "both -c and the stages say how many streams are open",
                "leave out -c",
            ))
        } else if schedule
            .stages
            .iter()
            .all(|stage| stage.from + stage.to == 0.0)
        {
            Err(Problem::new(
                "no stage has any load",
                "give one a level above 0",
            ))
        } else if schedule.peak() < shards {
            let message = format!(
                "{} streams at once cannot be split into {shards} shards",
                schedule.peak()
            );
            Err(Problem::new(
                message,
                "raise -c, which counts the streams of all shards, or use fewer shards",
            ))
        } else {
            Ok(schedule)
        }
    }

    /// The stages that `--ramp`, `--duration` and the level imply, when there is no `--stage`.
    fn stages_of_flags(&self) -> Result<Vec<Stage>, Problem> {
        let (unit, to) = match self.rate {
            Some(rate) => (Unit::PerSecond, rate),
            None => (
                Unit::AtOnce,
                self.concurrency.unwrap_or(DEFAULT_CONCURRENCY) as f64,
            ),
        };
        let hold = match self.duration {
            Some(whole) => whole
                .checked_sub(self.ramp.unwrap_or_default())
                .ok_or_else(|| {
                    Problem::new(
                        "the ramp is longer than the run",
                        "shorten --ramp, which is part of --duration",
                    )
                })?,
            None if self.count.is_some() => Stage::ENDLESS,
            None => {
                return Err(Problem::new(
                    "nothing says when the load ends",
                    "give -n, --duration or --stage",
                ));
            }
        };
        let mut stages = Vec::new();
        if let Some(ramp) = self.ramp {
            stages.push(Stage {
                unit,
                from: 0.0,
                to,
                duration: ramp,
            });
        }
        if !hold.is_zero() {
            stages.push(Stage {
                unit,
                from: to,
                to,
                duration: hold,
            });
        }
        Ok(stages)
    }

    /// The shares of the streams that read slowly or hang up early.
    pub fn mix(&self) -> Result<ReaderMix, Problem> {
        let slow_readers = self.slow_readers.unwrap_or_default();
        let disconnects = self.disconnects.unwrap_or_default();
        if slow_readers + disconnects > 1.0 + f64::EPSILON {
            return Err(Problem::new(
                "--slow-readers and --disconnects add up to over 100%",
                "lower one of them",
            ));
        }
        Ok(ReaderMix {
            slow_readers,
            disconnects,
            read_delay: self.read_delay,
            disconnect_after: self.disconnect_after,
        })
    }
}

fn rate(text: &str) -> Result<f64, InvalidValue> {
    match text.trim_end_matches("/s").parse() {
        Ok(rate) if rate > 0.0 && rate <= Stage::HIGHEST_LEVEL => Ok(rate),
        _ => Err(InvalidValue::new(
            "give a number above 0 and of at most a million, such as 50 or 0.5",
        )),
    }
}

fn positive_duration(text: &str) -> Result<Duration, InvalidValue> {
    let parsed = duration(text)?;
    if parsed.is_zero() {
        return Err(InvalidValue::new("it must be more than 0"));
    }
    Ok(parsed)
}
