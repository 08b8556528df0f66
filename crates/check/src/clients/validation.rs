//! Checks JSON against a table of fields, as pydantic and protobuf's JSON parser do.

use a2alab_wire::event::Kind;
use a2alab_wire::json::{Json, Type};

use crate::text::shortened;

/// The fields of an object: each one's name, whether it is required, and its type.
pub(super) type Fields = &'static [(&'static str, Need, ValueType)];

/// Whether an object must have a field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    Required,
    Optional,
}

/// The type that a field's value must have.
#[derive(Clone, Copy)]
pub(super) enum ValueType {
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
    List(&'static ValueType),
}

/// Why a value fails validation.
#[derive(Debug, thiserror::Error)]
pub(super) enum ValidationError {
    #[error("{} stands where an object belongs", .0.described())]
    NotAnObject(Type),
    #[error("`{0}` is not a known field")]
    UnknownField(String),
    #[error("`{0}` is missing")]
    MissingField(&'static str),
    #[error("`{0}` has a value that is not allowed")]
    BadValue(&'static str),
}

/// The parser whose rules apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Validator {
    Pydantic,
    StrictProto,
    /// Protobuf with `ignore_unknown_fields`, which also lets unknown enum names through.
    LenientProto,
}

/// Looks up a field that is not null. Both pydantic and protobuf also accept its name in snake
/// case.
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

/// Returns the events that `item` holds under proto-JSON's wrapper keys.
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
    /// Checks that `json` is an object with the given fields.
    pub fn check_object(self, json: Json<'_>, fields: Fields) -> Result<(), ValidationError> {
        if json.kind() != Type::Object {
            return Err(ValidationError::NotAnObject(json.kind()));
        }
        if self == Self::StrictProto {
            for (key, _) in json.members() {
                if !fields.iter().any(|(name, ..)| is_named(&key, name)) {
                    return Err(ValidationError::UnknownField(shortened(&key, 40)));
                }
            }
        }
        for &(name, need, expected) in fields {
            match field(json, name) {
                Some(value) => self.check_value(value, name, expected)?,
                None if need == Need::Required => return Err(ValidationError::MissingField(name)),
                None => {}
            }
        }
        Ok(())
    }

    fn check_value(
        self,
        json: Json<'_>,
        name: &'static str,
        expected: ValueType,
    ) -> Result<(), ValidationError> {
        let is_proto = self != Self::Pydantic;
        let is_valid = match expected {
            ValueType::Any => true,
            ValueType::Text => {
                json.kind() == Type::String && !(is_proto && json.has_lone_surrogate())
            }
            ValueType::Flag => {
                json.kind() == Type::Bool
                    || (!is_proto && matches!(&*json.to_text(), "true" | "false" | "0" | "1"))
            }
            ValueType::Map => json.kind() == Type::Object,
            ValueType::Timestamp => json
                .as_str()
                .is_some_and(|text| text.parse::<jiff::Timestamp>().is_ok()),
            ValueType::OneOf(names) => {
                self == Self::LenientProto
                    || names.contains(&&*json.to_text())
                    || (is_proto && json.kind() == Type::Number)
            }
            // Protobuf takes the letters of a string for unknown fields.
            ValueType::Object(_) if self == Self::LenientProto && json.kind() == Type::String => {
                true
            }
            ValueType::Object(fields) => return self.check_object(json, fields),
            ValueType::Either(tables) => tables
                .iter()
                .any(|fields| self.check_object(json, fields).is_ok()),
            ValueType::List(item) if json.kind() == Type::Array => {
                return json
                    .items()
                    .try_for_each(|json| self.check_value(json, name, *item));
            }
            ValueType::List(_) => false,
        };
        if is_valid {
            Ok(())
        } else {
            Err(ValidationError::BadValue(name))
        }
    }
}
