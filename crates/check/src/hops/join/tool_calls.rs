//! Evidence from a model's tool calls. The call that carries one out, and the call that gives the
//! model its result, have the same parent as the call to the model.

use foldhash::HashMap;
use jiff::Timestamp;

use super::candidates::last_moment;
use crate::hops::arguments::{WantedCall, best_fitting};
use crate::hops::node::{HopKind, Node};
use crate::hops::tool_result;
use crate::summary::Digest;
use crate::text::spacing::compact;

/// The most tool calls that wait to be carried out. It keeps the join linear when many never are.
const MOST_OPEN: usize = 1024;

/// A tool call that a model asked for.
struct Wanted<'a> {
    call: WantedCall<'a>,
    /// The call to the model.
    model: usize,
    /// The time in which it could be carried out.
    from: Timestamp,
    until: Timestamp,
    /// The result that the model was then given.
    result: Option<&'a str>,
    /// The call that carried it out.
    taken_by: Option<usize>,
}

/// All tool calls of the recording, and those that are open at the moment.
pub(super) struct ToolCalls<'a> {
    /// In the order of `from`.
    wanted: Vec<Wanted<'a>>,
    next: usize,
    open: Vec<usize>,
    /// For each call to a model that brings results, the call in which the model asked for them.
    continues: HashMap<usize, usize>,
}

impl<'a> ToolCalls<'a> {
    pub fn new(nodes: &[Node<'a>]) -> Self {
        let mut wanted = Vec::new();
        // Some agent's work ends last among those that have begun, and no tool call outlives it.
        let mut horizon = Timestamp::MIN;
        for (model, node) in nodes.iter().enumerate() {
            match node.kind {
                HopKind::Message => horizon = horizon.max(last_moment(node)),
                HopKind::Model => wanted.extend(node.run.tool_calls.iter().map(|call| Wanted {
                    call: WantedCall::new(call),
                    model,
                    from: node.time_of(call.called_at).unwrap_or(node.start),
                    until: horizon,
                    result: None,
                    taken_by: None,
                })),
                HopKind::Tool | HopKind::Other => {}
            }
        }
        wanted.sort_by_key(|wanted| wanted.from);
        let continues = find_results(nodes, &mut wanted);
        Self {
            wanted,
            next: 0,
            open: Vec::new(),
            continues,
        }
    }

    pub fn rewind(&mut self) {
        self.next = 0;
        self.open.clear();
    }

    /// Moves on to `now`, which must not go back.
    pub fn advance(&mut self, now: Timestamp) {
        let begun = self.wanted.partition_point(|wanted| wanted.from <= now);
        self.open.extend(self.next..begun);
        self.next = begun;
        self.open.retain(|open| now <= self.wanted[*open].until);
        self.open.drain(..self.open.len().saturating_sub(MOST_OPEN));
    }

    /// Returns the one of `candidates` whose model asked for call `id`, or was answered by it.
    pub fn parent_of(
        &mut self,
        nodes: &[Node<'a>],
        id: usize,
        candidates: &[usize],
    ) -> Option<usize> {
        let parent_of = |model: usize| nodes[model].parent.map(|(parent, _)| parent);
        if let Some(model) = self.continues.get(&id) {
            return parent_of(*model).filter(|parent| candidates.contains(parent));
        }
        let node = &nodes[id];
        let is_free = |wanted: &Wanted<'_>| {
            let is_retry =
                |tried: usize| nodes[tried].went_wrong() && nodes[tried].end <= node.start;
            wanted.taken_by.is_none_or(is_retry)
        };
        let fitting = self.open.iter().filter_map(|index| {
            let wanted = &self.wanted[*index];
            let fit = wanted.call.fit(node).filter(|_| is_free(wanted))?;
            let parent = parent_of(wanted.model);
            let is_possible = parent.is_none_or(|parent| candidates.binary_search(&parent).is_ok());
            is_possible.then_some((*index, fit))
        });
        let mut options = best_fitting(fitting);
        if options.len() > 1 {
            self.keep_those_with_its_result(&mut options, node);
        }

        let (first, others) = options.split_first()?;
        let parent = parent_of(self.wanted[*first].model)?;
        let agrees = |other: &usize| parent_of(self.wanted[*other].model) == Some(parent);
        if !others.iter().all(agrees) {
            return None;
        }
        self.wanted[*first].taken_by = Some(id);
        Some(parent)
    }

    /// Rules out the tool calls whose result came too early or was another, unless that is all of them.
    fn keep_those_with_its_result(&self, options: &mut Vec<usize>, node: &Node<'_>) {
        if node.went_wrong() {
            return;
        }
        let may_have_it = |index: &usize| {
            let wanted = &self.wanted[*index];
            wanted.result.is_none_or(|result| {
                let result = compact(&tool_result::text_in(result));
                node.end <= wanted.until && result.contains(node.compact_answer())
            })
        };
        let kept: Vec<_> = options.iter().copied().filter(may_have_it).collect();
        if kept
            .iter()
            .any(|index| self.wanted[*index].result.is_some())
        {
            *options = kept;
        }
    }
}

/// Finds the result of each tool call whose id no other has. Returns [`ToolCalls::continues`].
fn find_results<'a>(nodes: &[Node<'a>], wanted: &mut [Wanted<'a>]) -> HashMap<usize, usize> {
    let mut by_id: HashMap<Digest, Option<usize>> = HashMap::default();
    for (index, wanted) in wanted.iter().enumerate() {
        if let Some(call_id) = &wanted.call.call.id {
            let key = Digest::of((nodes[wanted.model].service, call_id));
            by_id
                .entry(key)
                .and_modify(|shared| *shared = None)
                .or_insert(Some(index));
        }
    }
    let mut continues = HashMap::default();
    for (id, node) in nodes.iter().enumerate() {
        for message in node.asked().map_or(&[][..], tool_result::newest) {
            let call_id = message.result_of.as_ref().and_then(|of| of.id.as_ref());
            let key = call_id.map(|call_id| Digest::of((node.service, call_id)));
            let Some(index) = key.and_then(|key| *by_id.get(&key)?) else {
                continue;
            };
            let wanted = &mut wanted[index];
            if wanted.model < id {
                continues.insert(id, wanted.model);
                wanted.until = wanted.until.min(node.start);
                wanted.result.get_or_insert(&message.text);
            }
        }
    }
    continues
}
