//! Calls to several services, joined into trees: which call caused which.

mod arguments;
mod join;
mod node;
mod queries;
mod retries;
pub mod tool_result;

use std::ops::Deref;

pub use arguments::has_broken_arguments;
pub use node::{HopEnd, HopKind, Node, between};

use crate::report::Run;

/// The calls of a recording that have times, in the order in which they began.
pub struct Hops<'a> {
    nodes: Vec<Node<'a>>,
}

/// One call, with access to the calls around it.
#[derive(Clone, Copy)]
pub struct Hop<'a> {
    nodes: &'a [Node<'a>],
    /// Its place among the calls, by start.
    pub id: usize,
}

impl<'a> Hops<'a> {
    /// Finds the parent of each of `runs`.
    pub fn join(runs: &'a [Run]) -> Self {
        let mut nodes = node::nodes_of(runs);
        join::link(&mut nodes);
        retries::mark(&mut nodes);
        Self { nodes }
    }

    pub fn iter(&self) -> impl Iterator<Item = Hop<'_>> + Clone {
        let nodes = &self.nodes[..];
        (0..nodes.len()).map(move |id| Hop { nodes, id })
    }
}

impl<'a> Deref for Hop<'a> {
    type Target = Node<'a>;

    fn deref(&self) -> &Node<'a> {
        self.node()
    }
}

impl<'a> Hop<'a> {
    pub fn node(self) -> &'a Node<'a> {
        &self.nodes[self.id]
    }

    pub fn other(self, id: usize) -> Self {
        Self { id, ..self }
    }

    pub fn parent(self) -> Option<Self> {
        self.node().parent.map(|(id, _)| self.other(id))
    }

    /// The calls that it made, in the order in which they began.
    pub fn children(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        self.node().children.iter().map(move |id| self.other(*id))
    }

    /// Those of its children that went to a model.
    pub fn model_calls(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        self.node().models.iter().map(move |id| self.other(*id))
    }

    /// The call that began its trace.
    pub fn root(self) -> Self {
        let above = std::iter::successors(self.parent(), |hop| hop.parent());
        above.last().unwrap_or(self)
    }

    pub fn depth(self) -> usize {
        std::iter::successors(self.parent(), |hop| hop.parent()).count()
    }
}
