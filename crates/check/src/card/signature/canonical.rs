//! Builds the bytes that a signature may cover. The specification and the SDKs disagree on them.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::card::fields::{CARD, CardVersion, Field, FieldType};

/// Fields that the proto marks `optional`, which stay even when set to their default.
const TRACKS_PRESENCE: [&str; 5] = [
    "streaming",
    "pushNotifications",
    "extendedAgentCard",
    "documentationUrl",
    "iconUrl",
];
/// Fields that the Python SDK's 0.3 model leaves out when they have these values.
const DEFAULTS_IN_0_3: [(&str, &str); 2] = [
    ("protocolVersion", "0.3.0"),
    ("preferredTransport", "JSONRPC"),
];

/// A way to turn a card into the bytes that are signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "SignatureForm")]
pub enum SignatureForm {
    /// A2A 1.0 §8.4.1: the card without its default values.
    Specification,
    /// As the official SDKs sign: also without unknown fields, and without anything empty.
    Sdk,
}

/// A card in one canonical form, as a signer would have signed it.
pub(super) struct Payload {
    pub form: SignatureForm,
    pub bytes: Vec<u8>,
    /// The paths of the card's fields that this form leaves out.
    pub uncovered: Vec<String>,
}

/// Builds the card's payload in each canonical form.
pub(super) fn payloads(card: &Value) -> Vec<Payload> {
    let mut unsigned = card.clone();
    if let Some(fields) = unsigned.as_object_mut() {
        fields.shift_remove("signatures");
    }
    let sdk_version = if unsigned.get("supportedInterfaces").is_some() {
        CardVersion::V10
    } else {
        CardVersion::V03
    };
    let payloads = [
        payload(
            unsigned.clone(),
            SignatureForm::Specification,
            CardVersion::V10,
        ),
        payload(unsigned, SignatureForm::Sdk, sdk_version),
    ];
    payloads.into_iter().flatten().collect()
}

fn payload(mut card: Value, form: SignatureForm, version: CardVersion) -> Option<Payload> {
    let mut pruner = Pruner {
        form,
        version,
        uncovered: Vec::new(),
    };
    pruner.prune_value(&mut card, &CARD, "");
    if form == SignatureForm::Sdk {
        drop_empty(&mut card);
    }
    let bytes = match version {
        CardVersion::V10 => serde_json_canonicalizer::to_vec(&card).ok()?,
        _ => as_python_0_3(card),
    };
    Some(Payload {
        form,
        bytes,
        uncovered: pruner.uncovered,
    })
}

/// Removes the fields that a canonical form leaves out.
struct Pruner {
    form: SignatureForm,
    version: CardVersion,
    uncovered: Vec<String>,
}

impl Pruner {
    fn prune_value(&mut self, value: &mut Value, field_type: &FieldType, path: &str) {
        match (field_type, value) {
            (FieldType::List(item_type), Value::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.prune_value(item, item_type, &format!("{path}[{index}]"));
                }
            }
            (FieldType::Map(entry_type), Value::Object(entries)) => {
                for (key, entry) in entries {
                    self.prune_value(entry, entry_type, &format!("{path}.{key}"));
                }
            }
            (FieldType::Object(fields) | FieldType::Wrapped(fields), Value::Object(object)) => {
                self.prune_object(object, fields, path);
            }
            _ => {}
        }
    }

    fn prune_object(&mut self, object: &mut Map<String, Value>, fields: &[Field], path: &str) {
        object.retain(|name, value| {
            let path = format!("{path}.{name}").trim_start_matches('.').to_owned();
            let field = fields
                .iter()
                .find(|field| field.name == name && field.is_known_in(self.version));
            let Some(field) = field else {
                // The specification signs unknown fields, and the SDKs drop them.
                if self.form == SignatureForm::Sdk {
                    self.uncovered.push(path);
                }
                return self.form == SignatureForm::Specification;
            };
            self.prune_value(value, &field.field_type, &path);
            let is_required = field.is_required_in(self.version);
            let is_default = match field.field_type {
                FieldType::Boolean => *value == false && self.version == CardVersion::V10,
                FieldType::Text | FieldType::List(_) | FieldType::Map(_) => is_empty(value),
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

/// Removes nulls and empty values, at every depth.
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

/// Serializes the card as the 0.3 Python SDK does before it signs: without its model's defaults,
/// and by `json.dumps` with sorted keys, which escapes all but ASCII.
fn as_python_0_3(mut card: Value) -> Vec<u8> {
    if let Some(fields) = card.as_object_mut() {
        fields.retain(|name, value| {
            !DEFAULTS_IN_0_3.contains(&(name, value.as_str().unwrap_or_default()))
        });
    }
    if let Some(schemes) = card
        .get_mut("securitySchemes")
        .and_then(Value::as_object_mut)
    {
        for scheme in schemes.values_mut().filter_map(Value::as_object_mut) {
            scheme.remove("type");
        }
    }
    drop_empty(&mut card);
    card.sort_all_objects();

    let mut ascii = String::new();
    for unit in card.to_string().encode_utf16() {
        if unit < 0x7f {
            ascii.push(char::from(unit as u8));
        } else {
            ascii.push_str(&format!("\\u{unit:04x}"));
        }
    }
    ascii.into_bytes()
}
