//! The changes that faults make to a body. Each is lazy, so it also works on live traffic.

use std::num::NonZeroU64;
use std::ops::Range;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_util::{StreamExt, stream};

use super::plan::{Piece, Pieces, TimedPiece};

/// Under a limited bandwidth, a large chunk trickles out in this many pieces a second.
const PIECES_A_SECOND: u64 = 20;

/// A place in a body, as the amount that comes before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offset {
    Bytes(u64),
    Chunks(usize),
}

impl Offset {
    /// The place just after the head.
    pub const START: Self = Self::Bytes(0);
}

/// A silence of at least `duration` before each of some chunks.
#[derive(Clone, Debug)]
pub struct Stall {
    /// The indexes of those chunks, from 0.
    pub before: Range<usize>,
    pub duration: Duration,
}

impl Stall {
    /// Returns the pause before the chunk at `index`, given the one that was planned.
    pub fn pause_before(&self, index: usize, planned: Duration) -> Duration {
        if self.before.contains(&index) {
            planned.max(self.duration)
        } else {
            planned
        }
    }
}

pub(super) fn delay(pieces: Pieces, mut draw: impl FnMut() -> Duration + Send + 'static) -> Pieces {
    let delayed = pieces.map(move |mut timed| {
        if let Piece::Data(_) = timed.piece {
            timed.at = timed.at.saturating_add(draw());
        }
        timed
    });
    delayed.boxed()
}

pub(super) fn stall(pieces: Pieces, head_at: Duration, stall: Stall) -> Pieces {
    let mut last_planned = head_at;
    let mut last_stalled = head_at;
    let stalled = pieces
        .enumerate()
        .map(move |(index, TimedPiece { at, piece })| {
            let mut pause = at.saturating_sub(last_planned);
            if let Piece::Data(_) = piece {
                pause = stall.pause_before(index, pause);
            }
            last_planned = last_planned.max(at);
            last_stalled = last_stalled.saturating_add(pause);
            piece.at(last_stalled)
        });
    stalled.boxed()
}

pub(super) fn buffer(pieces: Pieces, size: NonZeroU64) -> Pieces {
    let batches = stream::unfold(pieces.fuse(), move |mut pieces| async move {
        let mut held = BytesMut::new();
        let mut released_at = Duration::ZERO;
        let mut ending = None;
        while ending.is_none()
            && (held.len() as u64) < size.get()
            && let Some(timed) = pieces.next().await
        {
            released_at = released_at.max(timed.at);
            match timed.piece {
                Piece::Data(bytes) => held.extend_from_slice(&bytes),
                _ => ending = Some(timed),
            }
        }
        let data = (!held.is_empty()).then(|| Piece::Data(held.freeze()).at(released_at));
        if data.is_none() && ending.is_none() {
            return None;
        }
        Some((stream::iter(data.into_iter().chain(ending)), pieces))
    });
    batches.flatten().boxed()
}

/// The cuts are counted over the whole body, so they do not depend on the chunks that it came in.
pub(super) fn recut(pieces: Pieces, mut draw: impl FnMut() -> u64 + Send + 'static) -> Pieces {
    let mut until_cut = 0;
    split(pieces, move |at, rest| {
        if until_cut == 0 {
            until_cut = draw();
        }
        let bytes = take_up_to(rest, until_cut);
        until_cut -= bytes.len() as u64;
        Piece::Data(bytes).at(at)
    })
}

/// Bandwidth that goes unused in a silence is not saved up.
pub(super) fn throttle(pieces: Pieces, bytes_a_second: NonZeroU64) -> Pieces {
    let rate = bytes_a_second.get();
    let mut busy_until = Duration::ZERO;
    split(pieces, move |at, rest| {
        let bytes = take_up_to(rest, rate.div_ceil(PIECES_A_SECOND));
        let transfer = Duration::from_secs_f64(bytes.len() as f64 / rate as f64);
        busy_until = busy_until.max(at).saturating_add(transfer);
        Piece::Data(bytes).at(busy_until)
    })
}

/// Ends the body at `offset` with the piece that `ending` makes of the number of bytes sent.
/// A body that ends before the offset is left alone.
pub(super) fn stop(pieces: Pieces, offset: Offset, ending: fn(u64) -> Piece) -> Pieces {
    // The source is kept until the response is dropped, so a proxy's upstream is closed only then.
    struct Progress {
        pieces: Pieces,
        bytes: u64,
        chunks: usize,
        at: Duration,
        has_ended: bool,
    }

    let progress = Progress {
        pieces,
        bytes: 0,
        chunks: 0,
        at: Duration::ZERO,
        has_ended: false,
    };
    let stopped = stream::unfold(progress, move |mut sent| async move {
        if sent.has_ended {
            return None;
        }
        if offset == Offset::Bytes(sent.bytes) || offset == Offset::Chunks(sent.chunks) {
            sent.has_ended = true;
            return Some((ending(sent.bytes).at(sent.at), sent));
        }
        let mut timed = sent.pieces.next().await?;
        if let Piece::Data(bytes) = &mut timed.piece {
            if let Offset::Bytes(limit) = offset {
                *bytes = take_up_to(bytes, limit - sent.bytes);
            }
            sent.bytes += bytes.len() as u64;
            sent.chunks += 1;
            sent.at = timed.at;
        }
        Some((timed, sent))
    });
    stopped.boxed()
}

/// Replaces each chunk with the pieces that `take` takes off its front, given the chunk's time.
fn split(
    pieces: Pieces,
    take: impl FnMut(Duration, &mut Bytes) -> TimedPiece + Send + 'static,
) -> Pieces {
    struct Splitter<F> {
        pieces: Pieces,
        take: F,
        rest: Bytes,
        at: Duration,
    }

    let splitter = Splitter {
        pieces,
        take,
        rest: Bytes::new(),
        at: Duration::ZERO,
    };
    let smaller = stream::unfold(splitter, |mut splitter| async move {
        while splitter.rest.is_empty() {
            let timed = splitter.pieces.next().await?;
            let Piece::Data(bytes) = timed.piece else {
                return Some((timed, splitter));
            };
            splitter.rest = bytes;
            splitter.at = timed.at;
        }
        let piece = (splitter.take)(splitter.at, &mut splitter.rest);
        Some((piece, splitter))
    });
    smaller.boxed()
}

fn take_up_to(bytes: &mut Bytes, limit: u64) -> Bytes {
    let count = limit.min(bytes.len() as u64);
    bytes.split_to(count as usize)
}
