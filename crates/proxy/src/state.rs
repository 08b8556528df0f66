//! What all the requests of one proxy share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use a2alab_wire::a2a::card::Card;
use parking_lot::RwLock;

use crate::network::Network;
use crate::recording::SharedRecording;
use crate::relay::Relay;

/// The upstream, the network conditions and the recording of a proxy.
pub(crate) struct ProxyState {
    pub relay: Relay,
    pub network: Network,
    pub recording: SharedRecording,
    /// The card as the agent last served it.
    card: RwLock<Option<Arc<Card>>>,
    pub has_had_a_call: AtomicBool,
}

impl ProxyState {
    pub fn new(
        relay: Relay,
        card: Option<Card>,
        network: Network,
        recording: SharedRecording,
    ) -> Self {
        Self {
            relay,
            network,
            recording,
            card: RwLock::new(card.map(Arc::new)),
            has_had_a_call: AtomicBool::default(),
        }
    }

    pub fn card(&self) -> Option<Arc<Card>> {
        self.card.read().clone()
    }

    pub fn set_card(&self, card: Card) {
        *self.card.write() = Some(Arc::new(card));
    }

    /// Numbers a new call.
    pub fn begin_call(&self) -> u64 {
        self.has_had_a_call.store(true, Ordering::Relaxed);
        self.recording.next_call_number()
    }

    /// Adds a note for the user, which names the service if it has a name.
    pub fn note(&self, text: String) {
        self.recording.queue.note(match self.relay.name() {
            Some(name) => format!("{name}: {text}"),
            None => text,
        });
    }
}
