//! A trace whose calls are known by their ids, so that it outlasts the join that found it.

use std::collections::HashSet;

use a2alab_check::traces::Trace;
use a2alab_report::sheet::{Tone, TracePicture};
use schemars::JsonSchema;
use serde::Serialize;

use crate::id::Id;
use crate::time::millis;
use crate::verdict::RunVerdict;

/// A request, with all the calls that it caused.
#[derive(PartialEq)]
pub(crate) struct CallTree {
    /// The request is first. Each call comes before those that it made.
    pub calls: Vec<TreeCall>,
    pub span_ms: f64,
    pub verdict: RunVerdict,
}

/// One call of a trace.
#[derive(Clone, PartialEq, Serialize, JsonSchema)]
pub(crate) struct TreeCall {
    pub id: Id,
    /// The run that shows how its turn ended: a later poll, or else its own.
    pub reply: Id,
    /// How many calls are above it.
    pub depth: usize,
    pub service: String,
    protocol: &'static str,
    /// How it ended, or which tool it ran.
    pub outcome: String,
    /// Since the start of the trace.
    offset_ms: f64,
    duration_ms: f64,
    /// Such as "412→64".
    tokens: Option<String>,
    marks: Vec<CallMark>,
    /// It only keeps a protocol going, and nothing is wrong with it.
    pub is_routine: bool,
    /// It failed, and a later call tried it again.
    #[serde(skip)]
    pub is_retried: bool,
}

/// A finding on a call, or what else stands out.
#[derive(Clone, PartialEq, Serialize, JsonSchema)]
struct CallMark {
    tone: Tone,
    text: String,
}

impl CallTree {
    /// `ids` has the id of each run that was joined.
    pub fn of(trace: &Trace<'_>, ids: &[Id]) -> Self {
        let notable = TracePicture::of(trace, false).lines;
        let notable: HashSet<_> = notable.iter().map(|line| line.index).collect();
        let places = trace.rows.iter().filter_map(|row| row.run.details.place);
        let retried: HashSet<_> = places.filter_map(|place| place.retry_of).collect();
        let mark = |(tone, text)| CallMark { tone, text };
        let lines = TracePicture::of(trace, true).lines;
        let calls = trace.rows.iter().zip(lines).map(|(row, line)| {
            let index = row.index;
            TreeCall {
                id: ids[index],
                reply: ids[row.run.details.place.map_or(index, |place| place.reply)],
                depth: line.depth,
                service: line.service,
                protocol: line.protocol,
                outcome: line.outcome,
                offset_ms: millis(line.offset),
                duration_ms: millis(line.duration),
                tokens: line.tokens,
                marks: line.marks.into_iter().map(mark).collect(),
                is_routine: !notable.contains(&index),
                is_retried: retried.contains(&index),
            }
        });
        Self {
            calls: calls.collect(),
            span_ms: millis(trace.span),
            verdict: RunVerdict::of_trace(trace),
        }
    }

    pub fn root(&self) -> &TreeCall {
        &self.calls[0]
    }

    /// Returns the position of the call whose turn run `id` is, or shows the end of.
    pub fn position_of(&self, id: Id) -> Option<usize> {
        let is_it = |call: &TreeCall| call.id == id || call.reply == id;
        self.calls.iter().position(is_it)
    }

    /// Returns the positions of the calls that the one at `position` made, by their start.
    pub fn children(&self, position: usize) -> Vec<usize> {
        let depth = self.calls[position].depth;
        (position + 1..self.calls.len())
            .take_while(|other| self.calls[*other].depth > depth)
            .filter(|other| self.calls[*other].depth == depth + 1)
            .collect()
    }

    /// Returns the positions of the calls that its caller made before the one at `position`.
    pub fn earlier_siblings(&self, position: usize) -> Vec<usize> {
        let depth = self.calls[position].depth;
        let parent = (0..position).rfind(|other| self.calls[*other].depth < depth);
        let mut siblings = parent.map_or(Vec::new(), |parent| self.children(parent));
        siblings.retain(|other| *other < position);
        siblings
    }
}
