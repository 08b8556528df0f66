//! What can be done to any response in transit, whatever it says and wherever it comes from.

use std::num::NonZeroU64;
use std::ops::RangeInclusive;
use std::time::Duration;

use bytes::Bytes;
use fastrand::Rng;
use futures_util::{StreamExt, stream};
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};

use super::plan::{Piece, ResponsePlan};
use super::transform;
use super::transform::{Offset, Stall};

/// A fault in the transport of a response. Each one turns a plan into another, and reads no clock.
#[derive(Clone, Debug)]
pub enum Fault {
    /// Sends this response in place of the planned one, when the planned head is due.
    Status {
        status: StatusCode,
        headers: Box<HeaderMap>,
        body: Bytes,
    },
    /// Sets a header of the response, such as its media type.
    Header(HeaderName, &'static str),
    /// Sends the head and each chunk later, by a time that is drawn from `range` for each.
    /// Delays do not add up, and chunks keep their order.
    Delay {
        range: RangeInclusive<Duration>,
        seed: u64,
    },
    /// Lengthens the silence before some chunks, and sends all that follows that much later.
    Stall(Stall),
    /// Holds bytes back until there are this many, or the body ends.
    Buffer(NonZeroU64),
    /// Cuts the body at further places, whose distances in bytes are drawn from `sizes`.
    Recut {
        sizes: RangeInclusive<NonZeroU64>,
        seed: u64,
    },
    /// Sends at most this many bytes a second.
    Bandwidth(NonZeroU64),
    /// Drops the connection before the head is sent.
    Reset,
    /// Drops the connection in the body.
    Drop { after: Offset },
    /// Ends the body cleanly, but too soon.
    EndEarly { after: Offset },
    /// Stops sending, and leaves the connection open.
    Hang { after: Offset },
}

impl ResponsePlan {
    /// Applies the faults in order: each acts on what the one before it left.
    pub fn with_faults(self, faults: impl IntoIterator<Item = Fault>) -> Self {
        faults
            .into_iter()
            .fold(self, |plan, fault| fault.apply(plan))
    }
}

impl Fault {
    fn apply(self, plan: ResponsePlan) -> ResponsePlan {
        let ResponsePlan {
            mut head,
            body: pieces,
            separate_writes,
        } = plan;
        let separate_writes = separate_writes || self.shapes_chunks();
        let body = match self {
            Self::Status {
                status,
                headers,
                body,
            } => {
                head.status = status;
                head.headers = *headers;
                head.headers.insert(CONTENT_LENGTH, body.len().into());
                stream::iter([Piece::Data(body).at_once()]).boxed()
            }
            Self::Header(name, value) => {
                head.headers.insert(name, HeaderValue::from_static(value));
                pieces
            }
            Self::Delay { range, seed } => {
                let mut random = Rng::with_seed(seed);
                let spread = range.end().saturating_sub(*range.start());
                let mut draw = move || *range.start() + spread.mul_f64(random.f64());
                head.at = head.at.saturating_add(draw());
                transform::delay(pieces, draw)
            }
            Self::Stall(stall) => transform::stall(pieces, head.at, stall),
            Self::Buffer(size) => transform::buffer(pieces, size),
            Self::Recut { sizes, seed } => {
                let mut random = Rng::with_seed(seed);
                transform::recut(pieces, move || {
                    random.u64(sizes.start().get()..=sizes.end().get())
                })
            }
            Self::Bandwidth(rate) => transform::throttle(pieces, rate),
            Self::Reset => stream::iter([Piece::Reset.at_once()]).boxed(),
            Self::Drop { after } => {
                transform::stop(pieces, after, |sent| Piece::Dropped { after: sent })
            }
            Self::EndEarly { after } => {
                shorten_content_length(&mut head.headers, after);
                transform::stop(pieces, after, |_| Piece::End)
            }
            Self::Hang { after } => transform::stop(pieces, after, |_| Piece::Hang),
        };
        ResponsePlan {
            head,
            body,
            separate_writes,
        }
    }

    /// Returns whether the fault sets the sizes or times of chunks, which merged writes undo.
    fn shapes_chunks(&self) -> bool {
        matches!(
            self,
            Self::Delay { .. } | Self::Buffer(_) | Self::Recut { .. } | Self::Bandwidth(_)
        )
    }
}

/// Keeps an early end clean: a body that is shorter than its declared length counts as broken.
fn shorten_content_length(headers: &mut HeaderMap, end: Offset) {
    let declared = headers
        .get(CONTENT_LENGTH)
        .and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
    match (declared, end) {
        (Some(declared), Offset::Bytes(count)) => {
            headers.insert(CONTENT_LENGTH, declared.min(count).into());
        }
        _ => {
            headers.remove(CONTENT_LENGTH);
        }
    }
}
