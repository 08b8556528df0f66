//! Checks JSON against a table of fields, as pydantic and protobuf's JSON parser do.

use a2alab_wire::event::Kind;
use a2alab_wire::json::{Json, Type};

pub(super) type Fields = &'static [(&'static str, Need, Value)];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    Required,
    Optional,
}

#[derive(Clone, Copy)]
pub(super) enum Value {
    Any,
    Text,
    Flag,
    /// Any object.
    Map,
    Timestamp,
    OneOf(&'static [&'static str]),
    Object(Fields),
    /// An object that fits any of the tables.
    Either(&'static [Fields]),
    List(&'static Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Validator {
    Pydantic,
    StrictProto,
    /// With `ignore_unknown_fields`, which also lets unknown enum names through.
    LenientProto,
}

/// Both validators also take a field's name in snake case.
pub(super) fn field<'a>(object: Json<'a>, name: &str) -> Option<Json<'a>> {
    object
        .members()
        .filter(|(key, _)| is_named(key, name))
        .last()
        .map(|(_, value)| value)
        .filter(|value| value.kind() != Type::Null)
}

fn is_named(key: &str, name: &str) -> bool {
    key == name || (key.contains('_') && key.replace('_', "").eq_ignore_ascii_case(name))
}

/// The payloads that proto-JSON wrapper keys hold.
pub(super) fn wrapped(item: Json<'_>) -> impl Iterator<Item = (Kind, Json<'_>)> {
    let keys = [
        (Kind::Task, "task"),
        (Kind::Message, "message"),
        (Kind::Status, "statusUpdate"),
        (Kind::Artifact, "artifactUpdate"),
    ];
    keys.into_iter()
        .filter_map(move |(kind, key)| Some((kind, field(item, key)?)))
}

impl Validator {
    /// The error says which field is wrong.
    pub fn object(self, json: Json<'_>, fields: Fields) -> Result<(), String> {
        if json.kind() != Type::Object {
            return Err(format!(
                "{} stands where an object belongs",
                json.kind().described()
            ));
        }
        if self == Self::StrictProto
            && let Some((key, _)) = json
                .members()
                .find(|(key, _)| !fields.iter().any(|(name, ..)| is_named(key, name)))
        {
            return Err(format!(
                "`{}` is not a known field",
                crate::text::shortened(&key, 40)
            ));
        }
        fields
            .iter()
            .try_for_each(|&(name, need, value)| match field(json, name) {
                Some(json) => self.value(json, name, value),
                None if need == Need::Required => Err(format!("`{name}` is missing")),
                None => Ok(()),
            })
    }

    fn value(self, json: Json<'_>, name: &str, expected: Value) -> Result<(), String> {
        let is_proto = self != Self::Pydantic;
        let is_valid = match expected {
            Value::Any => true,
            Value::Text => json.kind() == Type::String && !(is_proto && json.has_lone_surrogate()),
            Value::Flag => {
                json.kind() == Type::Bool
                    || (!is_proto && matches!(&*json.to_text(), "true" | "false" | "0" | "1"))
            }
            Value::Map => json.kind() == Type::Object,
            Value::Timestamp => json
                .as_str()
                .is_some_and(|text| text.parse::<jiff::Timestamp>().is_ok()),
            Value::OneOf(names) => {
                self == Self::LenientProto
                    || names.contains(&&*json.to_text())
                    || (is_proto && json.kind() == Type::Number)
            }
            // Protobuf takes the letters of a string for unknown fields.
            Value::Object(_) if self == Self::LenientProto && json.kind() == Type::String => true,
            Value::Object(fields) => return self.object(json, fields),
            Value::Either(tables) => tables
                .iter()
                .any(|fields| self.object(json, fields).is_ok()),
            Value::List(item) if json.kind() == Type::Array => {
                return json
                    .items()
                    .try_for_each(|json| self.value(json, name, *item));
            }
            Value::List(_) => false,
        };
        if is_valid {
            Ok(())
        } else {
            Err(format!("`{name}` has a value that is not allowed"))
        }
    }
}
