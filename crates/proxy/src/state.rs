//! What all the requests of one proxy share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use a2alab_wire::a2a::card::Card;
use parking_lot::RwLock;

use crate::network::Network;
use crate::queue::EventQueue;
use crate::relay::Relay;

/// The upstream, the network conditions and the record queue of a proxy.
pub(crate) struct ProxyState {
    pub relay: Relay,
    pub network: Network,
    pub queue: EventQueue,
    /// The card as the agent last served it.
    card: RwLock<Option<Arc<Card>>>,
    call_count: AtomicU64,
}

impl ProxyState {
    pub fn new(relay: Relay, card: Option<Card>, network: Network, queue: EventQueue) -> Self {
        Self {
            relay,
            network,
            queue,
            card: RwLock::new(card.map(Arc::new)),
            call_count: AtomicU64::default(),
        }
    }

    pub fn card(&self) -> Option<Arc<Card>> {
        self.card.read().clone()
    }

    pub fn set_card(&self, card: Card) {
        *self.card.write() = Some(Arc::new(card));
    }

    /// Numbers a new call. The first is 1.
    pub fn next_call_number(&self) -> u64 {
        self.call_count.fetch_add(1, Ordering::Relaxed) + 1
    }
}
