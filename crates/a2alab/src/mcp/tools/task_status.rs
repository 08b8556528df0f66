use a2alab_client::api::{Part, Reply, State, Task};
use a2alab_runner::Problem;
use a2alab_runner::signals::Interrupt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mcp::Desk;
use crate::mcp::tool::Job;
use crate::talk;

/// Gets a task from an A2A agent: how it stands, and its answer so far.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskStatus {
    /// The agent: a URL, host:port, a port on localhost, or a peer's name.
    agent_url: String,
    /// As delegate_to_a2a_agent gave it.
    task_id: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Found {
    agent_url: String,
    task: TaskView,
}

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

impl Job for TaskStatus {
    const NAME: &str = "get_a2a_task_status";
    const TITLE: &str = "Get an A2A task";
    const IS_READ_ONLY: bool = true;
    type Output = Found;

    async fn run(self, desk: &Desk, interrupt: &Interrupt) -> Result<Found, Problem> {
        let get = async {
            let agent = talk::connect(desk.reach(&self.agent_url)?).await?;
            Ok(Found {
                agent_url: agent.client.address(),
                task: agent.task(&self.task_id).await?.into(),
            })
        };
        interrupt.unless(get).await
    }
}

impl From<Task> for TaskView {
    fn from(
        Task {
            id,
            context_id,
            state,
            answer,
            status_message,
            artifacts,
            ..
        }: Task,
    ) -> Self {
        let attachments = described(artifacts.into_iter().flat_map(|artifact| artifact.parts));
        Self {
            id: Some(id),
            context_id,
            status: state,
            answer,
            status_message,
            attachments,
        }
    }
}

impl From<Reply> for TaskView {
    fn from(reply: Reply) -> Self {
        let Reply {
            task_id,
            context_id,
            answer,
            status_message,
            attachments,
            ..
        } = reply;
        let status = status_of(reply.state);
        Self {
            id: task_id,
            context_id,
            status,
            answer,
            status_message,
            attachments: described(attachments),
        }
    }
}

/// A message with no task is a whole answer.
pub fn status_of(state: Option<State>) -> State {
    state.unwrap_or(State::Completed)
}

fn described(parts: impl IntoIterator<Item = Part>) -> Vec<String> {
    let lines = parts.into_iter().filter_map(|part| match part {
        Part::Data(data) => Some(data.to_string()),
        Part::File(file) => Some(format!("file {}", serde_json::json!(file))),
        _ => None,
    });
    lines.collect()
}
