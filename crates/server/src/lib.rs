//! The A2A side of a server: the card, the routes and the errors, in every version and binding.
//!
//! What the agent does is up to its [`Backend`].
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod backend;
mod card;
mod framer;
mod grpc;
mod listing;
mod operations;
mod push;
mod refusal;
mod request;
mod response;
mod routes;

use std::sync::Arc;

pub use a2alab_wire::a2a::error_code::Code;
pub use backend::{Backend, Page, Update, Updates};
pub use card::{Offer, Skill};
pub use listing::paginate;
pub use refusal::Refusal;
pub use response::Asker;

/// An A2A server for one agent. [`Service::into_router`] gives its routes.
pub struct Service<B> {
    offer: Offer,
    backend: Arc<B>,
    webhooks: push::Webhooks,
}

impl<B: Backend> Service<B> {
    pub fn new(offer: Offer, backend: Arc<B>) -> Self {
        Self {
            offer,
            backend,
            webhooks: push::Webhooks::default(),
        }
    }
}
