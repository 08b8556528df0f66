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
mod writer;

use std::sync::Arc;

pub use api::Api;
use axum::Router;
pub use journal::ModelJournal;
pub use prompt::ModelRequest;
pub use script::{DEFAULT_TEXT, ModelFault, ModelScript};
use selector::ReplySelector;

/// A model server that answers from a script.
pub struct MockModel {
    selector: ReplySelector,
    api_key: Option<String>,
    journal: ModelJournal,
}

impl MockModel {
    /// Makes a model that requires `api_key`. With none, it takes any key or no key.
    pub fn new(script: ModelScript, api_key: Option<String>) -> Self {
        Self {
            selector: ReplySelector::new(script),
            api_key,
            journal: ModelJournal::default(),
        }
    }

    pub fn journal(&self) -> ModelJournal {
        self.journal.clone()
    }

    pub fn into_router(self) -> Router {
        routes::router(Arc::new(self))
    }
}
