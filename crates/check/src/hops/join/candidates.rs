//! Finds the calls that were open when a call began, and that could have made it.

use jiff::{SignedDuration, Timestamp};

use crate::hops::arguments::strings_in;
use crate::hops::node::{HopKind, Node};
use crate::text::phrase::Phrase;

/// For how long an agent may work on a task after its caller has stopped listening.
const BACKGROUND_WORK_TIME: SignedDuration = SignedDuration::from_secs(120);

/// The most calls that are over and still count as open. It keeps the join linear when many break.
const MOST_IN_BACKGROUND: usize = 256;

/// The calls that may still cause others, as the calls are gone through in order.
#[derive(Default)]
pub(super) struct OpenCalls {
    ids: Vec<usize>,
}

/// Returns until when the work of a call may have gone on.
pub(super) fn last_moment(node: &Node<'_>) -> Timestamp {
    if node.is_at_work() || node.was_abandoned() {
        node.end
            .checked_add(BACKGROUND_WORK_TIME)
            .unwrap_or(node.end)
    } else {
        node.end
    }
}

impl OpenCalls {
    /// Moves on to the start of call `id`. It must be called for each call in turn.
    pub fn advance(&mut self, nodes: &[Node<'_>], id: usize) {
        self.ids.extend(id.checked_sub(1));
        let now = nodes[id].start;
        let is_over = |open: &usize| nodes[*open].end < now;
        let over = self.ids.iter().filter(|open| is_over(open)).count();
        let mut excess = over.saturating_sub(MOST_IN_BACKGROUND);
        self.ids.retain(|open| {
            let is_excess = excess > 0 && is_over(open);
            excess -= usize::from(is_excess);
            !is_excess && now <= last_moment(&nodes[*open])
        });
    }

    /// Returns whether the service of call `id` is busy with another message.
    pub fn has_message_to_same_service(&self, nodes: &[Node<'_>], id: usize) -> bool {
        let mut open = self.ids.iter().map(|open| &nodes[*open]);
        open.any(|open| open.kind == HopKind::Message && open.service == nodes[id].service)
    }

    pub fn candidates_for(&self, nodes: &[Node<'_>], id: usize) -> Vec<usize> {
        let open = self.ids.iter().copied();
        open.filter(|open| may_call(&nodes[*open], &nodes[id]))
            .collect()
    }
}

fn may_call(parent: &Node<'_>, child: &Node<'_>) -> bool {
    if let Some(caller) = &child.run.caller {
        let is_housekeeping = parent.kind == HopKind::Other && !parent.run.is_plain_http();
        return parent.run.service.as_ref() == Some(caller) && !is_housekeeping;
    }
    // Models and tools seldom call others, so with them it takes more than an overlap in time.
    parent.service != child.service
        && match parent.kind {
            HopKind::Message => true,
            HopKind::Model => is_gateway_for(parent, child),
            HopKind::Tool => is_asked_by_tool(parent, child),
            HopKind::Other => false,
        }
}

/// Returns whether one model's server only passed a call on to another.
fn is_gateway_for(parent: &Node<'_>, child: &Node<'_>) -> bool {
    let messages = |node: &Node<'_>| node.asked().map(|asked| asked.messages.len());
    let tools = |node: &Node<'_>| node.run.tool_calls.first().map(|call| call.id.clone());
    child.kind == HopKind::Model
        && child.end <= parent.end
        && child.prompt.is_same(&parent.prompt)
        && messages(parent) == messages(child)
        && parent.answer() == child.answer()
        && tools(parent) == tools(child)
        && child.first_text_at() <= parent.first_text_at()
}

/// Returns whether a tool passed an argument on to a model or an agent, and returned its answer.
fn is_asked_by_tool(parent: &Node<'_>, child: &Node<'_>) -> bool {
    let call = parent.asked().and_then(|asked| asked.tool_call.as_ref());
    let is_passed_on = |text: &&str| child.prompt.contains(&Phrase::of(text));
    matches!(child.kind, HopKind::Model | HopKind::Message)
        && child.end <= parent.end
        && !child.answer().is_empty()
        && parent.compact_answer().contains(child.compact_answer())
        && call.is_some_and(|call| strings_in(&call.arguments).iter().any(is_passed_on))
}
