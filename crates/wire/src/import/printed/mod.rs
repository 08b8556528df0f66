//! Reads values as Python, Node and protobuf print them, and gives them the names of the wire.
//!
//! No library reads these notations without the classes or the schema that wrote them.

mod cursor;
mod literal;
mod protobuf;
mod wire_names;

use cursor::Cursor;
use serde_json::Value;
pub(super) use wire_names::in_wire_names;

/// How a value is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Notation {
    Json,
    /// A dict, or the `repr` or `str` of a Pydantic model.
    Python,
    /// What `console.log` prints.
    JavaScript,
    Protobuf,
}

/// A value that was read.
pub(super) struct Printed {
    pub value: Value,
    /// Where its text ends.
    pub end: usize,
    pub notation: Notation,
    /// The printer left some of it out.
    pub is_abridged: bool,
}

/// Reads the value that starts at `start`. The error is the offset at which it stops being one.
pub(super) fn parse(text: &str, start: usize) -> Result<Printed, usize> {
    let mut cursor = Cursor::new(text, start);
    cursor.eat(", ");
    let opening = cursor.position;
    let is_protobuf = cursor.word().is_some() && (cursor.eat(" {") || cursor.eat(": \""));
    let after_name = cursor.position;
    cursor.position = opening;
    if !is_protobuf {
        return literal::parse(cursor);
    }
    match protobuf::parse(&mut cursor) {
        Some(value) => Ok(Printed {
            value,
            end: cursor.position,
            notation: Notation::Protobuf,
            is_abridged: false,
        }),
        // `console.log("task", task)` begins in the same way.
        None if text[..after_name].ends_with('{') => {
            literal::parse(Cursor::new(text, after_name - 1))
                .map_err(|stop| stop.max(cursor.position))
        }
        None => Err(cursor.position),
    }
}

/// Reads one printed `bytes` object, or the rest of a list of them.
pub(super) fn bytes_literals(text: &str) -> Option<Vec<Vec<u8>>> {
    let mut cursor = Cursor::new(text, 0);
    let mut all = Vec::new();
    while cursor.eat("b") {
        all.push(cursor.quoted(true)?);
        cursor.eat(", ");
    }
    (!all.is_empty()).then_some(all)
}
