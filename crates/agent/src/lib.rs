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
mod prune;
mod routes;
mod state;
mod store;
mod task;
mod task_log;
mod text;
mod tool_names;
mod tools;

use std::sync::Arc;
use std::time::Duration;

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
pub use store::{OpenError, Store, StoreError};
use tokio::sync::{mpsc, watch};
pub use tool_names::tool_name;
use tools::Toolbox;

/// How long a stopping agent waits for its tasks to end, and to cancel theirs at its peers.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

/// Everything that the agent is started with.
pub struct AgentSetup {
    pub config: AgentConfig,
    pub store: Store,
    /// A client for each peer that the config names.
    pub peer_clients: Vec<PeerClient>,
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

/// An agent that has started.
pub struct RunningAgent {
    state: Arc<AgentState>,
    router: Router,
}

impl RunningAgent {
    pub fn router(&self) -> Router {
        self.router.clone()
    }

    /// Fails the running tasks, cancels theirs at the peers, and closes the database.
    pub async fn stop(self) -> Result<(), StoreError> {
        let AgentState {
            store, stopping, ..
        } = &*self.state;
        stopping.send_replace(true);
        // The file is made whole at once too, since a second signal would not wait for the peers.
        let tasks_ended = tokio::time::timeout(STOP_TIMEOUT, stopping.closed());
        _ = tokio::join!(store.checkpoint(), tasks_ended);
        store.close().await
    }
}

/// Tries each peer once, recovers the tasks that the last run left open, and starts any pruning.
pub async fn start(parts: AgentSetup) -> Result<RunningAgent, StartError> {
    let AgentSetup {
        config,
        store,
        peer_clients,
        model_key,
        token,
        notes,
    } = parts;
    let profile = card::profile(&config, token.clone());
    let notes = OperatorNotes::new(notes);
    let model = ModelClient::new(&config, model_key).map_err(StartError::Model)?;
    let tools = Toolbox::connect(&config, peer_clients, &notes).await;
    let agent = Arc::new(AgentState {
        config,
        store: Arc::new(store),
        model,
        tools,
        notes,
        open_tasks: OpenTasks::default(),
        stopping: watch::Sender::new(false),
    });
    task::recover_all(&agent).await?;
    prune::start(&agent).await;
    let backend = Arc::new(AgentBackend::new(agent.clone()));
    let a2a_routes = A2aService::new(profile, backend).into_router();
    Ok(RunningAgent {
        router: routes::add_control_routes(a2a_routes, agent.clone(), token),
        state: agent,
    })
}
