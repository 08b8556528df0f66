//! Decides when a turn is over. Every command goes by this.

use std::time::Duration;

use a2alab_wire::decoder::Event;
use a2alab_wire::event::{Delta, Kind, Signal};
use a2alab_wire::state::State;

use crate::options::Limits;

/// What a request does to a task that is waiting for input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TurnStart {
    /// It starts a task, or looks one up.
    #[default]
    Fresh,
    /// It streams that input, so the response opens with the task still waiting for it.
    Continues,
    /// It subscribes, so the response may stay open while the task waits.
    Subscribes,
}

/// What ended a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnEnd {
    /// The task is over, or waits for the user.
    State(State),
    /// A model gave its stop reason.
    Stop,
    /// A bare Message came, which is a whole reply. A faulty agent may send more.
    Message,
    /// An error came in place of an event.
    Error,
}

/// Whether a turn is over, and since when.
#[derive(Debug, Default)]
pub struct TurnProgress {
    start: TurnStart,
    pub end: Option<TurnEnd>,
    /// When the response had nothing more to say, if the sender should then close it.
    pub should_close_since: Option<Duration>,
}

impl TurnProgress {
    pub(super) fn begin_response(&mut self, start: TurnStart) {
        self.start = start;
        self.should_close_since = None;
        if self.end == Some(TurnEnd::Error) {
            self.end = None;
        }
    }

    /// Whether the sender has given its whole reply.
    pub fn is_answered(&self) -> bool {
        self.end.is_some_and(|end| end != TurnEnd::Error)
    }

    /// Whether a response that ended at `end` was open for longer than it may be after its turn.
    pub fn lingered_until(&self, end: Option<Duration>) -> bool {
        match (self.should_close_since, end) {
            (Some(since), Some(end)) => end.saturating_sub(since) > Limits::CLOSE_GRACE,
            _ => false,
        }
    }

    /// Whether an event only shows the task as it was left before this turn.
    pub fn is_stale(&self, event: &Event<'_>) -> bool {
        self.start == TurnStart::Continues
            && opens_with_a_task(event)
            && !event.state().is_some_and(State::is_terminal)
    }

    #[inline]
    pub(super) fn observe(&mut self, event: &Event<'_>, is_own_task: bool, expects_an_end: bool) {
        let is_provisional = matches!(self.end, Some(TurnEnd::Message | TurnEnd::Error));
        if is_provisional && event.kind.is_reply() {
            self.reopen();
        }
        match event.kind {
            Kind::Error if self.end.is_none() => self.close(TurnEnd::Error, event),
            Kind::Message if !expects_an_end => self.close(TurnEnd::Message, event),
            _ => {}
        }
        for delta in event.deltas {
            match delta {
                Delta::Status(status) if is_own_task => self.observe_state(status.state, event),
                Delta::Finish(_) => {
                    // Some servers put a stop reason on every chunk, so the latest counts.
                    self.reopen();
                    self.close(TurnEnd::Stop, event);
                }
                Delta::Signal(Signal::MoreMayFollow) => self.should_close_since = None,
                _ => {}
            }
        }
    }

    fn observe_state(&mut self, state: State, event: &Event<'_>) {
        // A stream that asks for an approval goes on once the call is decided.
        if !state.ends_turn() || self.is_stale(event) || event.approval().is_some() {
            return self.reopen();
        }
        let was_waiting =
            self.start == TurnStart::Subscribes && opens_with_a_task(event) && !state.is_terminal();
        // The agent may go on by itself once it has the credential that it asked for.
        if state == State::AuthRequired || was_waiting {
            self.end = Some(TurnEnd::State(state));
            self.should_close_since = None;
        } else {
            self.close(TurnEnd::State(state), event);
        }
    }

    fn close(&mut self, end: TurnEnd, event: &Event<'_>) {
        self.end = Some(end);
        self.should_close_since = self.should_close_since.or(event.at);
    }

    fn reopen(&mut self) {
        self.end = None;
        self.should_close_since = None;
    }
}

fn opens_with_a_task(event: &Event<'_>) -> bool {
    event.number == 1 && event.kind == Kind::Task
}
