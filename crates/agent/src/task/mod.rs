//! Runs one task: asks the model, runs its tool calls, and repeats until the model answers.
//!
//! Only its [`TaskRunner`] changes a task. It writes each state change to SQLite before it sends
//! it to clients.

mod calls;
mod peer_tasks;
mod start;

use std::sync::Arc;
use std::time::Duration;

use a2alab_wire::a2a::types::{Message, Status, Task};
use a2alab_wire::state::State;
use jiff::Timestamp;
pub(crate) use start::{StartedTask, recover_all, start};
use tokio::sync::{Notify, mpsc, watch};

use crate::dialogue::{Dialogue, ModelRound};
use crate::handle::DecisionRequest;
use crate::model::ModelError;
use crate::state::AgentState;
use crate::store::{StoreError, TaskRow};
use crate::task_log::TaskLog;
use crate::text::fresh_id;

const STORE_RETRY_INTERVAL: Duration = Duration::from_secs(2);
const INTERRUPTED_TASK: &str =
    "the agent stopped while the task was running; send the message again";

/// Owns one open task, and takes it to its end.
struct TaskRunner {
    agent: Arc<AgentState>,
    id: String,
    context: String,
    dialogue: Dialogue,
    log: watch::Sender<TaskLog>,
    decision_requests: mpsc::Receiver<DecisionRequest>,
    cancellation: Arc<Notify>,
    /// Says when the agent stops. The agent then waits until every runner has dropped this.
    stopping: watch::Receiver<bool>,
    /// Has a receiver for each call to a peer that is not yet over.
    peer_calls: watch::Sender<()>,
}

/// Why a task failed. The message becomes the task's status message.
#[derive(Debug, thiserror::Error)]
enum TaskError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("the model still called tools after {0} rounds (limits.rounds)")]
    TooManyRounds(usize),
}

impl TaskRunner {
    async fn run(mut self) {
        let cancellation = self.cancellation.clone();
        let mut stopping = self.stopping.clone();
        // Dropping `run_rounds` closes the model's connection and cancels the calls to peers.
        let final_status = tokio::select! {
            biased;
            () = cancellation.notified() => new_status(State::Canceled, None),
            () = until_set(&mut stopping) => {
                // A task that waits for a decision goes on waiting after the next start.
                if self.is_waiting() {
                    return self.peer_calls.closed().await;
                }
                failed_status(INTERRUPTED_TASK)
            }
            result = self.run_rounds() => match result {
                Ok(()) => new_status(State::Completed, None),
                Err(error) => failed_status(&error.to_string()),
            },
        };
        // A peer's question outlives a completed task, since the next one may answer it.
        if final_status.state == State::Completed {
            self.finish(final_status).await;
            return self.peer_calls.closed().await;
        }
        let agent = self.agent.clone();
        let id = self.id.clone();
        let peer_calls = self.peer_calls.clone();
        tokio::join!(
            self.finish(final_status),
            peer_tasks::cancel_left_open(&agent, &id, &peer_calls)
        );
    }

    /// Alternates between tool calls and the model, until the model replies with no call.
    async fn run_rounds(&mut self) -> Result<(), TaskError> {
        let limits = self.agent.config.limits;
        let store = &self.agent.store;
        let earlier = store
            .completed_dialogues(self.context.clone(), limits.remembered_tasks())
            .await?;
        loop {
            // A recovered task has calls before its first round here.
            self.run_calls().await?;
            let round = self.ask_model(&earlier).await?;
            let is_answer = round.calls.is_empty();
            self.dialogue.rounds.push(round);
            if is_answer {
                return Ok(());
            }
            if self.dialogue.rounds.len() >= limits.rounds() {
                return Err(TaskError::TooManyRounds(limits.rounds()));
            }
            self.validate_calls();
        }
    }

    /// Asks the model for its next reply, and streams the text into the task's answer.
    async fn ask_model(&mut self, earlier: &[Dialogue]) -> Result<ModelRound, ModelError> {
        let Self {
            agent,
            dialogue,
            log,
            decision_requests,
            ..
        } = self;
        // A blank line goes before this round's first text, if an earlier round had text.
        let has_text = !log.borrow().answer().is_empty();
        let mut separator = if has_text { "\n\n" } else { "" };
        let tools = agent.tools.offered();
        let reply = agent.model.ask(earlier, dialogue, &tools, |text| {
            let text = [std::mem::take(&mut separator), text].concat();
            log.send_modify(|log| log.add_text(&text));
        });
        tokio::pin!(reply);
        loop {
            tokio::select! {
                round = &mut reply => return round,
                // No call waits now, so a request is dropped, which tells its sender so.
                Some(_) = decision_requests.recv() => {}
            }
        }
    }

    /// Builds the database row that the task would have with this status.
    fn row_with(&self, status: &Status) -> TaskRow {
        let task = Task {
            status: status.clone(),
            ..self.log.borrow().task.clone()
        };
        TaskRow::new(&task, &self.dialogue)
    }

    /// Writes a new status to the database, and only then sends it to clients.
    async fn change_status(&mut self, status: Status) -> Result<(), StoreError> {
        self.agent.store.save(self.row_with(&status)).await?;
        self.log.send_modify(|log| {
            if status.state == State::Completed {
                log.close_answer();
            }
            log.set_status(status);
        });
        Ok(())
    }

    /// Ends the task. If its final status cannot be stored, the task fails instead.
    async fn finish(&mut self, final_status: Status) {
        self.decision_requests.close();
        while self.decision_requests.try_recv().is_ok() {}

        // Of the final statuses, only a failure has a message.
        let failure_cause = final_status.message.as_ref().map(Message::text);
        match self.change_status(final_status).await {
            Ok(()) => {
                if let Some(cause) = failure_cause {
                    self.note_failure(&cause);
                }
            }
            Err(error) => {
                let cause = failure_cause.unwrap_or_else(|| error.to_string());
                self.fail_and_retry_storing(&cause).await;
            }
        }
        self.agent.open_tasks.remove(&self.id);
    }

    /// Sends clients a failure that is not yet stored, and retries until the database takes it.
    async fn fail_and_retry_storing(&self, cause: &str) {
        let status = failed_status(cause);
        self.log.send_modify(|log| log.set_status(status.clone()));
        let row = self.row_with(&status);
        self.note_failure(cause);
        let mut stopping = self.stopping.clone();
        loop {
            let pause = tokio::time::timeout(STORE_RETRY_INTERVAL, until_set(&mut stopping));
            let is_last_try = pause.await.is_ok();
            if self.agent.store.save(row.clone()).await.is_ok() || is_last_try {
                return;
            }
        }
    }

    fn note_failure(&self, cause: &str) {
        let note = format!("the task {} failed: {cause}", self.id);
        self.agent.notes.add(note);
    }
}

async fn until_set(flag: &mut watch::Receiver<bool>) {
    _ = flag.wait_for(|is_set| *is_set).await;
}

/// Makes a status that is stamped with the current time.
fn new_status(state: State, message: Option<Message>) -> Status {
    Status {
        state,
        message,
        timestamp: Some(format!("{:.3}", Timestamp::now())),
    }
}

fn failed_status(cause: &str) -> Status {
    let message = Message::of_text(fresh_id(), false, cause);
    new_status(State::Failed, Some(message))
}
