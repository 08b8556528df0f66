//! Evidence from text: a prompt that goes down to a call, and an answer that comes back up.

use std::time::Duration;

use a2alab_wire::protocols::{AskedMessage, Speaker};

use crate::hops::node::{HopKind, Node, between};
use crate::hops::tool_result;
use crate::text::phrase::Phrase;
use crate::text::spacing::compact;
use crate::text::words::{is_passage, similarity};

/// The most calls whose texts are searched. Among more, prompts are only compared for equality.
const MOST_SEARCHED: usize = 256;
/// The share of words that a damaged copy still has in common with its source.
const COPY_SIMILARITY: f64 = 0.6;
/// A caller that sends one message to several agents does so within this time.
const FAN_OUT_TIME: Duration = Duration::from_millis(250);

/// Returns those of `candidates` whose prompt is in the request of call `id`.
pub(super) fn quoted_by(nodes: &[Node<'_>], id: usize, candidates: &[usize]) -> Vec<usize> {
    let node = &nodes[id];
    if !matches!(node.kind, HopKind::Message | HopKind::Model) {
        return Vec::new();
    }
    let with_prompt = |test: &dyn Fn(&Phrase) -> bool| -> Vec<usize> {
        let all = candidates.iter().copied();
        all.filter(|other| test(&nodes[*other].prompt)).collect()
    };
    let equal = with_prompt(&|prompt| prompt.is_same(&node.prompt));
    if !equal.is_empty() || candidates.len() > MOST_SEARCHED {
        return equal;
    }
    let input = latest_input(node);
    let quoted = with_prompt(&|prompt| prompt.is_distinctive() && input.contains(prompt));
    // A prompt that is only a part of another one that matches is explained by that one.
    let is_part_of_another = |prompt: &Phrase| {
        let mut others = quoted.iter().map(|other| &nodes[*other].prompt);
        others.any(|other| !other.is_same(prompt) && other.contains(prompt))
    };
    let longest = quoted.iter().copied();
    longest
        .filter(|other| !is_part_of_another(&nodes[*other].prompt))
        .collect()
}

/// Returns what the request says in the user's name since the last finished answer.
fn latest_input(node: &Node<'_>) -> Phrase {
    let Some(asked) = node.asked() else {
        return node.prompt.clone();
    };
    let is_answer = |message: &&AskedMessage| {
        message.role == Speaker::Assistant && message.tool_calls.is_empty()
    };
    // A last message from the assistant is one that the model is to go on with.
    let latest_first = asked.messages.iter().rev().skip_while(is_answer);
    let texts: Vec<_> = latest_first
        .take_while(|message| !is_answer(message))
        .filter(|message| message.role == Speaker::User)
        .map(|message| message.text.as_str())
        .collect();
    Phrase::of(&texts.join("\n"))
}

/// Returns those of `candidates` that passed on the whole answer of call `id`.
pub(super) fn repeating(nodes: &[Node<'_>], id: usize, candidates: &[usize]) -> Vec<usize> {
    let node = &nodes[id];
    let answer = node.compact_answer();
    if candidates.len() > MOST_SEARCHED || !is_passage(answer) || has_twin(nodes, id, candidates) {
        return Vec::new();
    }
    let has_it = |other: &usize| {
        nodes[*other].compact_answer().contains(answer)
            || later_inputs(nodes, *other, id).any(|input| compact(&input).contains(answer))
    };
    candidates.iter().copied().filter(has_it).collect()
}

/// Returns whether its service gave the same answer to another call that a candidate could have made.
fn has_twin(nodes: &[Node<'_>], id: usize, candidates: &[usize]) -> bool {
    let node = &nodes[id];
    let Some(first) = candidates.first() else {
        return false;
    };
    let last_end = candidates.iter().map(|other| nodes[*other].end).max();
    let end = nodes.partition_point(|other| Some(other.start) <= last_end);
    let around = id.saturating_sub(MOST_SEARCHED).max(*first)..end.min(id + MOST_SEARCHED);
    around
        .filter(|other| *other != id)
        .any(|other| nodes[other].service == node.service && nodes[other].answer() == node.answer())
}

/// Returns whether `candidate` shows any trace of what call `id` came back with.
pub(super) fn draws_on(nodes: &[Node<'_>], candidate: usize, id: usize) -> bool {
    let caller = &nodes[candidate];
    let node = &nodes[id];
    let failure = node.reply.status_message.as_deref().unwrap_or_default();
    let text = if node.answer().is_empty() {
        failure
    } else {
        node.answer()
    };
    let is_in = |copy: &str| {
        !text.is_empty()
            && (compact(copy).contains(&compact(text)) || similarity(text, copy) >= COPY_SIMILARITY)
    };
    let is_as_bad = node.went_wrong() && (caller.went_wrong() || caller.answer().is_empty());
    let is_piece = !caller.answer().is_empty() && text.contains(caller.answer());
    // Two agents may also give the same answer each on its own.
    let says_it_later = if caller.answer() == text {
        node.first_text_at() <= caller.first_text_at()
            && node.last_text_at() <= caller.last_text_at()
    } else {
        node.first_text_at() <= caller.last_text_at()
    };
    is_as_bad
        || ((is_in(caller.answer()) || is_piece) && says_it_later)
        || later_inputs(nodes, candidate, id).any(|input| is_in(&input))
}

/// Returns the newest inputs of the calls to models between the end of `id` and that of `candidate`.
fn later_inputs(nodes: &[Node<'_>], candidate: usize, id: usize) -> impl Iterator<Item = String> {
    let first = nodes.partition_point(|other| other.start < nodes[id].end);
    let later = nodes[first..].iter().take(MOST_SEARCHED);
    later
        .take_while(move |other| other.start <= nodes[candidate].end)
        .filter(|other| other.kind == HopKind::Model)
        .filter_map(Node::asked)
        .flat_map(|asked| {
            let newest_first = asked.messages.iter().rev();
            newest_first.take_while(|message| message.role != Speaker::Assistant)
        })
        .map(|message| tool_result::text_in(&message.text))
}

/// Returns whether two messages look like one that a third party sent to both agents.
pub(super) fn are_sent_together(first: &Node<'_>, second: &Node<'_>) -> bool {
    first.prompt.is_same(&second.prompt)
        && between(first.start, second.start) <= FAN_OUT_TIME
        && !first.answer().is_empty()
}
