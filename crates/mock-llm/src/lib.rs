//! A scripted model behind OpenAI's Chat Completions and Responses and Anthropic's Messages.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod api;
mod api_error;
mod completion;
mod credentials;
mod exchange;
pub mod journal;
mod pacer;
mod plan;
mod prompt;
mod routes;
mod script;
mod selector;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use api::Api;
use axum::Router;
pub use journal::Journal;
pub use prompt::Prompt;
pub use script::{DEFAULT_TEXT, ModelFault, Script};
use selector::ReplySelector;

/// A model server that answers from a script.
pub struct Model {
    selector: ReplySelector,
    api_key: Option<String>,
    journal: Journal,
}

impl Model {
    /// Makes a model that requires `api_key`. With none, it takes any key or no key.
    pub fn new(script: Script, api_key: Option<String>) -> Self {
        Self {
            selector: ReplySelector::new(script),
            api_key,
            journal: Journal::default(),
        }
    }

    pub fn journal(&self) -> Journal {
        self.journal.clone()
    }

    pub fn into_router(self) -> Router {
        routes::router(Arc::new(self))
    }
}
