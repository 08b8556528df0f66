//! How others reach an open task.

use std::sync::Arc;

use a2alab_server::TaskUpdates;
use a2alab_wire::a2a::types::{Message, Task};
use tokio::sync::{Notify, mpsc, oneshot, watch};

use crate::decision::Decision;
use crate::feed;
use crate::feed::Feed;

#[derive(Clone)]
pub(crate) struct Handle {
    pub(super) feed: watch::Receiver<Feed>,
    pub(super) mailbox: mpsc::Sender<Letter>,
    pub(super) cancellation: Arc<Notify>,
}

/// Decisions for a task. It takes them one at a time, so two on one call cannot both count.
pub(super) struct Letter {
    pub decisions: Vec<Decision>,
    /// The follow-up that brought them.
    pub message: Option<Message>,
    pub receipt: oneshot::Sender<Taken>,
}

pub(crate) struct Taken {
    /// How many of the calls were still waiting.
    pub decided: usize,
    pub is_stored: bool,
    /// From just before the decisions.
    pub updates: TaskUpdates,
}

impl Handle {
    pub fn look<T>(&self, read: impl FnOnce(&Task) -> T) -> T {
        read(&self.feed.borrow().task)
    }

    pub fn follow(&self) -> TaskUpdates {
        feed::follow(self.feed.clone())
    }

    /// `None` if the task had no use for them.
    pub async fn decide(
        &self,
        decisions: Vec<Decision>,
        message: Option<Message>,
    ) -> Option<Taken> {
        let (receipt, taken) = oneshot::channel();
        self.mailbox
            .send(Letter {
                decisions,
                message,
                receipt,
            })
            .await
            .ok()?;
        taken.await.ok()
    }

    /// Returns once the task has ended, in whatever way.
    pub async fn cancel(&self) {
        self.cancellation.notify_one();
        _ = self
            .feed
            .clone()
            .wait_for(|feed| feed.task.status.state.is_terminal())
            .await;
    }
}
