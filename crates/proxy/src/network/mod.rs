//! A poor network between the proxy and its clients. It changes when bytes arrive, never which.

#[cfg(test)]
mod tests;

use std::num::NonZeroU64;
use std::ops::RangeInclusive;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use fastrand::Rng;
use futures_util::{Stream, StreamExt, stream};
use tokio::time::{Instant, sleep_until};

/// Under a limited bandwidth, a large chunk trickles out in this many pieces a second.
const PIECES_A_SECOND: u64 = 20;

/// Each value is drawn from its range.
#[derive(Clone, Debug, Default)]
pub struct Network {
    /// Added to the head and to each chunk. Chunks keep their order.
    pub delay: Option<RangeInclusive<Duration>>,
    /// In bytes a second, for each reply.
    pub bandwidth: Option<NonZeroU64>,
    /// Bytes are held until there are this many, or the reply ends.
    pub buffer: Option<NonZeroU64>,
    /// The sizes that chunks are cut into.
    pub recut: Option<RangeInclusive<NonZeroU64>>,
    /// How many bytes of a reply pass before its connection is dropped.
    pub drop_after: Option<RangeInclusive<u64>>,
    /// The share of replies that `drop_after` applies to.
    pub drop_rate: f64,
    pub seed: u64,
}

pub(crate) struct Arrival {
    pub at: Instant,
    pub piece: Piece,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Piece {
    Data(Bytes),
    /// The agent's connection broke.
    Broken,
    Dropped {
        after: u64,
    },
}

impl Network {
    pub fn is_poor(&self) -> bool {
        let limits = self.bandwidth.or(self.buffer);
        limits.is_some()
            || self.delay.is_some()
            || self.recut.is_some()
            || self.drop_after.is_some()
    }

    /// What happens to a reply depends only on the seed and the call's number.
    pub(crate) fn link(&self, call: u64) -> Option<Link> {
        let mut chance =
            Rng::with_seed(Rng::with_seed(self.seed).u64(..).wrapping_add(call)).fork();
        let drop_after = self.drop_after.clone().map(|range| chance.u64(range));
        self.is_poor().then(|| Link {
            drop_after: drop_after.filter(|_| chance.f64() < self.drop_rate),
            // Apart, so that the cuts do not depend on how many chunks the bytes came in.
            cuts: chance.fork(),
            delays: chance,
            network: self.clone(),
            due: Bytes::new(),
            sent: 0,
            next_cut: 0,
            free_at: Instant::now(),
            last: None,
            is_over: false,
        })
    }
}

/// The network as one reply meets it.
pub(crate) struct Link {
    network: Network,
    delays: Rng,
    cuts: Rng,
    drop_after: Option<u64>,
    /// Past the buffer and the delay, and not yet sent.
    due: Bytes,
    sent: u64,
    next_cut: u64,
    /// When the bandwidth has carried all that was sent.
    free_at: Instant,
    /// What follows `due`, once the agent is done.
    last: Option<Piece>,
    is_over: bool,
}

impl Link {
    /// Returns once the head is due.
    pub async fn carry(
        mut self,
        arrivals: impl Stream<Item = Arrival> + Unpin,
    ) -> impl Stream<Item = Piece> {
        self.delay(Instant::now()).await;
        stream::unfold((self, arrivals), async |(mut link, mut arrivals)| {
            Some((link.next(&mut arrivals).await?, (link, arrivals)))
        })
    }

    async fn next(
        &mut self,
        arrivals: &mut (impl Stream<Item = Arrival> + Unpin),
    ) -> Option<Piece> {
        if let Some(after) = self.drop_after.take_if(|after| *after == self.sent) {
            (self.due, self.last, self.is_over) = (Bytes::new(), None, true);
            return Some(Piece::Dropped { after });
        }
        while self.due.is_empty() {
            if self.is_over {
                return self.last.take();
            }
            self.gather(arrivals).await;
        }
        let size = self.next_size();
        if let Some(bandwidth) = self.network.bandwidth {
            self.free_at += Duration::from_secs_f64(size as f64 / bandwidth.get() as f64);
            sleep_until(self.free_at).await;
        }
        // Lets the piece before go out in a write of its own.
        tokio::task::yield_now().await;
        self.sent += size;
        Some(Piece::Data(self.due.split_to(size as usize)))
    }

    async fn gather(&mut self, arrivals: &mut (impl Stream<Item = Arrival> + Unpin)) {
        let (mut held, mut complete_at) = (BytesMut::new(), Instant::now());
        while !self.is_over && (held.len() as u64) < self.network.buffer.map_or(1, NonZeroU64::get)
        {
            match arrivals.next().await {
                Some(Arrival {
                    at,
                    piece: Piece::Data(bytes),
                }) => {
                    held.extend_from_slice(&bytes);
                    complete_at = at;
                }
                last => {
                    complete_at = if held.is_empty() {
                        complete_at
                    } else {
                        Instant::now()
                    };
                    (self.last, self.is_over) = (last.map(|arrival| arrival.piece), true);
                }
            }
        }
        if !held.is_empty() {
            self.free_at = self.free_at.max(self.delay(complete_at).await);
        }
        self.due = held.freeze();
    }

    /// Counted from the arrival, so that delays do not add up.
    async fn delay(&mut self, arrived: Instant) -> Instant {
        let Some(range) = &self.network.delay else {
            return arrived;
        };
        let due =
            arrived + *range.start() + (*range.end() - *range.start()).mul_f64(self.delays.f64());
        sleep_until(due).await;
        due
    }

    fn next_size(&mut self) -> u64 {
        if let Some(range) = self
            .network
            .recut
            .as_ref()
            .filter(|_| self.next_cut == self.sent)
        {
            self.next_cut = self
                .sent
                .saturating_add(self.cuts.u64(range.start().get()..=range.end().get()));
        }
        let limits = [
            self.network
                .recut
                .as_ref()
                .map(|_| self.next_cut - self.sent),
            self.drop_after.map(|after| after - self.sent),
            self.network
                .bandwidth
                .map(|bandwidth| bandwidth.get().div_ceil(PIECES_A_SECOND)),
        ];
        limits
            .into_iter()
            .flatten()
            .fold(self.due.len() as u64, u64::min)
    }
}
