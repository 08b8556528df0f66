//! A recording proxy between any client and one service. Several can share one [`SharedRecording`].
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
mod recording;
mod relay;
mod route;
mod secrets;
mod state;
mod stream;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use a2alab_wire::a2a::card::Card;
use axum::Router;
pub use network::Network;
pub use record_loop::{CallObserver, RecordLoop, UnrecordedRequest};
pub use recording::SharedRecording;
pub use relay::{CallerName, Relay};
use state::ProxyState;

/// A handle on the forwarding half of a proxy.
#[derive(Clone)]
pub struct Proxy(Arc<ProxyState>);

impl Proxy {
    /// Makes a proxy whose calls go into `recording`.
    pub fn new(
        recording: &SharedRecording,
        relay: Relay,
        card: Option<Card>,
        network: Network,
    ) -> Self {
        let state = Arc::new(ProxyState::new(relay, card, network, recording.clone()));
        if let Some(card) = state.card() {
            card::explain_rewriting(&state, &card, &state.relay.card_url);
        }
        Self(state)
    }

    pub fn has_had_a_call(&self) -> bool {
        self.0.has_had_a_call.load(Ordering::Relaxed)
    }

    pub fn router(&self) -> Router {
        Router::new()
            .fallback(forward::forward)
            .with_state(self.0.clone())
    }
}
