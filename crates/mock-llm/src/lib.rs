//! A scripted model behind OpenAI's Chat Completions and Responses and Anthropic's Messages.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod answer;
mod api;
mod credentials;
mod director;
mod exchange;
mod failure;
pub mod journal;
mod pacer;
mod performance;
mod prompt;
mod routes;
mod script;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use api::Api;
use axum::Router;
use director::Director;
pub use journal::Journal;
pub use prompt::Prompt;
pub use script::{DEFAULT_TEXT, Fault, Script};

pub struct Model {
    director: Director,
    api_key: Option<String>,
    journal: Journal,
}

impl Model {
    /// With no `api_key`, any key or none will do.
    pub fn new(script: Script, api_key: Option<String>) -> Self {
        Self {
            director: Director::new(script),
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

/// What these locks guard is counts and lists, which stay usable whatever became of another request.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
