//! Takes out the fields that a protocol says carry no meaning, and sorts what has no order.

use a2alab_check::volatile;
use a2alab_wire::protocols::RequestFields;
use serde_json::Value;

/// The shape of the body that [`RequestKey::of_turn`](super::RequestKey::of_turn) makes.
pub(super) const OF_TURN: RequestFields = RequestFields {
    tools: &["tools"],
    results: "messages",
    is_result: |message| message["role"] == "tool",
    ..RequestFields::NONE
};

/// Gives `body` its canonical form, and returns the generated ids that it had.
pub(super) fn normalize(body: &mut Value, shape: &RequestFields) -> Vec<String> {
    for path in shape.ignored {
        remove(body, path);
    }
    let mut ids = Vec::<String>::new();
    for path in shape.ids {
        visit(body, path, &mut |value| {
            if let Value::String(id) = value {
                let known = ids.iter().rposition(|known| known == id);
                let placeholder = format!("<id {}>", known.unwrap_or(ids.len()) + 1);
                let id = std::mem::replace(id, placeholder);
                if known.is_none() {
                    ids.push(id);
                }
            }
        });
    }
    parse_arguments(body);
    body.sort_all_objects();
    for path in shape.tools {
        visit(body, path, &mut |tools| {
            sort_required_names(tools);
            if let Value::Array(tools) = tools {
                tools.sort_by_cached_key(|tool| (name_of(tool).to_owned(), tool.to_string()));
            }
        });
    }
    visit(body, shape.results, &mut |list| {
        let items = list.as_array_mut().map_or(&mut [][..], Vec::as_mut_slice);
        let are_results =
            |one: &Value, next: &Value| (shape.is_result)(one) && (shape.is_result)(next);
        for results in items.chunk_by_mut(are_results) {
            results.sort_by_cached_key(|result| volatile::blanked(&result.to_string()));
        }
    });
    ids
}

/// Splits the first key off a path.
fn first_key(path: &str) -> (std::borrow::Cow<'_, str>, Option<&str>) {
    let (key, rest) = match path.split_once('/') {
        Some((key, rest)) => (key, Some(rest)),
        None => (path, None),
    };
    if key.contains('~') {
        (key.replace("~1", "/").into(), rest)
    } else {
        (key.into(), rest)
    }
}

/// Calls `edit` on each value at `path`.
fn visit(value: &mut Value, path: &str, edit: &mut impl FnMut(&mut Value)) {
    let (key, rest) = first_key(path);
    let mut enter = |inner: &mut Value| match rest {
        Some(rest) => visit(inner, rest, edit),
        None => edit(inner),
    };
    match value {
        Value::Array(items) if key == "*" => items.iter_mut().for_each(enter),
        Value::Object(fields) => {
            if let Some(inner) = fields.get_mut(&*key) {
                enter(inner);
            }
        }
        _ => {}
    }
}

/// Removes the fields at `path`, and each object that held nothing else.
pub(super) fn remove(value: &mut Value, path: &str) {
    let (key, rest) = first_key(path);
    match (value, rest) {
        (Value::Array(items), Some(rest)) if key == "*" => {
            for item in items {
                remove(item, rest);
            }
        }
        (Value::Object(fields), Some(rest)) => {
            if let Some(inner) = fields.get_mut(&*key) {
                remove(inner, rest);
                if inner.as_object().is_some_and(|inner| inner.is_empty()) {
                    fields.swap_remove(&*key);
                }
            }
        }
        (Value::Object(fields), None) => _ = fields.swap_remove(&*key),
        _ => {}
    }
}

/// Parses the arguments that tool calls have as text, since their spacing and order say nothing.
fn parse_arguments(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(parse_arguments),
        Value::Object(fields) => {
            for (key, field) in fields {
                if key == "arguments"
                    && let Value::String(text) = field
                    && let Ok(parsed @ Value::Object(_)) = serde_json::from_str(text)
                {
                    *field = parsed;
                } else {
                    parse_arguments(field);
                }
            }
        }
        _ => {}
    }
}

/// Sorts the `required` of each schema. Python makes that list from a set, whose order varies.
fn sort_required_names(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(sort_required_names),
        Value::Object(fields) => {
            if let Some(Value::Array(names)) = fields.get_mut("required") {
                names.sort_by_cached_key(Value::to_string);
            }
            fields.values_mut().for_each(sort_required_names);
        }
        _ => {}
    }
}

fn name_of(tool: &Value) -> &str {
    let name = tool["name"].as_str().or(tool["function"]["name"].as_str());
    name.unwrap_or_default()
}
