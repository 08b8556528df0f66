//! Tells apart the turns of a file that holds several responses with no heads between them.
//!
//! A faulty stream also goes on after its end, or changes its task. So a new turn needs a sign that
//! only a new request gives: the earlier turn is over, and the ids or the kind of event show it.

use std::collections::HashMap;

use crate::decoder::{Decoder, Event};
use crate::event::{Delta, Kind, Signal};
use crate::frames::LARGEST_MAX_EVENT_SIZE;
use crate::protocols::ProtocolId;
use crate::state::State;

/// What the splitting needs to know of an event.
pub(super) struct EventSummary {
    /// The line of the body on which its data starts, from 1.
    pub line: u32,
    /// The file shows a request between this event and the one before.
    pub follows_request: bool,
    kind: Kind,
    state: Option<State>,
    task: Option<String>,
    context: Option<String>,
    rpc_id: Option<String>,
    is_a2a: bool,
    /// It ends the reply of a model or a tool server.
    is_finish: bool,
    /// Its protocol says that it begins another reply.
    is_new_reply: bool,
}

/// What a file is likely to hold, which settles the cases that its events leave open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// The bytes of one response.
    Response,
    /// Responses, one after another.
    Session,
    /// What a program printed, perhaps of several requests at once.
    Printed,
}

/// A turn as far as it has been read.
#[derive(Default)]
struct Turn<'a> {
    task: Option<&'a str>,
    context: Option<&'a str>,
    rpc_id: Option<&'a str>,
    /// The event that ended it.
    end: Option<&'a EventSummary>,
    length: usize,
}

/// Sums up each event of a body.
pub(super) fn summarize<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> Vec<EventSummary> {
    let mut events = Vec::new();
    let mut decoder = Decoder::new(LARGEST_MAX_EVENT_SIZE, None, None);
    for chunk in chunks {
        decoder.feed(chunk, None, &mut |event, _| {
            events.push(EventSummary::of(event));
        });
    }
    decoder.finish(&mut |event, _| events.push(EventSummary::of(event)));
    events
}

/// Whether a body holds a whole reply.
pub(super) fn is_over(body: &[u8]) -> bool {
    let mut turn = Turn::default();
    let events = summarize([body]);
    for event in &events {
        turn.add(event, None);
    }
    turn.end.is_some() || events.iter().any(|event| event.is_finish)
}

/// Returns the protocol of a body's events, if that is one that a page reads.
pub(super) fn front_end_protocol_of(body: &[u8]) -> Option<ProtocolId> {
    const START_LENGTH: usize = 256 * 1024;
    let mut decoder = Decoder::new(LARGEST_MAX_EVENT_SIZE, None, None);
    decoder.feed(&body[..body.len().min(START_LENGTH)], None, &mut |_, _| {});
    let detected = decoder.detected();
    detected.other().filter(|_| detected.is_for_a_front_end())
}

/// Returns the turn of each event, from 0.
pub(super) fn assign(events: &[EventSummary], origin: Origin) -> Vec<usize> {
    let mut turns = vec![Turn::default()];
    let mut latest_of_task: HashMap<&str, usize> = HashMap::new();
    let mut current = 0;
    let mut assigned = Vec::with_capacity(events.len());
    for (index, event) in events.iter().enumerate() {
        let next = events.get(index + 1);
        let task = event.task.as_deref();
        if let Some(turn) = task.and_then(|task| latest_of_task.get(task)) {
            current = *turn;
        }
        if turns[current].is_followed_by_another(event, next, origin) {
            current = turns.len();
            turns.push(Turn::default());
        }
        turns[current].add(event, next);
        if let Some(task) = task {
            latest_of_task.insert(task, current);
        }
        assigned.push(current);
    }
    assigned
}

impl EventSummary {
    fn of(event: &Event<'_>) -> Self {
        let rpc_id = event.a2a.and_then(|a2a| a2a.envelope?.id);
        Self {
            line: event.line,
            follows_request: false,
            kind: event.kind,
            // A stream that asks for an approval goes on once the call is decided.
            state: event.state().filter(|_| event.approval().is_none()),
            task: event.task_id.map(str::to_owned),
            context: event.context_id.map(str::to_owned),
            rpc_id: rpc_id.map(|id| id.raw().to_owned()),
            is_a2a: event.a2a.is_some(),
            is_finish: event
                .deltas
                .iter()
                .any(|delta| matches!(delta, Delta::Finish(_))),
            is_new_reply: event.signals(Signal::NewReply),
        }
    }

    /// Whether `next` is an update of the same task.
    fn is_continued_by(&self, next: Option<&Self>) -> bool {
        next.is_some_and(|next| {
            matches!(next.kind, Kind::Status | Kind::Artifact) && next.task == self.task
        })
    }
}

impl<'a> Turn<'a> {
    fn add(&mut self, event: &'a EventSummary, next: Option<&EventSummary>) {
        self.length += 1;
        self.task = self.task.or(event.task.as_deref());
        self.context = self.context.or(event.context.as_deref());
        self.rpc_id = self.rpc_id.or(event.rpc_id.as_deref());
        if differ(self.task, &event.task) {
            return;
        }
        // The reply to an answer may open with the task as it was left, still waiting.
        let is_stale = self.length == 1 && event.kind == Kind::Task && event.is_continued_by(next);
        match (event.kind, event.state) {
            (_, Some(state)) if state.is_terminal() => self.end = Some(event),
            (_, Some(state)) if state.ends_turn() && !is_stale => self.end = Some(event),
            (Kind::Message, _) if self.length == 1 => self.end = Some(event),
            (Kind::Error, _) => self.end = self.end.or(Some(event)),
            (Kind::Task | Kind::Status | Kind::Artifact, _) => {
                self.end = self
                    .end
                    .filter(|end| end.state.is_some_and(State::is_terminal));
            }
            _ => {}
        }
    }

    /// Whether `event` opens the reply to another request.
    fn is_followed_by_another(
        &self,
        event: &EventSummary,
        next: Option<&EventSummary>,
        origin: Origin,
    ) -> bool {
        if self.length == 0 || !(event.kind.is_reply() || event.kind == Kind::Error) {
            return false;
        }
        if !event.is_a2a {
            return event.is_new_reply;
        }
        let is_new_request = event.follows_request || differ(self.rpc_id, &event.rpc_id);
        let is_other_task = differ(self.task, &event.task);
        let is_other_context = differ(self.context, &event.context);
        let Some(end) = self.end else {
            let is_submitted = event.state == Some(State::Submitted);
            let is_concurrent = origin == Origin::Printed && is_submitted && is_other_context;
            return event.kind == Kind::Task && is_other_task && (is_new_request || is_concurrent);
        };
        if is_other_task {
            // A lone update under another id is a late one, and no reply of its own.
            let is_reply = event.kind != Kind::Artifact && event.kind != Kind::Status;
            return is_new_request || is_reply || event.is_continued_by(next);
        }
        match (end.kind, end.state) {
            (Kind::Error, _) => is_new_request || event.kind == Kind::Task,
            _ if is_new_request => true,
            (Kind::Message, _) => is_other_context,
            _ if event.kind == Kind::Message => is_other_context,
            // The agent may go on by itself once it has the credential that it asked for.
            (_, Some(State::AuthRequired)) => {
                event.kind == Kind::Task && event.is_continued_by(next)
            }
            (Kind::Task, Some(State::InputRequired)) if event.kind == Kind::Task => true,
            (_, Some(State::InputRequired)) => {
                let is_other_state = event.state.is_some() && event.state != end.state;
                // An agent that goes on without waiting sends the same, but no Task.
                (origin != Origin::Response || event.kind == Kind::Task)
                    && (is_other_state || event.is_continued_by(next))
            }
            _ => false,
        }
    }
}

/// Whether both ids are known, and are not the same.
fn differ(earlier: Option<&str>, later: &Option<String>) -> bool {
    earlier.zip(later.as_deref()).is_some_and(|(a, b)| a != b)
}
