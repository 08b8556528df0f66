//! A small real agent: a model, tools and peers, approvals, and storage that survives a crash.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod backend;
mod card;
pub mod config;
mod decision;
mod feed;
mod model;
pub mod peer;
mod routes;
mod store;
mod tools;
mod turn;
mod work;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use a2alab_server::A2aService;
use axum::Router;
pub use config::Config;
use model::Model;
pub use store::{OpenError, Store};
use tokio::sync::mpsc;
use tools::Toolbox;
pub use tools::names::of_skill as tool_name;
pub use tools::peer::{Link, PeerCall, PeerOutcome, PeerSkill};
use turn::{Handle, Turn};

/// All that a host is made of.
pub struct Parts {
    pub config: Config,
    pub store: Store,
    /// The way to each of the config's peers, by its name.
    pub links: Vec<(String, Box<dyn Link>)>,
    pub model_key: Option<String>,
    /// What callers must bring.
    pub token: Option<String>,
    /// Lines for whoever runs the host. They are dropped rather than waited for.
    pub notes: mpsc::Sender<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("the model cannot be used: {0}")]
    Model(String),
    #[error(transparent)]
    Store(#[from] store::StoreError),
}

/// Takes up the tasks that the last run left, and tries each peer once.
pub async fn start(parts: Parts) -> Result<Router, StartError> {
    let Parts {
        config,
        store,
        links,
        model_key,
        token,
        notes,
    } = parts;
    let (offer, notes) = (card::offer(&config, token.clone()), Notes(notes));
    let model = Model::new(&config, model_key).map_err(StartError::Model)?;
    let tools = Toolbox::connect(&config, links, &notes).await;
    let host = Arc::new(Host {
        config,
        store,
        model,
        tools,
        notes,
        open_tasks: Mutex::default(),
    });
    Turn::recover_all(&host).await?;
    let a2a = A2aService::new(offer, Arc::new(backend::Tasks(host.clone()))).into_router();
    Ok(routes::beside(a2a, host, token))
}

struct Host {
    config: Config,
    store: Store,
    model: Model,
    tools: Toolbox,
    notes: Notes,
    /// Every task whose end is not yet stored.
    open_tasks: Mutex<HashMap<String, Handle>>,
}

impl Host {
    fn open_task(&self, id: &str) -> Option<Handle> {
        lock(&self.open_tasks).get(id).cloned()
    }
}

#[derive(Clone)]
struct Notes(mpsc::Sender<String>);

impl Notes {
    fn add(&self, line: String) {
        _ = self.0.try_send(line);
    }
}

/// What these locks guard stays usable whatever became of another task.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn fresh_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// The start of some text from outside, for an error message.
fn clipped(text: &str) -> &str {
    text[..text.floor_char_boundary(300)].trim()
}
