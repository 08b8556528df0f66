//! The parts of a request that the user says do not count.

use a2alab_capture::mask::for_each_string;
use regex::Regex;
use serde_json::Value;
use serde_json_path::JsonPath;

/// Something in a request's body that may differ from its recording.
#[derive(Clone, Debug)]
pub enum Ignored {
    Field(JsonPath),
    /// Text in any string.
    Text(Regex),
}

/// A field is not written as it should be.
#[derive(Debug, thiserror::Error)]
#[error("\"{field}\" is neither a field's name, such as metadata.run, nor a JSONPath ({cause})")]
pub struct IgnoreError {
    field: String,
    cause: String,
}

impl Ignored {
    /// Reads a JSONPath, or the name of a field at any depth, such as `user` or `metadata.run`.
    pub fn field(field: &str) -> Result<Self, IgnoreError> {
        let quoted = |key: &str| format!("[{}]", Value::from(key));
        let is_plain =
            !field.contains(['$', '[', '*', ' ']) && !field.split('.').any(str::is_empty);
        let path = if is_plain {
            format!("$..{}", field.split('.').map(quoted).collect::<String>())
        } else if field.starts_with('$') {
            field.to_owned()
        } else {
            format!("$..{field}")
        };
        let parsed = JsonPath::parse(&path).map_err(|error| IgnoreError {
            field: field.to_owned(),
            cause: error.message().to_owned(),
        });
        parsed.map(Self::Field)
    }

    pub(super) fn remove_from(&self, body: &mut Value) {
        match self {
            Self::Field(path) => {
                let found = path.query_located(body);
                let pointers: Vec<_> = found.locations().map(|at| at.to_json_pointer()).collect();
                for pointer in pointers {
                    remove_at(body, &pointer);
                }
            }
            Self::Text(pattern) => for_each_string(body, &mut |text| {
                *text = pattern.replace_all(text, "").into_owned();
            }),
        }
    }
}

/// Removes a field. An item of a list becomes null, so that the others keep their places.
fn remove_at(body: &mut Value, pointer: &str) {
    let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
    if let Some(Value::Object(fields)) = body.pointer_mut(parent) {
        fields.swap_remove(&key.replace("~1", "/").replace("~0", "~"));
    } else if let Some(item) = body.pointer_mut(pointer) {
        *item = Value::Null;
    }
}
