//! Evidence from ids: a poll goes with the send of its task, and a handshake with its session.

use foldhash::HashMap;

use crate::hops::node::Node;
use crate::report::Link;
use crate::summary::Digest;

/// The parent of each task's sends and of each session's tool calls. It is `None` if they do not all
/// have the same one.
pub(super) struct Groups(HashMap<Digest, Option<usize>>);

fn group_of(node: &Node<'_>) -> Option<Digest> {
    let summary = node.summary;
    let task = summary
        .reply
        .task
        .as_ref()
        .or(summary.request.task.as_ref());
    let session = summary.session.map(|id| Digest::of((node.service, id)));
    task.map(|task| task.key).or(session)
}

impl Groups {
    pub fn of(nodes: &[Node<'_>]) -> Self {
        let mut parents = HashMap::default();
        for node in nodes.iter().filter(|node| node.does_work()) {
            let Some(group) = group_of(node) else {
                continue;
            };
            let parent = node.parent.map(|(parent, _)| parent);
            let shared = parents.entry(group).or_insert(parent);
            if *shared != parent {
                *shared = None;
            }
        }
        Self(parents)
    }

    pub fn parent_of(&self, nodes: &[Node<'_>], id: usize) -> Option<(usize, Link)> {
        let node = &nodes[id];
        if node.does_work() {
            return None;
        }
        let parent = (*self.0.get(&group_of(node)?)?)?;
        // A session may have been opened when the agent started, and closed when it stopped.
        let is_in_time = node.summary.session.is_none() || node.start <= nodes[parent].end;
        (parent < id && is_in_time).then_some((parent, Link::Content))
    }
}
