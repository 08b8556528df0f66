//! The calls of a trace, on one time axis.

use schemars::JsonSchema;
use serde::Serialize;

use crate::call_tree::{CallTree, TreeCall};
use crate::verdict::RunVerdict;

const MAX_CALLS: usize = 1000;

/// The trace that a run is in.
#[derive(Serialize, JsonSchema)]
pub(super) struct TraceView {
    /// Each comes before those that it made.
    calls: Vec<TreeCall>,
    /// How many more there are.
    left_out: usize,
    span_ms: f64,
    outcome: RunVerdict,
}

impl TraceView {
    pub fn of(tree: &CallTree) -> Self {
        Self {
            calls: tree.calls.iter().take(MAX_CALLS).cloned().collect(),
            left_out: tree.calls.len().saturating_sub(MAX_CALLS),
            span_ms: tree.span_ms,
            outcome: tree.verdict.clone(),
        }
    }
}
