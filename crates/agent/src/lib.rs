//! The agent behind `a2alab serve`: a model, tools, peers, approvals, and storage in SQLite.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod backend;
mod card;
pub mod config;
mod decision;
mod dialogue;
mod handle;
mod model;
mod notes;
pub mod peer;
mod routes;
mod state;
mod store;
mod task;
mod task_log;
mod text;
mod tool_names;
mod tools;

use std::sync::Arc;

use a2alab_server::A2aService;
use axum::Router;
use backend::AgentBackend;
pub use config::AgentConfig;
use handle::OpenTasks;
use model::{ModelClient, ModelSetupError};
use notes::OperatorNotes;
use peer::PeerClient;
pub use peer::PeerSkill;
use state::AgentState;
use store::StoreError;
pub use store::{OpenError, Store};
use tokio::sync::mpsc;
pub use tool_names::tool_name;
use tools::Toolbox;

/// Everything that the agent is started with.
pub struct AgentSetup {
    pub config: AgentConfig,
    pub store: Store,
    /// A link to each peer that the config names.
    pub links: Vec<PeerClient>,
    pub model_key: Option<String>,
    /// The bearer token that callers must send.
    pub token: Option<String>,
    /// Receives lines for the person who runs the agent. They are dropped if the queue is full.
    pub notes: mpsc::Sender<String>,
}

/// Why the agent could not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("the model cannot be used: {0}")]
    Model(ModelSetupError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Tries each peer once, recovers the tasks that the last run left open, and returns the routes.
pub async fn start(parts: AgentSetup) -> Result<Router, StartError> {
    let AgentSetup {
        config,
        store,
        links,
        model_key,
        token,
        notes,
    } = parts;
    let profile = card::profile(&config, token.clone());
    let notes = OperatorNotes::new(notes);
    let model = ModelClient::new(&config, model_key).map_err(StartError::Model)?;
    let tools = Toolbox::connect(&config, links, &notes).await;
    let agent = Arc::new(AgentState {
        config,
        store,
        model,
        tools,
        notes,
        open_tasks: OpenTasks::default(),
    });
    task::recover_all(&agent).await?;
    let backend = Arc::new(AgentBackend::new(agent.clone()));
    let a2a_routes = A2aService::new(profile, backend).into_router();
    Ok(routes::add_control_routes(a2a_routes, agent, token))
}
