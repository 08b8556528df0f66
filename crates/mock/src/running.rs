//! A turn against the clock. Nothing runs in the background: a task's state follows from the time.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use a2alab_http::player::Fault;
use a2alab_http::serve::EVENT_STREAM;
use a2alab_server::{TaskUpdate, TaskUpdates};
use a2alab_wire::a2a::types::{Item, Task};
use futures_util::{StreamExt, stream};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use super::performance::{Position, Turn};
use super::script::Script;

#[derive(Debug)]
pub(super) struct Running {
    turn: Turn,
    /// The scripts for the answers to this turn's question, and to later ones.
    pub later: Vec<Arc<Script>>,
    started: Instant,
    canceled_after: OnceLock<Duration>,
    cancellation: Notify,
}

impl Running {
    pub fn new(turn: Turn, later: Vec<Arc<Script>>) -> Arc<Self> {
        Arc::new(Self {
            turn,
            later,
            started: Instant::now(),
            canceled_after: OnceLock::new(),
            cancellation: Notify::new(),
        })
    }

    pub fn task(&self) -> Task {
        self.now().0
    }

    fn now(&self) -> (Task, Position) {
        let canceled_after = self.canceled_after.get().copied();
        let (mut task, position) = self
            .turn
            .task_after(canceled_after.unwrap_or_else(|| self.started.elapsed()));
        if let Some(elapsed) = canceled_after {
            task.status = self.turn.canceled(elapsed);
        }
        (task, position)
    }

    pub fn cancel(&self) {
        self.canceled_after.get_or_init(|| self.started.elapsed());
        self.cancellation.notify_waiters();
    }

    pub fn updates(self: Arc<Self>) -> TaskUpdates {
        self.updates_from(None, Position::default())
    }

    /// The task as it stands, and then the rest.
    pub fn subscription(self: Arc<Self>) -> TaskUpdates {
        let (task, position) = self.now();
        self.updates_from(Some(task), position)
    }

    fn updates_from(self: Arc<Self>, snapshot: Option<Task>, position: Position) -> TaskUpdates {
        let ids = self.turn.opening.ids.clone();
        let media_type = Some(self.turn.script.media_type).filter(|name| *name != EVENT_STREAM);
        let rest = stream::unfold(Some((self, position)), |state| async move {
            let (running, mut position) = state?;
            let due = running.turn.due(position)?;
            match running.wait_for(due).await {
                Some(elapsed) => Some((
                    TaskUpdate::Item(Item::Status(running.turn.canceled(elapsed))),
                    None,
                )),
                None => Some((running.turn.next(&mut position)?, Some((running, position)))),
            }
        });
        let snapshot = stream::iter(snapshot.map(|task| TaskUpdate::Item(Item::Task(task))));
        TaskUpdates {
            ids,
            stream: snapshot.chain(rest).boxed(),
            faults: Vec::from_iter(media_type.map(Fault::ContentType)),
        }
    }

    /// Returns when the task was canceled, if that was before `due`.
    async fn wait_for(&self, due: Duration) -> Option<Duration> {
        let cancellation = self.cancellation.notified();
        if self.canceled_after.get().is_none() && self.started.elapsed() < due {
            tokio::select! {
                biased;
                // Counting from the start keeps the timer's lateness from adding up.
                () = sleep_until(self.started.checked_add(due)?) => {}
                () = cancellation => {}
            }
        }
        self.canceled_after
            .get()
            .copied()
            .filter(|elapsed| *elapsed < due)
    }
}
