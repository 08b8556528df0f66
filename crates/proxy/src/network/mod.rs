//! A poor network between the proxy and its clients. It changes when bytes arrive, never which.

#[cfg(test)]
mod tests;

use std::num::NonZeroU64;
use std::ops::RangeInclusive;
use std::time::Duration;

use a2alab_http::player::{Fault, Offset};
use fastrand::Rng;

/// The faults that the proxy puts on responses. For each call, values are drawn from the ranges.
#[derive(Clone, Debug, Default)]
pub struct Network {
    /// The time that is added to the head and to each chunk. Chunks keep their order.
    pub delay: Option<RangeInclusive<Duration>>,
    /// The bytes a second that each response gets.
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

impl Network {
    /// Returns whether any fault is asked for.
    pub fn is_poor(&self) -> bool {
        self.delay.is_some()
            || self.bandwidth.is_some()
            || self.buffer.is_some()
            || self.recut.is_some()
            || self.drop_after.is_some()
    }

    /// Returns the faults for the response to one call. They depend only on the seed and the
    /// call's number.
    pub(crate) fn faults(&self, call: u64) -> Vec<Fault> {
        let call_seed = Rng::with_seed(self.seed).u64(..).wrapping_add(call);
        let mut random = Rng::with_seed(call_seed).fork();
        let drop = self.draw_drop(&mut random);
        // The cuts have a seed of their own, so that they do not depend on the number of delays.
        let recut_seed = random.fork().get_seed();
        let delay_seed = random.get_seed();
        let faults = [
            self.buffer.map(Fault::Buffer),
            self.delay.clone().map(|range| Fault::Delay {
                range,
                seed: delay_seed,
            }),
            self.recut.clone().map(|sizes| Fault::Recut {
                sizes,
                seed: recut_seed,
            }),
            drop,
            self.bandwidth.map(Fault::Bandwidth),
        ];
        faults.into_iter().flatten().collect()
    }

    fn draw_drop(&self, random: &mut Rng) -> Option<Fault> {
        let after = Offset::Bytes(random.u64(self.drop_after.clone()?));
        (random.f64() < self.drop_rate).then_some(Fault::Drop { after })
    }
}
