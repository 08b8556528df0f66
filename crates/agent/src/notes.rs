//! Messages for the person who runs the agent.

use tokio::sync::mpsc;

/// A queue of lines for the agent's standard error.
#[derive(Clone)]
pub(crate) struct OperatorNotes(mpsc::Sender<String>);

impl OperatorNotes {
    pub fn new(queue: mpsc::Sender<String>) -> Self {
        Self(queue)
    }

    /// Queues a line. It is dropped if the queue is full, so that a slow terminal delays no task.
    pub fn add(&self, line: String) {
        _ = self.0.try_send(line);
    }
}
