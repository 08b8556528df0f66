//! Sits between any client and one agent. It forwards first, and records from a queue that nothing waits for.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod card;
mod forward;
mod headers;
mod journal;
mod network;
mod queue;
mod relay;
mod route;
mod stream;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, PoisonError, RwLock};

use a2alab_wire::a2a::card::Card;
use axum::Router;
pub use journal::{Journal, Observer, Visit};
pub use network::Network;
use queue::{Queue, Sighting};
pub use relay::{Relay, Relayed, Tap};

#[derive(Clone)]
pub struct Proxy(Arc<Shared>);

struct Shared {
    relay: Relay,
    /// As the agent last served it.
    card: RwLock<Option<Arc<Card>>>,
    network: Network,
    queue: Queue,
    calls: AtomicU64,
}

impl Proxy {
    pub fn new(relay: Relay, card: Option<Card>, network: Network) -> (Self, Journal) {
        let (queue, sightings) = Queue::new();
        let card = RwLock::new(card.map(Arc::new));
        let shared = Arc::new(Shared {
            relay,
            card,
            network,
            queue,
            calls: AtomicU64::default(),
        });
        if let Some(card) = shared.card() {
            card::explain_rewriting(&shared, &card, &shared.relay.card_url);
        }
        (Self(shared.clone()), Journal::new(shared, sightings))
    }

    pub fn router(&self) -> Router {
        Router::new()
            .fallback(forward::forward)
            .with_state(self.0.clone())
    }

    /// The journal ends the exchanges that are open, and then itself.
    pub fn stop(&self) {
        self.0.queue.push(Sighting::Stop);
    }
}

impl Shared {
    fn card(&self) -> Option<Arc<Card>> {
        self.card
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    fn learn_card(&self, card: Card) {
        *self.card.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(card));
    }
}
