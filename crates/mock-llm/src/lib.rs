//! A scripted model behind the APIs of OpenAI, Anthropic and Gemini.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod api;
mod api_error;
mod catalog;
mod completion;
mod content;
mod credentials;
mod embeddings;
mod exchange;
pub mod journal;
mod json;
mod one_reply;
mod pacer;
mod plan;
mod prompt;
mod routes;
mod script;
mod selector;
mod structured;
#[cfg(test)]
mod tests;
mod times;
mod tools;
mod writer;

use std::sync::Arc;

pub use api::Api;
use axum::Router;
pub use journal::ModelJournal;
pub use one_reply::plan_one_reply;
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
