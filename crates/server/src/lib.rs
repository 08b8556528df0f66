//! The A2A side of a server: the card, the routes and the errors, in every version and binding.
//!
//! What the agent does is up to its [`Backend`].
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod backend;
mod card;
mod card_response;
mod framer;
mod grpc;
mod listing;
mod operations;
mod push;
mod refusal;
mod request;
mod response;
mod routes;
mod validation;

use std::sync::Arc;

pub use a2alab_wire::a2a::error_code::Code;
use a2alab_wire::a2a::required_extensions;
pub use backend::{Backend, TaskPage, TaskUpdate, TaskUpdates};
pub use card::{AgentProfile, DeclaredSkill};
pub use card_response::card_response;
pub use listing::paginate;
pub use refusal::Refusal;
pub use response::ResponseWriter;

/// An A2A server for one agent. [`A2aService::into_router`] gives its routes.
pub struct A2aService<B> {
    profile: AgentProfile,
    /// The URIs of the extensions that the card requires.
    required_extensions: Vec<String>,
    backend: Arc<B>,
    webhooks: push::Webhooks,
}

impl<B: Backend> A2aService<B> {
    pub fn new(profile: AgentProfile, backend: Arc<B>) -> Self {
        Self {
            required_extensions: required_extensions::of_card(&profile.card("localhost")),
            profile,
            backend,
            webhooks: push::Webhooks::default(),
        }
    }
}
