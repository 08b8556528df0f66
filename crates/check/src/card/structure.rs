//! Holds a card to the fields and types of its version.

use a2alab_wire::a2a::Version;
use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::finding::{CardFinding, Fault};
use super::shape::{CARD, Edition, Field, Shape};
use super::simplified;
use crate::text::{quoted, shortened};

const LISTED_UNKNOWN_FIELDS: usize = 8;

/// The version that the card is judged as, and what is wrong by it.
pub fn judge(card: &Value) -> (Edition, Vec<CardFinding>) {
    let by = |edition| {
        let mut walk = Walk {
            edition,
            found: IndexMap::new(),
        };
        walk.value(card, &CARD, &Path::default());
        (edition, walk.found.into_values().collect::<Vec<_>>())
    };
    let stated = card["protocolVersion"].as_str().unwrap_or_default();
    match stated.parse() {
        _ if card.get("supportedInterfaces").is_some() => by(Edition::V10),
        Ok(Version::V10) => by(Edition::V10),
        Ok(Version::V03) => by(Edition::V03),
        Ok(Version::V02) => by(Edition::V02),
        Err(_) if stated == "0.1" || stated.starts_with("0.1.") => by(Edition::V01),
        Err(_) => Some(by(Edition::Early02))
            .filter(|(_, findings)| !findings.iter().any(CardFinding::is_error))
            .unwrap_or_else(|| by(Edition::V01)),
    }
}

#[derive(Default)]
struct Path {
    shown: String,
    /// The same for every item of a list or map, so that a fault in all of them is one finding.
    general: String,
}

impl Path {
    fn field(&self, name: &str) -> Self {
        let dot = if self.shown.is_empty() { "" } else { "." };
        Self {
            shown: format!("{}{dot}{name}", self.shown),
            general: format!("{}.{name}", self.general),
        }
    }

    fn item(&self, key: impl std::fmt::Display) -> Self {
        Self {
            shown: format!("{}[{key}]", self.shown),
            general: format!("{}[]", self.general),
        }
    }
}

struct Walk {
    edition: Edition,
    found: IndexMap<(Fault, String), CardFinding>,
}

impl Walk {
    fn value(&mut self, value: &Value, shape: &Shape, path: &Path) {
        match (shape, value) {
            (Shape::Text, Value::String(_))
            | (Shape::Boolean, Value::Bool(_))
            | (Shape::AnyObject, Value::Object(_)) => {}
            (Shape::OneOf(allowed), Value::String(text)) if allowed.contains(&text.as_str()) => {}
            (Shape::List(shape), Value::Array(items)) => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(index, item)| self.value(item, shape, &path.item(index)));
            }
            (Shape::Map(shape), Value::Object(entries)) => {
                entries
                    .iter()
                    .for_each(|(key, entry)| self.value(entry, shape, &path.item(quoted(key))));
            }
            (Shape::Object(fields), Value::Object(object)) => self.object(object, fields, path),
            (Shape::Tagged(kinds), Value::Object(_)) => self.tagged(value, kinds, path),
            (Shape::Wrapped(kinds), Value::Object(_)) => self.wrapped(value, kinds, path),
            _ => self.wrong_type(value, &expectation(shape), path),
        }
    }

    fn object(&mut self, object: &Map<String, Value>, fields: &[Field], path: &Path) {
        let edition = self.edition;
        for field in fields.iter().filter(|field| field.known.contains(&edition)) {
            let is_required = field
                .required
                .as_ref()
                .is_some_and(|editions| editions.contains(&edition));
            // 1.0 is Protocol Buffers, where null and an empty list are the same as nothing.
            let is_proto = edition == Edition::V10;
            let given = object
                .get(field.name)
                .filter(|value| !(is_proto && value.is_null()));
            let path = path.field(field.name);
            match given {
                None if is_required => self.missing(&expectation(&field.shape), &path),
                None => {}
                Some(Value::Array(items))
                    if is_required
                        && is_proto
                        && items.is_empty()
                        && matches!(field.shape, Shape::List(_)) =>
                {
                    let message = "the list is empty, and A2A 1.0 requires an item";
                    self.add(
                        Fault::MissingField,
                        &path,
                        message.into(),
                        "add at least one item".into(),
                    );
                }
                Some(Value::String(text))
                    if is_required
                        && text.trim().is_empty()
                        && matches!(field.shape, Shape::Text) =>
                {
                    let message = "a required field is empty";
                    self.add(
                        Fault::EmptyField,
                        &path,
                        message.into(),
                        "give it a value".into(),
                    );
                }
                Some(value) => self.value(value, &field.shape, &path),
            }
        }
        self.unknown_fields(object, fields, path);
    }

    /// Fields of other versions pass, since one card often serves clients of several.
    fn unknown_fields(&mut self, object: &Map<String, Value>, fields: &[Field], path: &Path) {
        let mut unknown = Vec::new();
        for key in object
            .keys()
            .filter(|key| fields.iter().all(|field| field.name != *key))
        {
            let simple = simplified(key);
            match fields.iter().find(|field| simplified(field.name) == simple) {
                Some(meant) if !object.contains_key(meant.name) => {
                    let path = Path {
                        general: path.field(meant.name).general,
                        ..path.field(key)
                    };
                    let message =
                        "the name is not spelt as in A2A, so clients may ignore the field";
                    self.add(
                        Fault::MisspeltField,
                        &path,
                        message.into(),
                        format!("write `{}`", meant.name),
                    );
                }
                _ => unknown.push(key),
            }
        }
        let Some(first) = unknown.first() else { return };
        let mut names: Vec<_> = unknown
            .iter()
            .take(LISTED_UNKNOWN_FIELDS)
            .map(|key| quoted(key))
            .collect();
        names.extend(
            (unknown.len() > names.len()).then(|| format!("{} more", unknown.len() - names.len())),
        );
        self.add(
            Fault::UnknownField,
            &Path {
                general: path.general.clone(),
                ..path.field(&shortened(first, 60))
            },
            format!("A2A does not define {}", names.join(", ")),
            "clients ignore it: check the name, or move the data to an extension's `params`".into(),
        );
    }

    fn tagged(&mut self, value: &Value, kinds: &[Field], path: &Path) {
        let kinds: Vec<_> = kinds
            .iter()
            .filter(|kind| kind.known.contains(&self.edition))
            .collect();
        let expected = one_of(kinds.iter().map(|kind| kind.name));
        match (
            kinds.iter().find(|kind| value["type"] == kind.name),
            value.get("type"),
        ) {
            (Some(kind), _) => self.value(value, &kind.shape, path),
            (None, Some(tag)) => self.wrong_type(tag, &expected, &path.field("type")),
            (None, None) => self.missing(&expected, &path.field("type")),
        }
    }

    fn wrapped(&mut self, value: &Value, kinds: &[Field], path: &Path) {
        match kinds.iter().find(|kind| !value[kind.name].is_null()) {
            Some(kind) => self.value(&value[kind.name], &kind.shape, &path.field(kind.name)),
            None => self.add(
                Fault::UnreadableScheme,
                path,
                "the scheme is not in A2A 1.0's form, so a client may not learn what to send"
                    .into(),
                format!(
                    "put its fields under {}",
                    one_of(kinds.iter().map(|kind| kind.name))
                ),
            ),
        }
    }

    fn missing(&mut self, expected: &str, path: &Path) {
        let message = format!(
            "a field that A2A {} requires is missing",
            self.edition.name()
        );
        self.add(
            Fault::MissingField,
            path,
            message,
            format!("add it as {expected}"),
        );
    }

    fn wrong_type(&mut self, value: &Value, expected: &str, path: &Path) {
        let (found, fix) = match value {
            Value::Null => (
                "null".to_owned(),
                "give it a value, or leave it out if it is optional".into(),
            ),
            Value::Array(_) => ("a list".to_owned(), format!("make it {expected}")),
            Value::Object(_) => ("an object".to_owned(), format!("make it {expected}")),
            Value::String(text) => (
                format!("the string {}", quoted(text)),
                format!("make it {expected}"),
            ),
            Value::Bool(_) | Value::Number(_) => (value.to_string(), format!("make it {expected}")),
        };
        let message = format!(
            "A2A {} expects {expected}, not {found}",
            self.edition.name()
        );
        self.add(Fault::WrongType, path, message, fix);
    }

    fn add(&mut self, fault: Fault, path: &Path, message: String, fix: String) {
        self.found
            .entry((fault, path.general.clone()))
            .and_modify(|earlier| earlier.count += 1)
            .or_insert_with(|| fault.at(&path.shown, message, fix));
    }
}

fn expectation(shape: &Shape) -> String {
    match shape {
        Shape::Text => "a string".into(),
        Shape::OneOf(allowed) => one_of(allowed.iter().copied()),
        Shape::Boolean => "true or false".into(),
        Shape::List(Shape::Text) => "a list of strings".into(),
        Shape::List(_) => "a list of objects".into(),
        Shape::Map(_)
        | Shape::Object(_)
        | Shape::AnyObject
        | Shape::Tagged(_)
        | Shape::Wrapped(_) => "an object".into(),
    }
}

fn one_of<'a>(names: impl Iterator<Item = &'a str>) -> String {
    format!(
        "one of {}",
        names.map(quoted).collect::<Vec<_>>().join(", ")
    )
}
