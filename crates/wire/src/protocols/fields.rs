//! Holds an event to a table of its fields, as a client's validator does.

use super::official_client::shortened_id;
use super::reply::member_or_null;
use super::reply::str_or_empty;
use crate::event::{Defect, DefectKind};
use crate::json::{Json, Type};

/// A member of an object.
pub(super) struct Field {
    key: &'static str,
    form: Form,
    is_required: bool,
    may_be_null: bool,
}

/// What a value has to be.
pub(super) enum Form {
    Any,
    Text,
    Boolean,
    Integer,
    TextOrList,
    OneOf(&'static [&'static str]),
    Object(&'static [Field]),
    List(&'static Form),
    /// An object whose fields depend on the string under a key. One of an unknown sort passes.
    Tagged(&'static str, &'static [(&'static str, &'static [Field])]),
}

pub(super) const fn required(key: &'static str, form: Form) -> Field {
    Field {
        key,
        form,
        is_required: true,
        may_be_null: false,
    }
}

pub(super) const fn optional(key: &'static str, form: Form) -> Field {
    Field {
        is_required: false,
        ..required(key, form)
    }
}

impl Field {
    pub const fn or_null(self) -> Self {
        Self {
            may_be_null: true,
            ..self
        }
    }

    pub fn is(&self, key: &str) -> bool {
        self.key == key
    }

    fn defect_in(&self, object: Json<'_>) -> Option<Defect> {
        let key = self.key;
        let member = member_or_null(object, key);
        let (json, message) = match member {
            None if self.is_required => (object, self.missing_from(object)),
            None => return None,
            Some(value) if value.kind() != Type::Null => {
                return self.form.defect_of(key, value);
            }
            Some(_) if self.may_be_null => return None,
            Some(value) => (value, format!("`{key}` is null")),
        };
        Some(defect(json, message))
    }

    fn missing_from(&self, object: Json<'_>) -> String {
        let key = self.key;
        let mut names = object.members().map(|(name, _)| name);
        match names.find(|name| name.replace('_', "").eq_ignore_ascii_case(key)) {
            Some(name) => format!("`{key}` is written as `{}`", shortened_id(&name)),
            None => format!("`{key}` is missing"),
        }
    }
}

impl Form {
    fn defect_of(&self, key: &str, value: Json<'_>) -> Option<Defect> {
        let expected = match (self, value.kind()) {
            (Self::Any, _)
            | (Self::Text | Self::TextOrList, Type::String)
            | (Self::TextOrList, Type::Array) => return None,
            (Self::Boolean, _) if value.as_bool().is_some() => return None,
            (Self::Integer, Type::Number) if is_whole(value.raw()) => return None,
            (Self::OneOf(words), Type::String) if words.contains(&&*value.to_text()) => {
                return None;
            }
            (Self::Object(fields), Type::Object) => return first_defect(value, fields),
            (Self::List(form), Type::Array) => {
                return value.items().find_map(|item| form.defect_of(key, item));
            }
            (Self::Tagged(tag, sorts), Type::Object) => {
                let name = str_or_empty(value, tag);
                let sort = sorts.iter().find(|(known, _)| *known == name);
                return required(tag, Self::Text)
                    .defect_in(value)
                    .or_else(|| first_defect(value, sort?.1));
            }
            (Self::Text | Self::TextOrList, _) => "a string".to_owned(),
            (Self::Boolean, _) => "true or false".to_owned(),
            (Self::Integer, _) => "a whole number".to_owned(),
            (Self::OneOf([only]), _) => format!("\"{only}\""),
            (Self::OneOf(words), _) => format!("one of {}", words.join(", ")),
            (Self::Object(_) | Self::Tagged(..), _) => "an object".to_owned(),
            (Self::List(_), _) => "a list".to_owned(),
        };
        Some(defect(value, format!("`{key}` is not {expected}")))
    }
}

/// Returns the first way in which `object` does not have `fields`. It may have others too.
pub(super) fn first_defect(object: Json<'_>, fields: &[Field]) -> Option<Defect> {
    fields.iter().find_map(|field| field.defect_in(object))
}

fn is_whole(number: &str) -> bool {
    number
        .parse()
        .is_ok_and(|number: f64| number.fract() == 0.0)
}

fn defect(json: Json<'_>, message: String) -> Defect {
    Defect::new(DefectKind::Schema, json.span().range(), message)
}
