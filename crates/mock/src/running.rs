//! Plays a turn against the clock. Nothing runs in the background: a task's state follows from
//! the time, so it goes on with no reader, and any number of subscribers can share it.

use std::future::ready;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use a2alab_http::player::Clock;
use a2alab_server::{TaskUpdate, TaskUpdates};
use a2alab_wire::a2a::types::{Item, Task};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, stream};
use tokio::sync::Notify;

use super::script::TurnScript;
use super::turn::{ScriptedTurn, TurnPosition};

type Events = BoxStream<'static, TaskUpdate>;

/// A scripted turn that has started.
#[derive(Debug)]
pub(super) struct RunningTurn {
    turn: ScriptedTurn,
    /// The scripts for the answers to this turn's question, and to later ones.
    pub later: Vec<Arc<TurnScript>>,
    clock: Clock,
    canceled_after: OnceLock<Duration>,
    /// The turn that the answer to this turn's question has started.
    next: OnceLock<Arc<Self>>,
    /// Wakes the readers when the task is canceled or answered.
    changed: Notify,
}

impl RunningTurn {
    pub fn new(turn: ScriptedTurn, later: Vec<Arc<TurnScript>>) -> Arc<Self> {
        Arc::new(Self {
            turn,
            later,
            clock: Clock::start(),
            canceled_after: OnceLock::new(),
            next: OnceLock::new(),
            changed: Notify::new(),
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
        self.changed.notify_waiters();
    }

    /// Hands the waiting task over to `next`. Returns false if another answer came first.
    pub fn continue_with(&self, next: Arc<Self>) -> bool {
        let is_first = self.next.set(next).is_ok();
        self.changed.notify_waiters();
        is_first
    }

    /// Returns every event of the turn, each at its time.
    pub fn updates(self: Arc<Self>) -> TaskUpdates {
        let events = self.clone().events_from(TurnPosition::default());
        self.task_updates(events)
    }

    /// Returns the task as it stands, and then the events that are still to come. For a task that
    /// waits, those are the events of its next turn (A2A 1.0 §3.1.6).
    pub fn subscription(self: Arc<Self>) -> TaskUpdates {
        let (task, position) = self.now();
        let is_waiting = task.status.state.is_interrupted() && self.turn.due(position).is_none();
        let rest = if is_waiting {
            let later = stream::once(self.clone().events_after_waiting());
            later.flatten().boxed()
        } else {
            self.clone().events_from(position)
        };
        let snapshot = stream::iter([TaskUpdate::Item(Item::Task(task))]);
        self.task_updates(snapshot.chain(rest).boxed())
    }

    fn task_updates(&self, stream: Events) -> TaskUpdates {
        TaskUpdates {
            ids: self.turn.opening.ids.clone(),
            stream,
            faults: self.turn.script.transport_faults.clone(),
        }
    }

    fn events_from(self: Arc<Self>, position: TurnPosition) -> Events {
        let events = stream::unfold(Some((self, position)), |state| async move {
            let (running, mut position) = state?;
            let due = running.turn.due(position)?;
            if let Some(elapsed) = running.wait_for(due).await {
                return Some((running.canceled_update(elapsed), None));
            }
            let update = running.turn.next(&mut position)?;
            Some((update, Some((running, position))))
        });
        events.boxed()
    }

    /// Waits until the task is answered or canceled, and returns the events that follow.
    async fn events_after_waiting(self: Arc<Self>) -> Events {
        loop {
            let changed = self.changed.notified();
            if let Some(next) = self.next.get() {
                // A stream has only one Task, and the subscriber has had it.
                let is_update = |update: &TaskUpdate| !matches!(update.item(), Some(Item::Task(_)));
                let events = next.clone().events_from(TurnPosition::default());
                return events
                    .filter(move |update| ready(is_update(update)))
                    .boxed();
            }
            if let Some(elapsed) = self.canceled_after.get() {
                return stream::iter([self.canceled_update(*elapsed)]).boxed();
            }
            changed.await;
        }
    }

    fn canceled_update(&self, elapsed: Duration) -> TaskUpdate {
        TaskUpdate::Item(Item::Status(self.turn.canceled(elapsed)))
    }

    /// Waits until `due`. If the task is canceled before that, returns the time when it was.
    async fn wait_for(&self, due: Duration) -> Option<Duration> {
        let cancellation = self.changed.notified();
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
