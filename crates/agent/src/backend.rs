//! The host's tasks, as A2A asks for them. An open task answers from memory, and any other from storage.

use std::sync::Arc;

use a2alab_server::{Backend, Code, Refusal, TaskPage, TaskUpdates};
use a2alab_wire::a2a::request::ListQuery;
use a2alab_wire::a2a::types::{Ids, Message, Task};
use a2alab_wire::state::State;

use crate::store::StoreError;
use crate::turn::{Opened, Turn};
use crate::{Host, decision, feed, work};

pub(crate) struct Tasks(pub Arc<Host>);

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self::new(Code::Internal, error.to_string())
    }
}

impl Tasks {
    /// The reply to a message that has come before.
    async fn repeat(&self, id: &str) -> Result<TaskUpdates, Refusal> {
        let running = self
            .0
            .open_task(id)
            .filter(|open| open.look(|task| !task.status.state.ends_turn()));
        match running {
            Some(open) => Ok(open.follow()),
            None => self.task(id).await.map(feed::replay),
        }
    }

    async fn follow_up(
        &self,
        id: &str,
        context: Option<String>,
        message: Message,
    ) -> Result<TaskUpdates, Refusal> {
        if let Some(first) = self.0.store.task_of_message(message.id.clone()).await? {
            return self.repeat(&first).await;
        }
        let task = self.task(id).await?;
        if context.is_some() && context != task.ids.context {
            return Err(Refusal::new(
                Code::InvalidParams,
                "the task belongs to another context",
            ));
        }
        let not_asked = || {
            Refusal::new(
                Code::UnsupportedOperation,
                "the task does not wait for a message",
            )
        };
        let open = self
            .0
            .open_task(id)
            .filter(|_| task.status.state.is_interrupted())
            .ok_or_else(not_asked)?;
        // A bare "yes" is tied to these calls now, so that it cannot reach any that the model asks for later.
        let decisions = decision::read(&message, &task.status.approvals());
        let message_id = message.id.clone();
        if let Some(taken) = open.decide(decisions, Some(message)).await {
            return Ok(taken.updates);
        }
        // Its twin may have come at the same time.
        self.repeat(
            &self
                .0
                .store
                .task_of_message(message_id)
                .await?
                .ok_or_else(not_asked)?,
        )
        .await
    }
}

impl Backend for Tasks {
    async fn start(&self, message: Message, ids: Ids) -> Result<TaskUpdates, Refusal> {
        if work::nests_too_deeply(&message) {
            let cause = format!(
                "a message's data and metadata may nest {} levels",
                work::DEEPEST_JSON
            );
            return Err(Refusal::new(Code::InvalidParams, cause));
        }
        let message = Message {
            from_user: true,
            ..message
        };
        match &ids.task {
            Some(id) => self.follow_up(id, ids.context, message).await,
            None => match Turn::open(self.0.clone(), ids.context, message).await? {
                Opened::New(updates) => Ok(updates),
                Opened::Before(id) => self.repeat(&id).await,
            },
        }
    }

    async fn subscribe(&self, id: &str) -> Result<TaskUpdates, Refusal> {
        match self
            .0
            .open_task(id)
            .filter(|open| open.look(|task| !task.status.state.is_terminal()))
        {
            Some(open) => Ok(open.follow()),
            None => {
                let state = self.task(id).await?.status.state;
                Err(Refusal::new(
                    Code::UnsupportedOperation,
                    format!("the task is {state}"),
                ))
            }
        }
    }

    async fn task(&self, id: &str) -> Result<Task, Refusal> {
        match self.0.open_task(id) {
            Some(open) => Ok(open.look(Task::clone)),
            None => self
                .0
                .store
                .task(id.to_owned())
                .await?
                .ok_or_else(Refusal::unknown_task),
        }
    }

    async fn cancel(&self, id: &str) -> Result<Task, Refusal> {
        let open = self.0.open_task(id);
        if let Some(open) = &open {
            open.cancel().await;
        }
        match self.task(id).await? {
            task if open.is_some() && task.status.state == State::Canceled => Ok(task),
            Task { status, .. } => Err(Refusal::new(
                Code::TaskNotCancelable,
                format!("the task is already {}", status.state),
            )),
        }
    }

    async fn list(&self, query: &ListQuery) -> Result<TaskPage, Refusal> {
        let mut page = self.0.store.list(query.clone()).await?;
        for task in &mut page.tasks {
            let Some(open) = task.ids.task.as_deref().and_then(|id| self.0.open_task(id)) else {
                continue;
            };
            // Storage lacks the text since the last change of state, and a failure that it could not take.
            open.look(|now| {
                task.artifacts.clone_from(&now.artifacts);
                if now.status.state == State::Failed {
                    task.status = now.status.clone();
                }
            });
        }
        Ok(page)
    }
}
