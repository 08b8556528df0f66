//! What the join and the rules across hops know of one call.

use std::cell::OnceCell;
use std::time::Duration;

use a2alab_wire::event::StopReason;
use a2alab_wire::protocols::{Asked, Protocol, Role};
use a2alab_wire::state::State;
use foldhash::HashMap;
use jiff::Timestamp;

use crate::report::{Link, Run};
use crate::summary::{CallOutcome, CallSummary, Digest, RecordedBy};
use crate::text::ending::Cut;
use crate::text::phrase::Phrase;
use crate::text::spacing::{compact, letters};

/// The name of an agent that our own client called, where no tap gave it one.
const UNNAMED_AGENT: &str = "agent";

/// What a call asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HopKind {
    /// An agent's answer to a message.
    Message,
    Model,
    /// A tool's result.
    Tool,
    /// Anything else, such as a poll, a handshake or embeddings.
    Other,
}

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HopEnd {
    Whole,
    /// A model was stopped by its token limit or a filter.
    Limited,
    /// The reply says that it failed.
    Failed,
    /// The reply never ended properly.
    BrokeOff,
    Canceled,
    /// The task waits for the user, or is still at work.
    Waiting,
}

/// One call, and its place among the others.
pub struct Node<'a> {
    /// Its index among the runs.
    pub index: usize,
    pub run: &'a Run,
    pub summary: &'a CallSummary,
    /// The run that shows how its turn ended, with its index. That is a later poll if the send
    /// returned at once, and else its own.
    pub reply: &'a Run,
    pub reply_index: usize,
    pub kind: HopKind,
    pub ending: HopEnd,
    /// Tells services apart, whether or not they have names.
    pub service: Digest,
    pub start: Timestamp,
    /// When the reply was whole.
    pub end: Timestamp,
    /// When its task was canceled.
    pub canceled_at: Option<Timestamp>,
    /// The user's latest text in the request.
    pub prompt: Phrase,
    pub parent: Option<(usize, Link)>,
    pub(super) children: Vec<usize>,
    pub(super) models: Vec<usize>,
    /// A call to a model was left without a parent, and may be one of its own.
    pub may_lack_model_calls: bool,
    /// The failed call that this one tries again.
    pub retry_of: Option<usize>,
    /// It failed, and a later try worked.
    pub has_successful_retry: bool,
    compact_answer: OnceCell<String>,
    reply_letters: OnceCell<String>,
}

/// Makes a node of each run that has times, in the order in which they began.
pub(super) fn nodes_of(runs: &[Run]) -> Vec<Node<'_>> {
    let mut nodes: Vec<_> = runs.iter().enumerate().filter_map(Node::new).collect();
    nodes.sort_by_key(|node| node.start);
    follow_tasks(&mut nodes);
    nodes
}

/// Gives each send what later calls showed of its task: its end, or that it was canceled.
fn follow_tasks(nodes: &mut [Node<'_>]) {
    let mut sends: HashMap<Digest, usize> = HashMap::default();
    for id in 0..nodes.len() {
        let Some(task) = &nodes[id].summary.reply.task else {
            continue;
        };
        if nodes[id].kind == HopKind::Message {
            sends.insert(task.key, id);
            continue;
        }
        let (earlier, later) = nodes.split_at_mut(id);
        let Some(send) = sends.get(&task.key).map(|send| &mut earlier[*send]) else {
            continue;
        };
        let later = &later[0];
        let is_over = |call: &Node<'_>| call.state().is_some_and(State::ends_turn);
        if later.ending == HopEnd::Canceled && send.ending != HopEnd::Whole {
            let earlier_time = send.canceled_at.unwrap_or(later.end);
            send.canceled_at = Some(earlier_time.min(later.end));
        }
        if send.ending == HopEnd::Waiting && !is_over(send) && is_over(later) {
            send.reply = later.run;
            send.reply_index = later.index;
            send.ending = later.ending;
            send.end = send.end.max(later.end);
        }
    }
}

impl<'a> Node<'a> {
    fn new((index, run): (usize, &'a Run)) -> Option<Self> {
        let summary = run.details.summary.as_deref()?;
        // Another tool's file, such as a browser's, has the calls of one client only.
        let start = summary
            .started
            .filter(|_| summary.recorder != RecordedBy::Other)?;
        let end = summary.ended.unwrap_or(start);
        let ending = ending_of(run, summary);
        Some(Self {
            index,
            run,
            summary,
            reply: run,
            reply_index: index,
            kind: kind_of(run, summary),
            ending,
            service: run.service.as_ref().map_or(summary.service, Digest::of),
            start,
            end,
            canceled_at: (ending == HopEnd::Canceled).then_some(end),
            prompt: Phrase::of(run.message.as_deref().unwrap_or_default()),
            parent: None,
            children: Vec::new(),
            models: Vec::new(),
            may_lack_model_calls: false,
            retry_of: None,
            has_successful_retry: false,
            compact_answer: OnceCell::new(),
            reply_letters: OnceCell::new(),
        })
    }

    /// The service's name for people.
    pub fn name(&self) -> &'a str {
        let name = self.run.service.as_ref().or(self.summary.host.as_ref());
        name.map_or(UNNAMED_AGENT, String::as_str)
    }

    /// What a model or a tool server was asked.
    pub fn asked(&self) -> Option<&'a Asked> {
        self.run.request.as_deref()
    }

    pub fn state(&self) -> Option<State> {
        self.reply.details.summary.as_ref()?.reply.state
    }

    /// The text of its reply, whole or not.
    pub fn answer(&self) -> &'a str {
        let withdrawn = self.reply.text_before_failure.as_ref();
        withdrawn.unwrap_or(&self.reply.answer).trim()
    }

    /// Its answer without white space, which callers change freely.
    pub fn compact_answer(&self) -> &str {
        self.compact_answer.get_or_init(|| compact(self.answer()))
    }

    /// The letters and digits of its data and then of its answer. Unlike [`Self::compact_answer`],
    /// they stay the same when a caller changes the markup or the punctuation.
    pub fn reply_letters(&self) -> &str {
        self.reply_letters.get_or_init(|| {
            let summary = self.reply.details.summary.as_ref();
            let data = summary.map_or("", |summary| &summary.reply.data_text);
            letters(data) + &letters(self.answer())
        })
    }

    pub fn duration(&self) -> Duration {
        between(self.start, self.end)
    }

    /// Returns whether the reply is anything less than what was asked for.
    pub fn went_wrong(&self) -> bool {
        !matches!(self.ending, HopEnd::Whole | HopEnd::Waiting)
    }

    /// Returns whether it is a message whose task was still at work when last seen.
    pub fn is_at_work(&self) -> bool {
        let has_stopped = self.state().is_some_and(State::ends_turn);
        self.kind == HopKind::Message && self.ending == HopEnd::Waiting && !has_stopped
    }

    /// Returns whether it is a message whose agent may have gone on after its caller stopped.
    pub fn was_abandoned(&self) -> bool {
        self.kind == HopKind::Message && matches!(self.ending, HopEnd::Canceled | HopEnd::BrokeOff)
    }

    /// Returns whether it asks for an answer or a result, and is no mere housekeeping.
    pub fn does_work(&self) -> bool {
        self.kind != HopKind::Other
    }

    /// A hash that is equal for requests that ask the same of one service.
    pub fn request_key(&self) -> Digest {
        let sent = self.summary.request.message.as_ref();
        let content = match (self.asked(), sent) {
            (Some(asked), _) => Digest::of(serde_json::to_string(asked).unwrap_or_default()),
            (None, Some(message)) => message.content,
            (None, None) => Digest::of((self.summary.endpoint, &self.run.message)),
        };
        Digest::of((self.service, content))
    }
}

/// Returns the time from one moment to a later one, or else zero.
pub fn between(from: Timestamp, to: Timestamp) -> Duration {
    to.duration_since(from).try_into().unwrap_or_default()
}

fn kind_of(run: &Run, summary: &CallSummary) -> HopKind {
    let role = match summary.protocol {
        Some(Protocol::Other(protocol)) => protocol.role(),
        _ if summary.is_send() => return HopKind::Message,
        _ => return HopKind::Other,
    };
    let calls_a_tool = |asked: &Asked| asked.tool_call.is_some();
    match role {
        Role::Agent if run.details.is_message => HopKind::Message,
        Role::Model => HopKind::Model,
        Role::Tool if run.request.as_deref().is_some_and(calls_a_tool) => HopKind::Tool,
        _ => HopKind::Other,
    }
}

fn ending_of(run: &Run, summary: &CallSummary) -> HopEnd {
    let reply = &summary.reply;
    let is_error_status = run.http_status.is_some_and(|status| status >= 400);
    let is_refused = matches!(
        reply.outcome,
        CallOutcome::Refused | CallOutcome::TaskNotFound
    );
    match (reply.state, run.stop_reason) {
        (Some(State::Canceled), _) => HopEnd::Canceled,
        (Some(state), _) if state.is_unsuccessful() => HopEnd::Failed,
        (_, Some(StopReason::Error)) => HopEnd::Failed,
        (None, Some(StopReason::Length | StopReason::ContentFilter)) => HopEnd::Limited,
        _ if is_refused || is_error_status => HopEnd::Failed,
        _ if run.error.is_some() || summary.reply.is_unfinished => HopEnd::BrokeOff,
        // The last event could not be read, so only the text shows that it was not the end.
        (None, None) if reply.outcome == CallOutcome::Broken && Cut::of(&run.answer).is_some() => {
            HopEnd::BrokeOff
        }
        (Some(State::Completed) | None, _) => HopEnd::Whole,
        (Some(_), _) => HopEnd::Waiting,
    }
}
