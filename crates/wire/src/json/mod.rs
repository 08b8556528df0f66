//! A JSON index that keeps the position of every value.
//!
//! Findings point at bytes, and a mistyped field or half a surrogate pair must not stop the
//! reading. `serde_json` offers either positions (`RawValue`, parsed again at each level) or one
//! pass, so events are indexed here. Files that we trust to be well formed use `serde_json`.

mod parse;
mod unescape;

use std::borrow::Cow;
use std::ops::Range;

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
    /// The first departure from strict JSON that could be read all the same.
    pub lapse: Option<SyntaxError>,
}

impl Document<'_> {
    pub fn root(&self) -> Json<'_> {
        Json {
            document: self,
            index: 0,
        }
    }
}

/// A value in a [`Document`].
#[derive(Clone, Copy, Debug)]
pub struct Json<'a> {
    document: &'a Document<'a>,
    index: u32,
}

impl<'a> Json<'a> {
    #[inline(always)]
    fn node(self) -> Node {
        self.document.nodes[self.index as usize]
    }

    #[inline(always)]
    pub fn kind(self) -> Type {
        self.node().kind
    }

    #[inline(always)]
    pub fn span(self) -> Span {
        self.node().span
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
        let Node {
            kind,
            escaped,
            span,
            ..
        } = self.node();
        if kind != Type::String {
            return None;
        }
        let inner = &self.document.text[span.start as usize + 1..span.end as usize - 1];
        Some(if escaped {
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
    /// string of its JSON.
    pub fn to_value(self) -> serde_json::Value {
        serde_json::from_str(self.raw()).unwrap_or_else(|_| self.raw().into())
    }

    #[inline]
    pub fn has_lone_surrogate(self) -> bool {
        self.node().escaped && unescape::has_lone_surrogate(self.raw())
    }

    #[inline(always)]
    fn children(self, of: Type) -> impl Iterator<Item = Json<'a>> {
        let node = self.node();
        let end = if node.kind == of { node.next } else { 0 };
        let mut index = self.index + 1;
        std::iter::from_fn(move || {
            let child = (index < end).then_some(Json {
                document: self.document,
                index,
            })?;
            index = child.node().next;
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
        let Document { text, nodes, .. } = self.document;
        let node = self.node();
        let mut index = self.index + 1;
        let end = if node.kind == Type::Object {
            node.next
        } else {
            0
        };
        std::iter::from_fn(move || {
            let [key, value] = nodes.get(index as usize..end as usize)?.first_chunk()?;
            let member = Json {
                document: self.document,
                index: index + 1,
            };
            index = value.next;
            Some((
                &text.as_bytes()[key.span.start as usize + 1..key.span.end as usize - 1],
                member,
            ))
        })
    }

    /// The key that this object member stands under.
    pub(crate) fn key(self) -> Json<'a> {
        Json {
            document: self.document,
            index: self.index.saturating_sub(1),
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
