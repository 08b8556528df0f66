//! Starts a task's runner, for a new message or for a task that the last run left open.

use std::sync::Arc;

use a2alab_server::{Code, Refusal, TaskUpdates};
use a2alab_wire::a2a::types::{Ids, Message, Task};
use a2alab_wire::state::State;
use futures_util::future;
use tokio::sync::{Notify, mpsc, watch};

use super::{INTERRUPTED_TASK, TaskRunner, failed_status, new_status, peer_tasks};
use crate::dialogue::{CallStage, Dialogue};
use crate::handle::TaskHandle;
use crate::state::AgentState;
use crate::store::{StoreError, TaskRow};
use crate::task_log::{self, TaskLog};
use crate::text::fresh_id;

const MAX_QUEUED_DECISION_REQUESTS: usize = 8;
const INTERRUPTED_CALL: &str =
    "the agent stopped while the tool was running, so its outcome is not known";

/// The result of starting a task for a message.
pub(crate) enum StartedTask {
    /// The task is stored and running, and these are its updates.
    New(TaskUpdates),
    /// No task was started, because this one already has a message with the same id.
    Duplicate { task_id: String },
}

/// Starts a task for a message, in a new context unless one is given.
pub(crate) async fn start(
    agent: Arc<AgentState>,
    context: Option<String>,
    message: Message,
) -> Result<StartedTask, Refusal> {
    let dialogue = Dialogue::new(&message);
    let task = Task {
        ids: Ids {
            task: Some(fresh_id()),
            context: Some(context.unwrap_or_else(fresh_id)),
        },
        status: new_status(State::Working, None),
        history: vec![message],
        ..Task::default()
    };
    // This is spawned, so that a caller who hangs up cannot leave a stored task that nothing runs.
    match tokio::spawn(store_and_run(agent, task, dialogue)).await {
        Ok(started) => Ok(started?),
        Err(_) => Err(Refusal::new(Code::Internal, "the agent is stopping")),
    }
}

async fn store_and_run(
    agent: Arc<AgentState>,
    task: Task,
    dialogue: Dialogue,
) -> Result<StartedTask, StoreError> {
    let row = TaskRow::new(&task, &dialogue);
    let runner = TaskRunner::register(agent.clone(), task, dialogue);
    match agent.store.create(row).await {
        Ok(None) => {
            let updates = task_log::follow(runner.log.subscribe());
            tokio::spawn(runner.run());
            Ok(StartedTask::New(updates))
        }
        Ok(Some(task_id)) => {
            agent.open_tasks.remove(&runner.id);
            Ok(StartedTask::Duplicate { task_id })
        }
        Err(error) => {
            agent.open_tasks.remove(&runner.id);
            agent.notes.add(format!("a message was refused: {error}"));
            Err(error)
        }
    }
}

/// Recovers the tasks that the last run left open.
///
/// A task that waited for a decision goes on waiting. One that was running is marked as failed,
/// and its tasks at peers are canceled.
pub(crate) async fn recover_all(agent: &Arc<AgentState>) -> Result<(), StoreError> {
    let mut failure_writes = Vec::new();
    for (mut task, mut dialogue) in agent.store.unfinished().await? {
        if task.status.state != State::InputRequired {
            task.status = failed_status(INTERRUPTED_TASK);
            failure_writes.push(agent.store.save(TaskRow::new(&task, &dialogue)));
            continue;
        }
        for call in dialogue.latest_calls_mut() {
            if call.stage == CallStage::Running {
                call.stage = CallStage::failed(INTERRUPTED_CALL);
            }
        }
        tokio::spawn(TaskRunner::register(agent.clone(), task, dialogue).run());
    }
    let count = future::try_join_all(failure_writes).await?.len();
    if count > 0 {
        agent.notes.add(format!(
            "tasks that were running when the agent stopped, and have now failed: {count}"
        ));
    }
    peer_tasks::cancel_abandoned(agent).await
}

impl TaskRunner {
    /// Makes the runner of a task, and adds its handle to the agent's open tasks.
    fn register(agent: Arc<AgentState>, task: Task, dialogue: Dialogue) -> Self {
        let id = task.ids.task.clone().unwrap_or_default();
        let context = task.ids.context.clone().unwrap_or_default();
        let log = watch::Sender::new(TaskLog::new(task));
        let cancellation = Arc::new(Notify::new());
        let (sender, decision_requests) = mpsc::channel(MAX_QUEUED_DECISION_REQUESTS);
        let handle = TaskHandle {
            log: log.subscribe(),
            decision_requests: sender,
            cancellation: cancellation.clone(),
        };
        agent.open_tasks.insert(id.clone(), handle);
        Self {
            stopping: agent.stopping.subscribe(),
            peer_calls: watch::Sender::new(()),
            agent,
            id,
            context,
            dialogue,
            log,
            decision_requests,
            cancellation,
        }
    }
}
