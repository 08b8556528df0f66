//! The flags that make the proxy simulate a poor network.

use std::num::NonZeroU64;
use std::ops::RangeInclusive;
use std::time::Duration;

use a2alab_proxy::Network;
use clap::Args;

use crate::args::{InvalidValue, duration, share};

#[derive(Args)]
#[command(
    next_help_heading = "A poor network (a value written as LEAST..MOST is drawn from that range)"
)]
pub struct NetworkArgs {
    /// Deliver the head and each chunk this much later, such as 200ms or 50ms..2s
    #[arg(long, value_name = "DURATION", value_parser = |text: &str| range(text, duration))]
    delay: Option<RangeInclusive<Duration>>,

    /// Deliver each reply at this many bytes a second, such as 2KiB
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| size(text.trim_end_matches("/s")))]
    bandwidth: Option<NonZeroU64>,

    /// Hold a reply back until this much has gathered, as a buffering proxy does
    #[arg(long, value_name = "SIZE", value_parser = size)]
    buffer: Option<NonZeroU64>,

    /// Cut chunks into pieces of this size, such as 1 or 1..64, through events and characters
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| range(text, size))]
    recut: Option<RangeInclusive<NonZeroU64>>,

    /// Drop the connection after this much of a reply, such as 500 or 0..4KiB
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| range(text, offset))]
    drop_after: Option<RangeInclusive<u64>>,

    /// Drop only this share of the replies, such as 25% [default: 100%]
    #[arg(long, value_name = "SHARE", value_parser = share, requires = "drop_after")]
    drop_rate: Option<f64>,

    /// Draw the same values as an earlier run [default: a new one, which is printed]
    #[arg(long, value_name = "NUMBER")]
    seed: Option<u64>,
}

impl NetworkArgs {
    pub fn network(self) -> Network {
        let Self {
            delay,
            bandwidth,
            buffer,
            recut,
            drop_after,
            drop_rate,
            seed,
        } = self;
        let seed = seed.unwrap_or_else(|| uuid::Uuid::new_v4().as_fields().0.into());
        Network {
            delay,
            bandwidth,
            buffer,
            recut,
            drop_after,
            drop_rate: drop_rate.unwrap_or(1.0),
            seed,
        }
    }
}

/// Parses `LEAST..MOST`, or one value that is both.
fn range<T: Ord>(
    text: &str,
    parse: fn(&str) -> Result<T, InvalidValue>,
) -> Result<RangeInclusive<T>, InvalidValue> {
    let (least, most) = text.split_once("..").unwrap_or((text, text));
    let range = parse(least)?..=parse(most)?;
    if range.is_empty() {
        return Err(InvalidValue::new("give the smaller value first"));
    }
    Ok(range)
}

fn offset(text: &str) -> Result<u64, InvalidValue> {
    text.parse::<bytesize::ByteSize>()
        .map(|size| size.as_u64())
        .map_err(|_| InvalidValue::new("give a size such as 500 or 4KiB"))
}

fn size(text: &str) -> Result<NonZeroU64, InvalidValue> {
    let size = NonZeroU64::new(offset(text)?).filter(|size| size.get() <= bytesize::GIB);
    size.ok_or_else(|| InvalidValue::new("give a size from 1 byte to 1GiB"))
}
