//! The `get_a2a_task_status` tool.

use a2alab_client::api::{Part, Reply, State, Task};
use a2alab_runner::Problem;
use a2alab_runner::signals::Interrupt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mcp::context::ToolContext;
use crate::mcp::tool::ToolDefinition;

/// Gets a task from an A2A agent: how it stands, and its answer so far.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetTaskStatus {
    /// The agent: a URL, host:port, a port on localhost, or a peer's name.
    agent_url: String,
    /// As delegate_to_a2a_agent gave it.
    task_id: String,
}

/// A task, and the agent that holds it.
#[derive(Serialize, JsonSchema)]
pub struct TaskStatusOutput {
    agent_url: String,
    task: TaskView,
}

/// A task's state and its answer so far.
#[derive(Serialize, JsonSchema)]
pub struct TaskView {
    /// Null if the agent answered with no task.
    id: Option<String>,
    context_id: Option<String>,
    status: State,
    /// The agent's text, whole if the task is completed.
    answer: String,
    /// The agent's question, or why the task failed.
    status_message: Option<String>,
    /// Data, as JSON text, and a line on each file.
    attachments: Vec<String>,
}

impl ToolDefinition for GetTaskStatus {
    const NAME: &str = "get_a2a_task_status";
    const TITLE: &str = "Get an A2A task";
    const IS_READ_ONLY: bool = true;
    type Output = TaskStatusOutput;

    async fn run(
        self,
        context: &ToolContext,
        interrupt: &Interrupt,
    ) -> Result<TaskStatusOutput, Problem> {
        let get = async {
            let agent = context
                .connect(context.settings_for(&self.agent_url)?)
                .await?;
            Ok(TaskStatusOutput {
                agent_url: agent.client.address(),
                task: agent.task(&self.task_id).await?.into(),
            })
        };
        interrupt.or_interrupted(get).await
    }
}

impl From<Task> for TaskView {
    fn from(task: Task) -> Self {
        let parts = task
            .artifacts
            .into_iter()
            .flat_map(|artifact| artifact.parts);
        Self {
            id: Some(task.id),
            context_id: task.context_id,
            status: task.state,
            answer: task.answer,
            status_message: task.status_message,
            attachments: describe_attachments(parts),
        }
    }
}

impl From<Reply> for TaskView {
    fn from(reply: Reply) -> Self {
        Self {
            id: reply.task_id,
            context_id: reply.context_id,
            status: status_of(reply.state),
            answer: reply.answer,
            status_message: reply.status_message,
            attachments: describe_attachments(reply.attachments),
        }
    }
}

/// The status to report for a reply's state. A message with no task counts as completed.
pub fn status_of(state: Option<State>) -> State {
    state.unwrap_or(State::Completed)
}

fn describe_attachments(parts: impl IntoIterator<Item = Part>) -> Vec<String> {
    let lines = parts.into_iter().filter_map(|part| match part {
        Part::RawData(data) => Some(data.as_str().to_owned()),
        Part::File(file) => Some(format!("file {}", serde_json::json!(file))),
        _ => None,
    });
    lines.collect()
}
