//! Finds the values of a sparse document, whose text the parser has already accepted.

use super::{Document, Json, Span, Type};

#[inline(always)]
pub(super) fn kind(json: Json<'_>) -> Type {
    match json.raw().as_bytes().first() {
        Some(b'{') => Type::Object,
        Some(b'[') => Type::Array,
        Some(b'"') => Type::String,
        Some(b't' | b'f') => Type::Bool,
        Some(b'n') => Type::Null,
        _ => Type::Number,
    }
}

#[cold]
pub(super) fn is_escaped(json: Json<'_>) -> bool {
    kind(json) == Type::String && json.raw().contains('\\')
}

/// Returns the offset after the opening bracket of `json`, or 0 if it does not have the type `of`.
#[cold]
pub(super) fn start_of_children(json: Json<'_>, of: Type) -> u32 {
    if kind(json) == of {
        json.span().start + 1
    } else {
        0
    }
}

/// Returns the span of the first key from `offset` on, and its value.
#[cold]
pub(super) fn next_member<'a>(document: &'a Document<'a>, offset: u32) -> Option<(Span, Json<'a>)> {
    let key = next_value(document, offset)?.span();
    Some((key, next_value(document, key.end)?))
}

/// Returns the first key or value from `offset` on, or `None` at the end of its container.
#[cold]
pub(super) fn next_value<'a>(document: &'a Document<'a>, offset: u32) -> Option<Json<'a>> {
    let bytes = document.text.as_bytes();
    let mut start = offset as usize;
    while let b',' | b':' | ..=b' ' = bytes.get(start)? {
        start += 1;
    }
    let end = match bytes[start] {
        b'}' | b']' => return None,
        b'{' | b'[' => end_of_container(document, start)?,
        b'"' => end_of_string(bytes, start)?,
        _ => {
            let is_past_it = |byte: &u8| matches!(byte, b',' | b'}' | b']' | ..=b' ');
            start + bytes[start..].iter().position(is_past_it)?
        }
    };
    Some(Json::unindexed(document, Span::new(start..end)))
}

/// Returns the key in front of an object's member.
#[cold]
pub(super) fn key_of(member: Json<'_>) -> Json<'_> {
    let before = &member.document.text.as_bytes()[..member.span().range().start];
    let mut quotes = memchr::memrchr_iter(b'"', before);
    let closing = quotes.next();
    // Every quote within the key follows a backslash, and the opening one cannot.
    let opening = quotes.find(|&at| !before[..at].ends_with(b"\\"));
    match opening.zip(closing) {
        Some((opening, closing)) => {
            Json::unindexed(member.document, Span::new(opening..closing + 1))
        }
        None => member,
    }
}

/// Looks up the end of a large array or object, and scans for that of a small one.
fn end_of_container(document: &Document<'_>, start: usize) -> Option<usize> {
    let nodes = document.nodes;
    if let Ok(index) = nodes.binary_search_by_key(&start, |node| node.span.range().start) {
        return Some(nodes[index].span.range().end);
    }
    let bytes = document.text.as_bytes();
    let mut depth = 0;
    let mut at = start;
    loop {
        match bytes.get(at)? {
            b'"' => at = end_of_string(bytes, at)? - 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Some(at + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

fn end_of_string(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}
