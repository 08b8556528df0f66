//! The bytes that a signature may stand for. The specification and the SDKs disagree on them.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::card::shape::{CARD, Edition, Field, Shape};

/// Fields that the proto marks `optional`, which stay even when set to their default.
const TRACKS_PRESENCE: [&str; 5] = [
    "streaming",
    "pushNotifications",
    "extendedAgentCard",
    "documentationUrl",
    "iconUrl",
];
/// The Python SDK's 0.3 model leaves these out when they have its default.
const DEFAULTS_IN_0_3: [(&str, &str); 2] = [
    ("protocolVersion", "0.3.0"),
    ("preferredTransport", "JSONRPC"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "SignatureForm")]
pub enum Form {
    /// A2A 1.0 §8.4.1: the card without its default values.
    Specification,
    /// As the official SDKs sign: also without unknown fields, and without anything empty.
    Sdk,
}

pub(super) struct Payload {
    pub form: Form,
    pub bytes: Vec<u8>,
    pub uncovered: Vec<String>,
}

pub(super) fn payloads(card: &Value) -> Vec<Payload> {
    let mut card = card.clone();
    card.as_object_mut()
        .map(|card| card.shift_remove("signatures"));
    let is_old = card.get("supportedInterfaces").is_none();
    let payload = |form, edition| {
        let mut pruner = Pruner {
            form,
            edition,
            uncovered: Vec::new(),
        };
        let mut json = card.clone();
        pruner.value(&mut json, &CARD, "");
        if form == Form::Sdk {
            drop_empty(&mut json);
        }
        let bytes = match edition {
            Edition::V10 => serde_json_canonicalizer::to_vec(&json).ok()?,
            _ => as_python_0_3(json),
        };
        Some(Payload {
            form,
            bytes,
            uncovered: pruner.uncovered,
        })
    };
    let forms = [
        (Form::Specification, Edition::V10),
        (Form::Sdk, if is_old { Edition::V03 } else { Edition::V10 }),
    ];
    forms
        .into_iter()
        .filter_map(|(form, edition)| payload(form, edition))
        .collect()
}

struct Pruner {
    form: Form,
    edition: Edition,
    uncovered: Vec<String>,
}

impl Pruner {
    fn value(&mut self, value: &mut Value, shape: &Shape, path: &str) {
        match (shape, value) {
            (Shape::List(shape), Value::Array(items)) => {
                (0..)
                    .zip(items)
                    .for_each(|(index, item)| self.value(item, shape, &format!("{path}[{index}]")));
            }
            (Shape::Map(shape), Value::Object(entries)) => {
                entries
                    .iter_mut()
                    .for_each(|(key, entry)| self.value(entry, shape, &format!("{path}.{key}")));
            }
            (Shape::Object(fields) | Shape::Wrapped(fields), Value::Object(object)) => {
                self.object(object, fields, path)
            }
            _ => {}
        }
    }

    fn object(&mut self, object: &mut Map<String, Value>, fields: &[Field], path: &str) {
        object.retain(|name, value| {
            let path = format!("{path}.{name}").trim_start_matches('.').to_owned();
            let Some(field) = fields
                .iter()
                .find(|field| field.name == name && field.known.contains(&self.edition))
            else {
                self.uncovered
                    .extend((self.form == Form::Sdk).then_some(path));
                return self.form == Form::Specification;
            };
            self.value(value, &field.shape, &path);
            let is_required = field
                .required
                .as_ref()
                .is_some_and(|editions| editions.contains(&self.edition));
            let is_default = match field.shape {
                Shape::Boolean => *value == false && self.edition == Edition::V10,
                Shape::Text | Shape::List(_) | Shape::Map(_) => is_empty(value),
                _ => false,
            };
            !value.is_null()
                && (!is_default || is_required || TRACKS_PRESENCE.contains(&field.name))
        });
    }
}

fn is_empty(value: &Value) -> bool {
    value == ""
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(Map::is_empty)
}

fn drop_empty(value: &mut Value) {
    let keeps = |inner: &mut Value| {
        drop_empty(inner);
        !is_empty(inner) && !inner.is_null()
    };
    match value {
        Value::Array(items) => items.retain_mut(keeps),
        Value::Object(entries) => entries.retain(|_, entry| keeps(entry)),
        _ => {}
    }
}

/// That SDK signs `json.dumps` with sorted keys, which escapes all but ASCII, and drops its model's defaults.
fn as_python_0_3(mut card: Value) -> Vec<u8> {
    if let Some(fields) = card.as_object_mut() {
        fields.retain(|name, value| {
            !DEFAULTS_IN_0_3.contains(&(name, value.as_str().unwrap_or_default()))
        });
    }
    let schemes = card
        .get_mut("securitySchemes")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flatten();
    schemes
        .filter_map(|(_, scheme)| scheme.as_object_mut())
        .for_each(|scheme| _ = scheme.remove("type"));
    drop_empty(&mut card);
    card.sort_all_objects();
    let escape = |unit: u16| {
        if unit < 0x7f {
            char::from(unit as u8).to_string()
        } else {
            format!("\\u{unit:04x}")
        }
    };
    card.to_string()
        .encode_utf16()
        .map(escape)
        .collect::<String>()
        .into_bytes()
}
