//! A recording proxy between any client and one agent.
//!
//! It forwards first. What it forwards also goes on a queue, from which a [`RecordLoop`] makes the
//! records on a thread of its own, so recording never delays a client.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod call_recorder;
mod card;
mod forward;
mod headers;
mod network;
mod queue;
mod record_loop;
mod relay;
mod route;
mod secrets;
mod state;
mod stream;

use std::sync::Arc;

use a2alab_wire::a2a::card::Card;
use axum::Router;
pub use network::Network;
use queue::{EventQueue, ProxyEvent};
pub use record_loop::{CallObserver, RecordLoop, UnrecordedRequest};
pub use relay::Relay;
use state::ProxyState;

/// A handle on the forwarding half of a proxy.
#[derive(Clone)]
pub struct Proxy(Arc<ProxyState>);

impl Proxy {
    /// Makes a proxy, and the loop that records what it forwards.
    pub fn new(relay: Relay, card: Option<Card>, network: Network) -> (Self, RecordLoop) {
        let (queue, events) = EventQueue::new();
        let state = Arc::new(ProxyState::new(relay, card, network, queue));
        if let Some(card) = state.card() {
            card::explain_rewriting(&state, &card, &state.relay.card_url);
        }
        (Self(state.clone()), RecordLoop::new(state, events))
    }

    pub fn router(&self) -> Router {
        Router::new()
            .fallback(forward::forward)
            .with_state(self.0.clone())
    }

    /// Makes the record loop end the calls that are open, and then return.
    pub fn stop(&self) {
        self.0.queue.push(ProxyEvent::Stop);
    }
}
