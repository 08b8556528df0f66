//! Reads protobuf's text format, in which the Python SDK prints its events from 1.0 on.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::cursor::{Cursor, value_of_word};

/// The fields of A2A's messages that are lists. The text shows a list of one as a single value.
const REPEATED: [&str; 6] = [
    "parts",
    "content",
    "artifacts",
    "history",
    "extensions",
    "reference_task_ids",
];
const BINARY: [&str; 2] = ["raw", "file_with_bytes"];

type Fields<'a> = Vec<(&'a str, Value)>;

/// Reads one event: a single field that holds it, or else its own fields up to a blank line.
pub(super) fn parse(cursor: &mut Cursor<'_>) -> Option<Value> {
    let mut fields = vec![field(cursor)?];
    let is_wrapped = fields[0].1.is_object();
    while !is_wrapped && starts_another_field(cursor.rest(), fields[0].0) {
        cursor.skip_space();
        fields.push(field(cursor)?);
    }
    Some(message(fields))
}

/// Whether the next line goes on with the message whose first field was `first`.
fn starts_another_field(rest: &str, first: &str) -> bool {
    let mut next = Cursor::new(rest, 0);
    next.eat("\n")
        && next.word().is_some_and(|name| name != first)
        && (next.eat(" {") || next.eat(": "))
}

fn field<'a>(cursor: &mut Cursor<'a>) -> Option<(&'a str, Value)> {
    let name = cursor.word()?;
    if cursor.eat(" {") {
        return Some((name, nested(cursor)?));
    }
    cursor.eat(": ").then_some(())?;
    let value = if !cursor.rest().starts_with('"') {
        value_of_word(cursor.word()?)
    } else if BINARY.contains(&name) {
        BASE64.encode(cursor.quoted(true)?).into()
    } else {
        cursor.string(true)?.into()
    };
    Some((name, value))
}

fn nested(cursor: &mut Cursor<'_>) -> Option<Value> {
    cursor.enter()?;
    let mut fields = Vec::new();
    cursor.skip_space();
    while !cursor.eat("}") {
        fields.push(field(cursor)?);
        cursor.skip_space();
    }
    cursor.leave();
    Some(message(fields))
}

/// Gives a message its JSON form. The well-known types are told by their fields.
fn message(mut fields: Fields<'_>) -> Value {
    let first = fields.first().map_or("", |(name, _)| *name);
    match first {
        "fields" => fields.into_iter().map(|(_, entry)| member(entry)).collect(),
        "values" => fields.into_iter().map(|(_, value)| value).collect(),
        "null_value" => Value::Null,
        "list_value" if !fields[0].1.is_array() => json!([]),
        "string_value" | "number_value" | "bool_value" | "struct_value" | "list_value" => {
            fields.swap_remove(0).1
        }
        "seconds" => timestamp(&fields),
        _ => object(fields),
    }
}

fn member(mut entry: Value) -> (String, Value) {
    let key = entry["key"].as_str().unwrap_or_default().to_owned();
    (
        key,
        entry.get_mut("value").map(Value::take).unwrap_or_default(),
    )
}

fn timestamp(fields: &Fields<'_>) -> Value {
    let number = |index: usize| fields.get(index).and_then(|(_, value)| value.as_i64());
    let nanos = number(1).and_then(|nanos| nanos.try_into().ok());
    let time = Timestamp::new(number(0).unwrap_or(0), nanos.unwrap_or(0));
    time.map_or(Value::Null, |time| time.to_string().into())
}

fn object(fields: Fields<'_>) -> Value {
    let mut object = Map::new();
    for (name, value) in fields {
        // Before 1.0, the proto has other names than `message` for two fields.
        let key = match name {
            "msg" | "update" => "message",
            _ => name,
        };
        if !REPEATED.contains(&name) {
            object.insert(key.to_owned(), value);
        } else if let Value::Array(items) = object.entry(key).or_insert(json!([])) {
            items.push(value);
        }
    }
    object.into()
}
