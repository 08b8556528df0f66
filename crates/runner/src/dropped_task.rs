//! Asks an agent what became of a task whose stream was dropped.

use std::time::Duration;

use a2alab_capture::{End, TaskAfterwards};
use a2alab_client::api::{Agent, ErrorKind, State};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

/// How long a task that is still running is given to finish.
const WAIT: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(400);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);

/// The end of an exchange, held back until it can say what became of the task.
pub(crate) struct HeldEnd {
    end: End,
    inquiry: JoinHandle<Option<TaskAfterwards>>,
}

impl HeldEnd {
    pub fn new(end: End, agent: Agent, task_id: String) -> Self {
        let inquiry = tokio::spawn(async move { ask(&agent, &task_id).await });
        Self { end, inquiry }
    }

    /// Waits for the agent's reply. Nothing is lost if this future is dropped.
    pub async fn completed(&mut self) -> End {
        let task_afterwards = (&mut self.inquiry).await.ok().flatten();
        End {
            task_afterwards,
            ..self.end.clone()
        }
    }

    /// Stops asking, so that [`Self::completed`] returns at once.
    pub fn give_up(&self) {
        self.inquiry.abort();
    }
}

/// Returns `None` if the agent's reply says nothing of the task or of the agent's health.
async fn ask(agent: &Agent, task_id: &str) -> Option<TaskAfterwards> {
    let deadline = Instant::now() + WAIT;
    loop {
        let state = match timeout(REQUEST_TIMEOUT, agent.task(task_id)).await.ok()? {
            Ok(task) => task.state,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Some(TaskAfterwards::NotFound);
            }
            Err(error) if error.kind() == ErrorKind::Unreachable => {
                return Some(TaskAfterwards::Unreachable);
            }
            Err(_) => return None,
        };
        if !matches!(state, State::Submitted | State::Working) || Instant::now() >= deadline {
            return Some(TaskAfterwards::State(state.to_string()));
        }
        sleep(PAUSE).await;
    }
}
