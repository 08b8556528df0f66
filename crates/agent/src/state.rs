//! The state that the agent's routes and tasks share.

use crate::config::AgentConfig;
use crate::handle::OpenTasks;
use crate::model::ModelClient;
use crate::notes::OperatorNotes;
use crate::store::Store;
use crate::tools::Toolbox;

/// The parts of a running agent.
pub(crate) struct AgentState {
    pub config: AgentConfig,
    pub store: Store,
    pub model: ModelClient,
    pub tools: Toolbox,
    pub notes: OperatorNotes,
    pub open_tasks: OpenTasks,
}
