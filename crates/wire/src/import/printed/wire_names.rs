//! Turns an event as an SDK holds it into the event as the wire has it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::Notation;
use crate::a2a::JsonEncoding;
use crate::a2a::request::camel_case;
use crate::json::{Json, parse_within_limit};
use crate::state::State;

/// Python's snake case, or the `$case` and the numbered enums of the JavaScript SDK.
static SDK_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(\$case|(task|context|message|artifact)_id)":|"(state|role)": ?[0-9]"#)
        .expect("the pattern is valid")
});

/// Returns the event with the wire's names, or `None` if it has them.
///
/// JSON in an envelope is left as it is. No SDK writes its own names there, but a faulty agent does.
pub(in crate::import) fn in_wire_names(json: Json<'_>, notation: Notation) -> Option<String> {
    let is_as_sent = notation == Notation::Json && json.get("jsonrpc").is_some();
    if is_as_sent || !SDK_NAME.is_match(json.raw()) {
        return None;
    }
    let held = parse_within_limit(json.raw().as_bytes())?;
    let renamed = rename(held.clone());
    (renamed != held).then(|| renamed.to_string())
}

fn rename(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(rename).collect(),
        Value::Object(members) => {
            let renamed: Map<_, _> = members.into_iter().map(rename_member).collect();
            renamed.into()
        }
        other => other,
    }
}

fn rename_member((mut key, mut value): (String, Value)) -> (String, Value) {
    if key != "metadata"
        && key != "data"
        && let Some(case) = value["$case"].as_str()
    {
        key = case.to_owned();
        value = value["value"].take();
    }
    let value = match (key.as_str(), value.as_u64()) {
        // These hold the agent's own keys.
        ("metadata" | "data", _) => value,
        ("state", Some(number)) => State::from_number(number as usize)
            .spelled(JsonEncoding::Proto10)
            .into(),
        ("role", Some(1)) => "ROLE_USER".into(),
        ("role", Some(2)) => "ROLE_AGENT".into(),
        _ => rename(value),
    };
    (camel_case(&key), value)
}
