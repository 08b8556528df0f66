//! Finds the calls that try a failed call again.

use std::time::Duration;

use foldhash::HashMap;

use super::node::{HopKind, Node, between};

/// No client waits longer than this before it tries again.
const LONGEST_BACKOFF: Duration = Duration::from_secs(300);

/// Sets `retry_of` and `has_successful_retry`. A retry has the same parent and asks the same.
pub(super) fn mark(nodes: &mut [Node<'_>]) {
    let mut failed: HashMap<_, usize> = HashMap::default();
    for id in 0..nodes.len() {
        let node = &nodes[id];
        // A user who asks again has still seen the failure.
        let is_from_a_user = node.parent.is_none() && node.kind == HopKind::Message;
        if is_from_a_user || (failed.is_empty() && !node.went_wrong()) {
            continue;
        }
        let key = (node.parent.map(|(parent, _)| parent), node.request_key());
        let is_just_before = |earlier: &usize| {
            let end = nodes[*earlier].end;
            end <= node.start && between(end, node.start) <= LONGEST_BACKOFF
        };
        let earlier = failed.get(&key).copied().filter(is_just_before);
        let went_wrong = node.went_wrong();
        nodes[id].retry_of = earlier;
        if went_wrong {
            failed.insert(key, id);
        } else if earlier.is_some() {
            failed.remove(&key);
            let mut next = earlier;
            while let Some(tried) = next {
                nodes[tried].has_successful_retry = true;
                next = nodes[tried].retry_of;
            }
        }
    }
}
