//! A JSON index that keeps the position of every value.
//!
//! Findings point at bytes, and a mistyped field or half a surrogate pair must not stop the
//! reading. `serde_json` offers either positions (`RawValue`, parsed again at each level) or one
//! pass, so events are indexed here. Files that we trust to be well formed use `serde_json`.
//!
//! A node costs 16 bytes, and a value may have as few as two. So a long text gets nodes only for its
//! large arrays and objects, and its other values are found by scanning when they are asked for.

mod owned;
mod parse;
mod scan;
mod unescape;

use std::borrow::Cow;
use std::ops::Range;

pub use owned::{MAX_PARSED_VALUES, RawJson, parse_within_limit};
pub use parse::{MAX_DEPTH, Parser, SyntaxError, SyntaxProblem};
pub use unescape::unescape;

/// A byte range in the text of one event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// Makes a span. Its ends fit in 32 bits, since the frame decoder refuses larger events.
    pub fn new(range: Range<usize>) -> Self {
        Self {
            start: range.start as u32,
            end: range.end as u32,
        }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The type of a JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

impl Type {
    pub fn described(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool => "a boolean",
            Self::Number => "a number",
            Self::String => "a string",
            Self::Array => "an array",
            Self::Object => "an object",
        }
    }
}

/// One value in the index. Nodes lie in document order, and an object's children alternate between
/// key and value.
#[derive(Clone, Copy, Debug)]
struct Node {
    kind: Type,
    escaped: bool,
    span: Span,
    /// The index of the first node after this one's children.
    next: u32,
}

/// One parsed value and the text that it lies in.
#[derive(Debug)]
pub struct Document<'a> {
    text: &'a str,
    nodes: &'a [Node],
    /// The span of the root, if only the large arrays and objects have a node.
    sparse_root: Option<Span>,
    /// The first departure from strict JSON that could be read all the same.
    pub lapse: Option<SyntaxError>,
}

impl Document<'_> {
    pub fn root(&self) -> Json<'_> {
        match self.sparse_root {
            Some(span) => Json::unindexed(self, span),
            None => Json::indexed(self, 0),
        }
    }
}

/// A value in a [`Document`].
#[derive(Clone, Copy, Debug)]
pub struct Json<'a> {
    document: &'a Document<'a>,
    /// The index of its node. In a sparse document it is the value's span instead, with the end in
    /// the high half, which puts it past every node.
    place: u64,
}

impl<'a> Json<'a> {
    #[inline(always)]
    fn indexed(document: &'a Document<'a>, index: usize) -> Self {
        Self {
            document,
            place: index as u64,
        }
    }

    fn unindexed(document: &'a Document<'a>, span: Span) -> Self {
        Self {
            document,
            place: u64::from(span.end) << u32::BITS | u64::from(span.start),
        }
    }

    #[inline(always)]
    fn node(self) -> Option<&'a Node> {
        self.document.nodes.get(usize::try_from(self.place).ok()?)
    }

    #[inline(always)]
    pub fn kind(self) -> Type {
        match self.node() {
            Some(node) => node.kind,
            None => scan::kind(self),
        }
    }

    #[inline(always)]
    pub fn span(self) -> Span {
        match self.node() {
            Some(node) => node.span,
            None => Span {
                start: self.place as u32,
                end: (self.place >> u32::BITS) as u32,
            },
        }
    }

    /// Whether this is a string with an escape in it.
    #[inline(always)]
    fn is_escaped(self) -> bool {
        match self.node() {
            Some(node) => node.escaped,
            None => scan::is_escaped(self),
        }
    }

    /// The value as it was written, quotes and escapes included.
    #[inline(always)]
    pub fn raw(self) -> &'a str {
        &self.document.text[self.span().range()]
    }

    pub fn as_bool(self) -> Option<bool> {
        (self.kind() == Type::Bool).then(|| self.raw() == "true")
    }

    /// The content of a string. A lone surrogate becomes U+FFFD.
    #[inline(always)]
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        let span = match self.node() {
            Some(node) if node.kind != Type::String => return None,
            Some(node) if !node.escaped => node.span,
            _ => return self.unescaped(),
        };
        Some(Cow::Borrowed(
            &self.document.text[span.start as usize + 1..span.end as usize - 1],
        ))
    }

    /// Like [`Self::as_str`], for a value that has escapes or has no node.
    fn unescaped(self) -> Option<Cow<'a, str>> {
        let inner = self.raw().strip_prefix('"')?.strip_suffix('"')?;
        Some(if self.is_escaped() {
            Cow::Owned(unescape::unescape(inner))
        } else {
            Cow::Borrowed(inner)
        })
    }

    /// A string's content, or any other value as it was written.
    #[inline(always)]
    pub fn to_text(self) -> Cow<'a, str> {
        self.as_str().unwrap_or(Cow::Borrowed(self.raw()))
    }

    /// An owned copy. What only this parser reads, such as half a surrogate pair, comes out as a
    /// string of its JSON. So does a value that holds more than [`MAX_PARSED_VALUES`].
    pub fn to_value(self) -> serde_json::Value {
        parse_within_limit(self.raw().as_bytes()).unwrap_or_else(|| self.raw().into())
    }

    #[inline]
    pub fn has_lone_surrogate(self) -> bool {
        self.is_escaped() && unescape::has_lone_surrogate(self.raw())
    }

    /// Returns the nodes that lie within this value, and the offset from which to scan for its
    /// children. The offset is 0 unless the document is sparse. Neither gives anything unless the
    /// value has the type `of`.
    #[inline(always)]
    fn inside(self, of: Type) -> (Range<usize>, u32) {
        match self.node() {
            Some(node) if node.kind == of => (self.place as usize + 1..node.next as usize, 0),
            Some(_) => (0..0, 0),
            None => (0..0, scan::start_of_children(self, of)),
        }
    }

    #[inline(always)]
    fn children(self, of: Type) -> impl Iterator<Item = Json<'a>> {
        let document = self.document;
        let (mut nodes, mut offset) = self.inside(of);
        std::iter::from_fn(move || {
            if !nodes.is_empty() {
                let child = Json::indexed(document, nodes.start);
                nodes.start = document.nodes[nodes.start].next as usize;
                return Some(child);
            }
            let child = (offset > 0).then(|| scan::next_value(document, offset))??;
            offset = child.span().end;
            Some(child)
        })
    }

    /// An array's items; nothing for any other value.
    pub fn items(self) -> impl Iterator<Item = Json<'a>> {
        self.children(Type::Array)
    }

    /// An object's keys and values; nothing for any other value.
    #[inline(always)]
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Json<'a>)> {
        let mut children = self.children(Type::Object);
        std::iter::from_fn(move || Some((children.next()?.as_str()?, children.next()?)))
    }

    /// Like [`Self::members`], with each key as it was written. It is for the hot path.
    #[inline(always)]
    pub(crate) fn raw_members(self) -> impl Iterator<Item = (&'a [u8], Json<'a>)> {
        let document = self.document;
        let (mut nodes, mut offset) = self.inside(Type::Object);
        std::iter::from_fn(move || {
            let (key, member) = if !nodes.is_empty() {
                let value = document.nodes.get(nodes.start + 1)?;
                let key = document.nodes.get(nodes.start)?;
                let member = Json::indexed(document, nodes.start + 1);
                nodes.start = value.next as usize;
                (key.span, member)
            } else {
                let (key, member) = (offset > 0).then(|| scan::next_member(document, offset))??;
                offset = member.span().end;
                (key, member)
            };
            let name = &document.text.as_bytes()[key.start as usize + 1..key.end as usize - 1];
            Some((name, member))
        })
    }

    /// The key that this object member stands under.
    pub(crate) fn key(self) -> Json<'a> {
        match self.node() {
            Some(_) => Json::indexed(self.document, (self.place as usize).saturating_sub(1)),
            None => scan::key_of(self),
        }
    }

    /// The span of the key that this object member stands under.
    pub fn key_span(self) -> Span {
        self.key().span()
    }

    /// The member called `key`. Null reads as absent.
    #[inline(always)]
    pub fn get(self, key: &str) -> Option<Json<'a>> {
        self.raw_members()
            .find(|(name, _)| *name == key.as_bytes())
            .map(|(_, value)| value)
            .filter(|v| v.kind() != Type::Null)
    }
}

#[cfg(test)]
mod tests;
