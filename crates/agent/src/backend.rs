//! Answers A2A's task operations. An open task is read from memory, and any other from SQLite.

use std::sync::Arc;

use a2alab_server::{Backend, Code, Refusal, TaskPage, TaskUpdates};
use a2alab_wire::a2a::request::ListQuery;
use a2alab_wire::a2a::types::{Ids, Message, Task};
use a2alab_wire::state::State;

use crate::state::AgentState;
use crate::task::StartedTask;
use crate::{decision, dialogue, task, task_log};

/// Connects the A2A server to the agent's tasks.
pub(crate) struct AgentBackend {
    agent: Arc<AgentState>,
}

impl AgentBackend {
    pub fn new(agent: Arc<AgentState>) -> Self {
        Self { agent }
    }

    /// Replies to a message that was already received, with the task that it went to.
    async fn reply_to_duplicate(&self, task_id: &str) -> Result<TaskUpdates, Refusal> {
        if let Some(handle) = self.agent.open_tasks.get(task_id)
            && !handle.state().ends_turn()
        {
            return Ok(handle.follow());
        }
        self.task(task_id).await.map(task_log::replay)
    }

    /// Handles a message to an existing task, which can only be a decision on its tool calls.
    async fn follow_up(
        &self,
        task_id: &str,
        context: Option<String>,
        message: Message,
    ) -> Result<TaskUpdates, Refusal> {
        let store = &self.agent.store;
        let message_id = message.id.clone();
        if let Some(earlier_task) = store.task_of_message(message_id.clone()).await? {
            return self.reply_to_duplicate(&earlier_task).await;
        }
        let task = self.task(task_id).await?;
        if context.is_some() && context != task.ids.context {
            return Err(Refusal::other_context());
        }
        if !task.status.state.is_interrupted() {
            return Err(not_waiting());
        }
        let handle = self.agent.open_tasks.get(task_id).ok_or_else(not_waiting)?;

        // A bare "yes" is tied to the calls that wait now, so that it cannot approve later ones.
        let decisions = decision::read(&message, &task.status.approvals());
        if let Some(receipt) = handle.decide(decisions, Some(message)).await {
            return Ok(receipt.updates);
        }
        // A duplicate of this message may have been handled concurrently: return that reply.
        match store.task_of_message(message_id).await? {
            Some(earlier_task) => self.reply_to_duplicate(&earlier_task).await,
            None => Err(not_waiting()),
        }
    }
}

fn not_waiting() -> Refusal {
    Refusal::new(
        Code::UnsupportedOperation,
        "the task does not wait for a message",
    )
}

impl Backend for AgentBackend {
    async fn start(&self, message: Message, ids: Ids) -> Result<TaskUpdates, Refusal> {
        if dialogue::nests_too_deeply(&message) {
            let cause = format!(
                "a message's data and metadata may nest {} levels",
                dialogue::MAX_JSON_DEPTH
            );
            return Err(Refusal::new(Code::InvalidParams, cause));
        }
        let message = Message {
            from_user: true,
            ..message
        };
        if let Some(task_id) = &ids.task {
            return self.follow_up(task_id, ids.context, message).await;
        }
        match task::start(self.agent.clone(), ids.context, message).await? {
            StartedTask::New(updates) => Ok(updates),
            StartedTask::Duplicate { task_id } => self.reply_to_duplicate(&task_id).await,
        }
    }

    async fn subscribe(&self, id: &str) -> Result<TaskUpdates, Refusal> {
        if let Some(handle) = self.agent.open_tasks.get(id)
            && !handle.state().is_terminal()
        {
            return Ok(handle.follow());
        }
        let state = self.task(id).await?.status.state;
        Err(Refusal::nothing_to_follow(state))
    }

    async fn task(&self, id: &str) -> Result<Task, Refusal> {
        if let Some(handle) = self.agent.open_tasks.get(id) {
            return Ok(handle.with_task(Task::clone));
        }
        let stored = self.agent.store.task(id.to_owned()).await?;
        stored.ok_or_else(Refusal::unknown_task)
    }

    async fn cancel(&self, id: &str) -> Result<Task, Refusal> {
        let handle = self.agent.open_tasks.get(id);
        if let Some(handle) = &handle {
            handle.cancel().await;
        }
        let task = self.task(id).await?;
        if handle.is_some() && task.status.state == State::Canceled {
            return Ok(task);
        }
        Err(Refusal::not_cancelable(task.status.state))
    }

    async fn list(&self, query: &ListQuery) -> Result<TaskPage, Refusal> {
        let mut page = self.agent.store.list(query.clone()).await?;
        for task in &mut page.tasks {
            // The database lacks the text since the last change of state, and any failure that
            // could not be written.
            if let Some(id) = &task.ids.task
                && let Some(handle) = self.agent.open_tasks.get(id)
            {
                handle.with_task(|current| {
                    task.artifacts.clone_from(&current.artifacts);
                    if current.status.state == State::Failed {
                        task.status = current.status.clone();
                    }
                });
            }
        }
        Ok(page)
    }
}
