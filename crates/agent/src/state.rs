//! The state that the agent's routes and tasks share.

use std::sync::Arc;

use tokio::sync::watch;

use crate::config::AgentConfig;
use crate::handle::OpenTasks;
use crate::model::ModelClient;
use crate::notes::OperatorNotes;
use crate::store::Store;
use crate::tools::Toolbox;

/// The parts of a running agent.
pub(crate) struct AgentState {
    pub config: AgentConfig,
    pub store: Arc<Store>,
    pub model: ModelClient,
    pub tools: Toolbox,
    pub notes: OperatorNotes,
    pub open_tasks: OpenTasks,
    /// Set once the agent is to stop. The runner of each task holds a receiver.
    pub stopping: watch::Sender<bool>,
}
