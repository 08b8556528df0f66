//! Finds the parent of each call. Where the evidence leaves two, it has none.
//!
//! The calls that were open when a call began are its candidates, and each kind of evidence narrows
//! them. One link can decide another, so the calls are gone through again until nothing changes.

mod candidates;
mod content;
mod groups;
mod tool_calls;

use foldhash::HashSet;

use self::candidates::OpenCalls;
use self::groups::Groups;
use self::tool_calls::ToolCalls;
use super::node::{HopEnd, HopKind, Node};
use crate::report::Link;
use crate::summary::{Digest, RecordedBy};

/// Later rounds find next to nothing, and each costs as much as the first.
const MOST_ROUNDS: usize = 6;
/// A chain of calls is followed no deeper, which bounds every walk through a tree.
const MAX_DEPTH: usize = 64;

/// Sets each node's parent and children.
pub(super) fn link(nodes: &mut [Node<'_>]) {
    let is_one_service = nodes.windows(2).all(|two| two[0].service == two[1].service);
    if is_one_service {
        return;
    }
    let mut join = Join::new(nodes);
    for round in 0..MOST_ROUNDS {
        let linked = join.round(nodes, round > 0);
        if linked == 0 && round > 0 {
            break;
        }
    }
    for candidate in join.possible_model_callers {
        nodes[candidate].may_lack_model_calls = true;
    }
    for id in 0..nodes.len() {
        if let Some((parent, _)) = nodes[id].parent {
            nodes[parent].children.push(id);
            if nodes[id].kind == HopKind::Model {
                nodes[parent].models.push(id);
            }
        }
    }
}

/// What is known so far, beside the links themselves.
struct Join<'a> {
    tool_calls: ToolCalls<'a>,
    /// Pairs of a service and one that it was shown to call.
    callers: HashSet<(Digest, Digest)>,
    /// The agents that got a message while no other call was open, and so have callers of their own.
    entry_points: HashSet<Digest>,
    /// The candidates of the calls to models that the last round left without a parent.
    possible_model_callers: HashSet<usize>,
}

/// The candidates of one call, and the best evidence that has narrowed them.
struct Choice {
    left: Vec<usize>,
    link: Link,
    /// It may be a second user's message, and the candidates only the first one's calls.
    may_be_another_user: bool,
}

impl Choice {
    /// Keeps only `matching`, unless it is empty. Returns whether it did.
    fn narrow(&mut self, matching: Vec<usize>, link: Link) -> bool {
        if matching.is_empty() {
            return false;
        }
        self.left = matching;
        self.link = self.link.min(link);
        true
    }

    fn those(&self, keeps: impl Fn(usize) -> bool) -> Vec<usize> {
        self.left.iter().copied().filter(|id| keeps(*id)).collect()
    }

    /// Returns the candidates that caused none of the others.
    fn innermost(&self, nodes: &[Node<'_>]) -> Vec<usize> {
        let above = self.left.iter().flat_map(|id| ancestors(nodes, *id));
        let above: HashSet<_> = above.collect();
        self.those(|id| !above.contains(&id))
    }

    fn only(&self) -> Option<(usize, Link)> {
        (self.left.len() == 1).then(|| (self.left[0], self.link))
    }
}

fn ancestors(nodes: &[Node<'_>], id: usize) -> impl Iterator<Item = usize> {
    let parent = |id: &usize| nodes[*id].parent.map(|(parent, _)| parent);
    std::iter::successors(parent(&id), parent)
}

impl<'a> Join<'a> {
    fn new(nodes: &[Node<'a>]) -> Self {
        Self {
            tool_calls: ToolCalls::new(nodes),
            callers: HashSet::default(),
            entry_points: HashSet::default(),
            possible_model_callers: HashSet::default(),
        }
    }

    /// Tries each call that has no parent yet, and returns how many got one. Time alone counts only
    /// after the first round, which shows who calls whom.
    fn round(&mut self, nodes: &mut [Node<'a>], may_go_by_time: bool) -> usize {
        let groups = Groups::of(nodes);
        let mut open = OpenCalls::default();
        let mut linked = 0;
        self.possible_model_callers.clear();
        self.tool_calls.rewind();
        for id in 0..nodes.len() {
            open.advance(nodes, id);
            self.tool_calls.advance(nodes[id].start);
            let node = &nodes[id];
            // What our own client sends has no cause among the calls.
            if node.parent.is_some() || node.summary.recorder == RecordedBy::Client {
                continue;
            }
            let mut choice = Choice {
                left: open.candidates_for(nodes, id),
                link: Link::Time,
                may_be_another_user: node.run.caller.is_none()
                    && self.entry_points.contains(&node.service)
                    && open.has_message_to_same_service(nodes, id),
            };
            if choice.left.is_empty() && node.kind == HopKind::Message {
                self.entry_points.insert(node.service);
            }
            let found = groups
                .parent_of(nodes, id)
                .or_else(|| self.choose(nodes, id, &mut choice))
                .filter(|(_, link)| may_go_by_time || *link != Link::Time)
                .filter(|(parent, _)| ancestors(nodes, *parent).count() < MAX_DEPTH);
            if let Some((parent, link)) = found {
                if link != Link::Time {
                    self.callers.insert((nodes[parent].service, node.service));
                }
                nodes[id].parent = found;
                linked += 1;
            } else if node.kind == HopKind::Model {
                self.possible_model_callers.extend(choice.left);
            }
        }
        linked
    }

    fn choose(
        &mut self,
        nodes: &[Node<'a>],
        id: usize,
        choice: &mut Choice,
    ) -> Option<(usize, Link)> {
        let node = &nodes[id];
        if let Some(trace) = node.summary.trace {
            let in_trace = choice.those(|other| nodes[other].summary.trace == Some(trace));
            choice.narrow(in_trace, Link::Traceparent);
        }
        if let Some(parent) = self.tool_calls.parent_of(nodes, id, &choice.left) {
            choice.narrow(vec![parent], Link::Content);
            return choice.only();
        }

        if choice.may_be_another_user && choice.link != Link::Traceparent {
            return None;
        }

        let quoted = content::quoted_by(nodes, id, &choice.left);
        let is_quoted = choice.narrow(quoted, Link::Content);
        // A call that is over can be a parent only on evidence, and only if no open call has it too.
        let still_open = choice.those(|other| node.start <= nodes[other].end);
        if !still_open.is_empty() || choice.link == Link::Time {
            choice.left = still_open;
        }
        if is_quoted {
            let outlasting = choice.those(|other| {
                nodes[other].ending != HopEnd::Whole || node.end <= nodes[other].end
            });
            choice.narrow(outlasting, Link::Content);
        }

        let is_one_chain = choice.innermost(nodes).len() == 1;
        let is_answered = if node.kind == HopKind::Message && is_one_chain {
            // Two agents that get one message at once look like a chain, but for the answer.
            let users = choice.those(|other| content::draws_on(nodes, other, id));
            choice.narrow(users, Link::Content)
        } else if is_quoted && is_one_chain {
            true
        } else {
            let repeaters = content::repeating(nodes, id, &choice.left);
            choice.narrow(repeaters, Link::Content)
        };
        if is_answered {
            choice.left = choice.innermost(nodes);
            return choice.only();
        }
        self.choose_by_time(nodes, id, choice)
    }

    /// Decides a call whose answer shows nothing.
    fn choose_by_time(
        &self,
        nodes: &[Node<'a>],
        id: usize,
        choice: &mut Choice,
    ) -> Option<(usize, Link)> {
        let node = &nodes[id];
        if node.kind != HopKind::Message {
            let is_known_caller =
                |other: usize| self.callers.contains(&(nodes[other].service, node.service));
            // Models are shared, so one known caller rules out no other.
            if node.kind != HopKind::Model && choice.innermost(nodes).len() == 1 {
                choice.narrow(choice.those(is_known_caller), Link::Time);
            }
            return choice.only();
        }
        let (parent, link) = choice.only()?;
        let may_be_from_outside = match link {
            Link::Time => self.entry_points.contains(&node.service),
            _ => content::are_sent_together(&nodes[parent], node),
        };
        (node.run.caller.is_some() || !may_be_from_outside).then_some((parent, link))
    }
}
