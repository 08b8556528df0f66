//! A small summary of one finished call, which is all that the rules on several calls see of it.

use std::hash::{BuildHasher, Hash};
use std::time::Duration;

use a2alab_capture::Request;
use a2alab_wire::a2a::request::Operation;
use a2alab_wire::protocols::Protocol;
use a2alab_wire::state::State;
use foldhash::quality::FixedState;
use jiff::Timestamp;

use crate::text::phrase::Phrase;
use crate::text::quoted;
use crate::text::words::first_bytes;

/// What a call asked and what came back. Its size has a bound, whatever the call's was.
#[derive(Debug)]
pub struct CallSummary {
    pub(crate) recorder: RecordedBy,
    pub(crate) protocol: Option<Protocol>,
    pub head: RequestHead,
    pub started: Option<Timestamp>,
    /// When the reply was whole, or else when the exchange ended.
    pub ended: Option<Timestamp>,
    /// The host and port. All bindings of an agent share them, and so they share its tasks.
    pub(crate) service: Digest,
    /// The same in words, for a call through a tap that has no name.
    pub(crate) host: Option<String>,
    /// The trace id in its `traceparent`.
    pub(crate) trace: Option<Digest>,
    /// The session that a tool server has given its client.
    pub(crate) session: Option<Digest>,
    /// The URL without its query. Several agents may share a host.
    pub(crate) endpoint: Digest,
    /// Whatever the request says of who sent it.
    pub(crate) caller: Digest,
    pub(crate) request: RequestSummary,
    pub(crate) reply: ReplySummary,
    /// Its file has other calls that could not be read.
    pub has_skipped_calls: bool,
}

/// How a request went over HTTP.
#[derive(Debug)]
pub struct RequestHead {
    pub method: String,
    /// The scheme, host and port of its URL.
    pub origin: String,
    pub traceparent: Option<String>,
}

impl RequestHead {
    const MOST_BYTES: usize = 300;

    pub(crate) fn of(request: &Request) -> Self {
        let start = |text: &str| first_bytes(text, Self::MOST_BYTES).to_owned();
        let url = &request.url;
        let origin_end = url.match_indices(['/', '?']).nth(2);
        Self {
            method: start(&request.method),
            origin: start(origin_end.map_or(url.as_str(), |(end, _)| &url[..end])),
            traceparent: a2alab_capture::header(&request.headers, "traceparent").map(start),
        }
    }
}

/// What made the records of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RecordedBy {
    /// Our own client, which sends only what the user tells it to.
    Client,
    /// The proxy, which saves a file for each call.
    Proxy,
    /// Another tool, such as a browser, which saves all its calls in one file.
    Other,
}

impl RecordedBy {
    pub fn of(request: &Request) -> Self {
        match request {
            Request { relayed: true, .. } => Self::Proxy,
            // Only the client that wrote a request knows its protocol without reading it.
            Request {
                protocol: Some(_), ..
            } => Self::Client,
            _ => Self::Other,
        }
    }
}

/// What a call asked.
#[derive(Debug, Default)]
pub(crate) struct RequestSummary {
    /// `None` for any protocol but A2A.
    pub operation: Option<Operation>,
    pub message: Option<SentMessage>,
    pub task: Option<TaskId>,
    pub context: Option<Digest>,
    /// The tasks in `referenceTaskIds`.
    pub references: Vec<Digest>,
    /// The agent may reply while the task is still at work.
    pub may_return_at_once: bool,
    /// The caller said so, and did not just leave it open.
    pub asks_to_return_at_once: bool,
    pub has_webhook: bool,
    pub limits_history: bool,
    pub omits_artifacts: bool,
}

/// The message of a send.
#[derive(Debug)]
pub(crate) struct SentMessage {
    pub id: Option<Digest>,
    /// All its parts.
    pub content: Digest,
    /// The start of its text in quotation marks, with credentials masked.
    pub quote: String,
    /// It is only a word or two, such as "yes" or "go on".
    pub is_short: bool,
    /// Its parts, unless it is just one text.
    pub parts: Vec<SentPart>,
}

/// One part of a message, as far as it can be looked for in other requests.
#[derive(Debug)]
pub(crate) struct SentPart {
    /// Such as `the file "a.pdf"`, with credentials masked.
    pub described: String,
    /// The first words of its text or its values. For a file, those of its name.
    pub words: Vec<Digest>,
    pub is_file: bool,
}

impl SentPart {
    const MOST_WORDS: usize = 32;

    pub fn new(described: String, text: &str) -> Self {
        let phrase = Phrase::of(first_bytes(text, Self::MOST_WORDS * 32));
        Self {
            described,
            words: phrase
                .words()
                .take(Self::MOST_WORDS)
                .map(Digest::of)
                .collect(),
            is_file: false,
        }
    }

    pub fn of_text(text: &str) -> Self {
        Self::new(format!("the text {}", quoted(text)), text)
    }
}

/// What came back.
#[derive(Debug)]
pub(crate) struct ReplySummary {
    pub outcome: CallOutcome,
    /// It ended before the last event that its protocol requires.
    pub is_unfinished: bool,
    pub task: Option<TaskId>,
    pub context: Option<Digest>,
    pub state: Option<State>,
    /// `None` if there was no text, data or file.
    pub answer: Option<Digest>,
    /// The texts in its latest small data part.
    pub data_text: String,
    /// The history in the last Task. `None` if there was no Task, or its history is too long.
    pub history: Option<History>,
    /// `None` if there are too many.
    pub artifacts: Option<Vec<TaskItem>>,
}

/// Whether a call got its reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CallOutcome {
    /// A whole reply came, which may say that the task failed.
    Replied,
    /// The agent does not know the task.
    TaskNotFound,
    /// The agent sent another error.
    Refused,
    /// No reply came, or only a part of one.
    Broken,
}

/// The messages that a Task lists.
#[derive(Clone, Debug)]
pub(crate) struct History {
    pub messages: Vec<TaskItem>,
    /// The message of its status, which agents move to the history only later.
    pub status_message: Option<TaskItem>,
}

/// A message or an artifact of a task.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TaskItem {
    pub id: Option<Digest>,
    pub name: Option<Digest>,
    pub text: Option<Digest>,
    /// The agent is expected to keep it. A progress note may be dropped.
    pub is_lasting: bool,
}

/// The id of a task at one service.
#[derive(Debug)]
pub(crate) struct TaskId {
    /// The service and the whole id.
    pub key: Digest,
    /// The start of the id, for messages.
    pub shown: String,
}

/// A hash that stands for text that only has to be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Digest(u64);

impl Digest {
    pub fn of(value: impl Hash) -> Self {
        Self(FixedState::default().hash_one(value))
    }
}

impl CallSummary {
    /// Adds a hash of what a file says of the caller, and its records do not.
    pub fn add_to_caller(&mut self, hash: u64) {
        self.caller = Digest::of((self.caller, hash));
    }

    /// Returns whether our own client made the call.
    pub fn is_our_own(&self) -> bool {
        self.recorder == RecordedBy::Client
    }

    /// Returns what the call asks for, if it is in A2A.
    pub fn operation(&self) -> Option<Operation> {
        self.request.operation
    }

    /// Returns whether the call sends a message.
    pub(crate) fn is_send(&self) -> bool {
        self.request.operation.is_some_and(Operation::is_send)
    }

    /// Returns whether the call sends a message that names no task.
    pub(crate) fn begins_a_task(&self) -> bool {
        self.is_send() && self.request.task.is_none()
    }

    /// Returns whether `earlier` was over when this call began. Calls with no times are taken to
    /// come one after another.
    pub(crate) fn follows(&self, earlier: &Self) -> bool {
        match (earlier.ended.or(earlier.started), self.started) {
            (Some(ended), Some(started)) => ended <= started,
            _ => true,
        }
    }

    /// Returns the time from this call's end to `moment`, if both are known and in that order.
    pub(crate) fn time_until(&self, moment: Option<Timestamp>) -> Option<Duration> {
        moment?.duration_since(self.ended?).try_into().ok()
    }

    /// Returns whether the two calls name different contexts, so that a task id that they share is
    /// a coincidence.
    pub(crate) fn is_in_another_context_than(&self, other: &Self) -> bool {
        let context = |call: &Self| call.request.context.or(call.reply.context);
        matches!((context(self), context(other)), (Some(a), Some(b)) if a != b)
    }

    /// Describes the request, such as `SendMessage "Hi"`.
    pub(crate) fn described(&self) -> String {
        let name = self.request.operation.map_or("a request", Operation::name);
        match &self.request.message {
            Some(message) => format!("{name} {}", message.quote),
            None => name.to_owned(),
        }
    }
}

impl TaskItem {
    /// Returns whether `other` is this item, or a later form of it. Some agents make new ids each
    /// time that they are asked.
    pub fn matches(&self, other: &Self) -> bool {
        let is_same = |a: Option<Digest>, b| a.is_some() && a == b;
        is_same(self.id, other.id)
            || is_same(self.name, other.name)
            || is_same(self.text, other.text)
    }
}
