//! Lets request handlers find an open task, read it, send it decisions, and cancel it.

use std::collections::HashMap;
use std::sync::Arc;

use a2alab_server::TaskUpdates;
use a2alab_wire::a2a::types::{Message, Task};
use a2alab_wire::event::Approval;
use a2alab_wire::state::State;
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc, oneshot, watch};

use crate::decision::CallDecision;
use crate::task_log::{self, TaskLog};

/// The handles of all tasks whose end is not yet stored, by task id.
#[derive(Default)]
pub(crate) struct OpenTasks(Mutex<HashMap<String, TaskHandle>>);

/// The channels to the runner of one open task.
#[derive(Clone)]
pub(crate) struct TaskHandle {
    pub log: watch::Receiver<TaskLog>,
    pub decision_requests: mpsc::Sender<DecisionRequest>,
    pub cancellation: Arc<Notify>,
}

/// A task with tool calls that wait for a decision.
pub(crate) struct WaitingTask {
    pub handle: TaskHandle,
    pub calls: Vec<Approval>,
}

/// Asks a task to apply decisions.
///
/// A task handles one request at a time, so two decisions on the same call cannot both count.
pub(crate) struct DecisionRequest {
    pub decisions: Vec<CallDecision>,
    /// The follow-up message that held the decisions, unless they came by a control route.
    pub message: Option<Message>,
    pub receipt: oneshot::Sender<DecisionReceipt>,
}

/// A task's answer to a [`DecisionRequest`].
pub(crate) struct DecisionReceipt {
    /// How many of the decisions were on calls that still waited.
    pub decided: usize,
    /// Whether the decisions were written to the database. If not, the task fails.
    pub is_stored: bool,
    /// The task's updates, starting just before the decisions.
    pub updates: TaskUpdates,
}

impl OpenTasks {
    pub fn get(&self, id: &str) -> Option<TaskHandle> {
        self.0.lock().get(id).cloned()
    }

    pub fn insert(&self, id: String, handle: TaskHandle) {
        self.0.lock().insert(id, handle);
    }

    pub fn remove(&self, id: &str) {
        self.0.lock().remove(id);
    }

    /// Lists the tasks that wait for a decision, the one that has waited longest first.
    pub fn waiting(&self) -> Vec<WaitingTask> {
        let handles: Vec<_> = self.0.lock().values().cloned().collect();
        let mut waiting = Vec::new();
        for handle in handles {
            let calls = handle.with_task(|task| task.status.approvals());
            if !calls.is_empty() {
                waiting.push(WaitingTask { handle, calls });
            }
        }
        waiting.sort_by_cached_key(|WaitingTask { handle, .. }| {
            handle.with_task(|task| task.status.timestamp.clone())
        });
        waiting
    }
}

impl TaskHandle {
    /// Calls `read` on the task as it stands. The task cannot change until `read` returns.
    pub fn with_task<T>(&self, read: impl FnOnce(&Task) -> T) -> T {
        read(&self.log.borrow().task)
    }

    pub fn state(&self) -> State {
        self.with_task(|task| task.status.state)
    }

    /// Streams the task and its updates to the end of the turn.
    pub fn follow(&self) -> TaskUpdates {
        task_log::follow(self.log.clone())
    }

    /// Sends decisions to the task. Returns `None` if it ignored them.
    pub async fn decide(
        &self,
        decisions: Vec<CallDecision>,
        message: Option<Message>,
    ) -> Option<DecisionReceipt> {
        let (sender, receiver) = oneshot::channel();
        let request = DecisionRequest {
            decisions,
            message,
            receipt: sender,
        };
        self.decision_requests.send(request).await.ok()?;
        receiver.await.ok()
    }

    /// Asks the task to stop, and waits until it has ended, whether canceled or not.
    pub async fn cancel(&self) {
        self.cancellation.notify_one();
        let has_ended = |log: &TaskLog| log.task.status.state.is_terminal();
        _ = self.log.clone().wait_for(has_ended).await;
    }
}
