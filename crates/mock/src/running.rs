//! Plays a turn against the clock. Nothing runs in the background: a task's state follows from
//! the time, so it goes on with no reader, and any number of subscribers can share it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use a2alab_http::player::Clock;
use a2alab_server::{TaskUpdate, TaskUpdates};
use a2alab_wire::a2a::types::{Item, Task};
use futures_util::{StreamExt, stream};
use tokio::sync::Notify;

use super::script::TurnScript;
use super::turn::{ScriptedTurn, TurnPosition};

/// A scripted turn that has started.
#[derive(Debug)]
pub(super) struct RunningTurn {
    turn: ScriptedTurn,
    /// The scripts for the answers to this turn's question, and to later ones.
    pub later: Vec<Arc<TurnScript>>,
    clock: Clock,
    canceled_after: OnceLock<Duration>,
    cancellation: Notify,
}

impl RunningTurn {
    pub fn new(turn: ScriptedTurn, later: Vec<Arc<TurnScript>>) -> Arc<Self> {
        Arc::new(Self {
            turn,
            later,
            clock: Clock::start(),
            canceled_after: OnceLock::new(),
            cancellation: Notify::new(),
        })
    }

    /// Returns the task as it stands now.
    pub fn task(&self) -> Task {
        self.now().0
    }

    fn now(&self) -> (Task, TurnPosition) {
        let canceled_after = self.canceled_after.get().copied();
        let (mut task, position) = self
            .turn
            .task_after(canceled_after.unwrap_or_else(|| self.clock.elapsed()));
        if let Some(elapsed) = canceled_after {
            task.status = self.turn.canceled(elapsed);
        }
        (task, position)
    }

    pub fn cancel(&self) {
        self.canceled_after.get_or_init(|| self.clock.elapsed());
        self.cancellation.notify_waiters();
    }

    /// Returns every event of the turn, each at its time.
    pub fn updates(self: Arc<Self>) -> TaskUpdates {
        self.updates_from(None, TurnPosition::default())
    }

    /// Returns the task as it stands, and then the events that are still to come.
    pub fn subscription(self: Arc<Self>) -> TaskUpdates {
        let (task, position) = self.now();
        self.updates_from(Some(task), position)
    }

    fn updates_from(
        self: Arc<Self>,
        snapshot: Option<Task>,
        position: TurnPosition,
    ) -> TaskUpdates {
        let ids = self.turn.opening.ids.clone();
        let faults = self.turn.script.transport_faults.clone();
        let rest = stream::unfold(Some((self, position)), |state| async move {
            let (running, mut position) = state?;
            let due = running.turn.due(position)?;
            if let Some(elapsed) = running.wait_for(due).await {
                let canceled = Item::Status(running.turn.canceled(elapsed));
                return Some((TaskUpdate::Item(canceled), None));
            }
            let update = running.turn.next(&mut position)?;
            Some((update, Some((running, position))))
        });
        let snapshot = stream::iter(snapshot.map(|task| TaskUpdate::Item(Item::Task(task))));
        TaskUpdates {
            ids,
            stream: snapshot.chain(rest).boxed(),
            faults,
        }
    }

    /// Waits until `due`. If the task is canceled before that, returns the time when it was.
    async fn wait_for(&self, due: Duration) -> Option<Duration> {
        let cancellation = self.cancellation.notified();
        if self.canceled_after.get().is_none() && !self.clock.has_reached(due) {
            tokio::select! {
                biased;
                () = self.clock.sleep_until(due) => {}
                () = cancellation => {}
            }
        }
        self.canceled_after
            .get()
            .copied()
            .filter(|elapsed| *elapsed < due)
    }
}
