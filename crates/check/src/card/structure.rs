//! Checks that a card has the fields and types of its version.

use a2alab_wire::a2a::Version;
use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::fields::{CARD, CardVersion, Field, FieldType};
use super::finding::CardFinding;
use super::names::normalized;
use crate::rules::{Rule, cards};
use crate::text::{quoted, shortened};

/// The most unknown fields that one finding names.
const LISTED_UNKNOWN_FIELDS: usize = 8;
/// The most characters of an unknown field's name that a path shows.
const MAX_NAME_LENGTH: usize = 60;

/// Returns the version that the card is checked as, and what is wrong with it in that version.
pub fn check(card: &Value) -> (CardVersion, Vec<CardFinding>) {
    if let Some(version) = stated_version(card) {
        return (version, check_as(card, version));
    }
    // Neither of the two earliest versions is stated in a card, so the card may be either.
    let findings = check_as(card, CardVersion::Early02);
    if findings.iter().any(CardFinding::is_error) {
        (CardVersion::V01, check_as(card, CardVersion::V01))
    } else {
        (CardVersion::Early02, findings)
    }
}

fn stated_version(card: &Value) -> Option<CardVersion> {
    if card.get("supportedInterfaces").is_some() {
        return Some(CardVersion::V10);
    }
    let stated = card["protocolVersion"].as_str().unwrap_or_default();
    match stated.parse() {
        Ok(Version::V10) => Some(CardVersion::V10),
        Ok(Version::V03) => Some(CardVersion::V03),
        Ok(Version::V02) => Some(CardVersion::V02),
        Err(_) if stated == "0.1" || stated.starts_with("0.1.") => Some(CardVersion::V01),
        Err(_) => None,
    }
}

fn check_as(card: &Value, version: CardVersion) -> Vec<CardFinding> {
    let mut checker = StructureChecker {
        version,
        found: IndexMap::new(),
    };
    checker.check_value(card, &CARD, &FieldPath::default());
    checker.found.into_values().collect()
}

/// The place of a value in a card.
#[derive(Default)]
struct FieldPath {
    /// The path as a finding shows it, such as `skills[0].tags`.
    shown: String,
    /// The path without indexes and keys, so that a fault in every item is one finding.
    pattern: String,
}

impl FieldPath {
    fn field(&self, name: &str) -> Self {
        let dot = if self.shown.is_empty() { "" } else { "." };
        Self {
            shown: format!("{}{dot}{name}", self.shown),
            pattern: format!("{}.{name}", self.pattern),
        }
    }

    fn item(&self, key: impl std::fmt::Display) -> Self {
        Self {
            shown: format!("{}[{key}]", self.shown),
            pattern: format!("{}[]", self.pattern),
        }
    }
}

/// Walks a card beside the table of fields, and collects the findings.
struct StructureChecker {
    version: CardVersion,
    /// The findings, by rule and path pattern.
    found: IndexMap<(&'static str, String), CardFinding>,
}

impl StructureChecker {
    fn check_value(&mut self, value: &Value, field_type: &FieldType, path: &FieldPath) {
        match (field_type, value) {
            (FieldType::Text, Value::String(_))
            | (FieldType::Boolean, Value::Bool(_))
            | (FieldType::AnyObject, Value::Object(_)) => {}
            (FieldType::OneOf(allowed), Value::String(text))
                if allowed.contains(&text.as_str()) => {}
            (FieldType::List(field_type), Value::Array(items)) => {
                for (index, item) in items.iter().enumerate() {
                    self.check_value(item, field_type, &path.item(index));
                }
            }
            (FieldType::Map(field_type), Value::Object(entries)) => {
                for (key, entry) in entries {
                    self.check_value(entry, field_type, &path.item(quoted(key)));
                }
            }
            (FieldType::Object(fields), Value::Object(object)) => {
                self.check_object(object, fields, path)
            }
            (FieldType::Tagged(kinds), Value::Object(_)) => self.check_tagged(value, kinds, path),
            (FieldType::Wrapped(kinds), Value::Object(_)) => self.check_wrapped(value, kinds, path),
            _ => self.report_wrong_type(value, &describe_type(field_type), path),
        }
    }

    fn check_object(&mut self, object: &Map<String, Value>, fields: &[Field], path: &FieldPath) {
        for field in fields {
            if field.is_known_in(self.version) {
                self.check_field(object.get(field.name), field, &path.field(field.name));
            }
        }
        self.check_unknown_fields(object, fields, path);
    }

    fn check_field(&mut self, value: Option<&Value>, field: &Field, path: &FieldPath) {
        let is_required = field.is_required_in(self.version);
        // 1.0 is Protocol Buffers, where null and an empty list are the same as nothing.
        let is_proto = self.version == CardVersion::V10;
        let Some(value) = value.filter(|value| !(is_proto && value.is_null())) else {
            if is_required {
                self.report_missing(&describe_type(&field.field_type), path);
            }
            return;
        };
        match (&field.field_type, value) {
            (FieldType::List(_), Value::Array(items))
                if is_required && is_proto && items.is_empty() =>
            {
                let message = "the list is empty, and A2A 1.0 requires an item";
                self.report(
                    &cards::missing_field::RULE,
                    path,
                    message,
                    "add at least one item",
                );
            }
            (FieldType::Text, Value::String(text)) if is_required && text.trim().is_empty() => {
                let message = "a required field is empty";
                self.report(&cards::empty_field::RULE, path, message, "give it a value");
            }
            _ => self.check_value(value, &field.field_type, path),
        }
    }

    /// Reports the fields that no version of A2A has. Those of other versions pass, since one card
    /// often serves clients of several.
    fn check_unknown_fields(
        &mut self,
        object: &Map<String, Value>,
        fields: &[Field],
        path: &FieldPath,
    ) {
        let mut unknown = Vec::new();
        for key in object.keys() {
            if fields.iter().any(|field| field.name == key) {
                continue;
            }
            let normalized_key = normalized(key);
            match fields
                .iter()
                .find(|field| normalized(field.name) == normalized_key)
            {
                Some(meant) if !object.contains_key(meant.name) => {
                    let path = FieldPath {
                        pattern: path.field(meant.name).pattern,
                        ..path.field(key)
                    };
                    let message =
                        "the name is not spelt as in A2A, so clients may ignore the field";
                    self.report(
                        &cards::misspelt_field::RULE,
                        &path,
                        message,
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
        if unknown.len() > names.len() {
            names.push(format!("{} more", unknown.len() - names.len()));
        }
        self.report(
            &cards::unknown_field::RULE,
            &FieldPath {
                pattern: path.pattern.clone(),
                ..path.field(&shortened(first, MAX_NAME_LENGTH))
            },
            format!("A2A does not define {}", names.join(", ")),
            "clients ignore it: check the name, or move the data to an extension's `params`",
        );
    }

    fn check_tagged(&mut self, value: &Value, kinds: &[Field], path: &FieldPath) {
        let kinds: Vec<_> = kinds
            .iter()
            .filter(|kind| kind.is_known_in(self.version))
            .collect();
        let expected = one_of(kinds.iter().map(|kind| kind.name));
        let named = kinds.iter().find(|kind| value["type"] == kind.name);
        match (named, value.get("type")) {
            (Some(kind), _) => self.check_value(value, &kind.field_type, path),
            (None, Some(tag)) => self.report_wrong_type(tag, &expected, &path.field("type")),
            (None, None) => self.report_missing(&expected, &path.field("type")),
        }
    }

    fn check_wrapped(&mut self, value: &Value, kinds: &[Field], path: &FieldPath) {
        match kinds.iter().find(|kind| !value[kind.name].is_null()) {
            Some(kind) => {
                self.check_value(&value[kind.name], &kind.field_type, &path.field(kind.name))
            }
            None => self.report(
                &cards::unreadable_scheme::RULE,
                path,
                "the scheme is not in A2A 1.0's form, so a client may not learn what to send",
                format!(
                    "put its fields under {}",
                    one_of(kinds.iter().map(|kind| kind.name))
                ),
            ),
        }
    }

    fn report_missing(&mut self, expected: &str, path: &FieldPath) {
        let message = format!(
            "a field that A2A {} requires is missing",
            self.version.name()
        );
        self.report(
            &cards::missing_field::RULE,
            path,
            message,
            format!("add it as {expected}"),
        );
    }

    fn report_wrong_type(&mut self, value: &Value, expected: &str, path: &FieldPath) {
        let found = match value {
            Value::Array(_) => "a list".to_owned(),
            Value::Object(_) => "an object".to_owned(),
            Value::String(text) => format!("the string {}", quoted(text)),
            Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string(),
        };
        let fix = if value.is_null() {
            "give it a value, or leave it out if it is optional".to_owned()
        } else {
            format!("make it {expected}")
        };
        let message = format!(
            "A2A {} expects {expected}, not {found}",
            self.version.name()
        );
        self.report(&cards::wrong_type::RULE, path, message, fix);
    }

    fn report(
        &mut self,
        rule: &Rule,
        path: &FieldPath,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        self.found
            .entry((rule.id, path.pattern.clone()))
            .and_modify(|earlier| earlier.count += 1)
            .or_insert_with(|| rule.at(&path.shown, message, fix));
    }
}

/// Names a type in words, for a message.
fn describe_type(field_type: &FieldType) -> String {
    match field_type {
        FieldType::Text => "a string".into(),
        FieldType::OneOf(allowed) => one_of(allowed.iter().copied()),
        FieldType::Boolean => "true or false".into(),
        FieldType::List(FieldType::Text) => "a list of strings".into(),
        FieldType::List(_) => "a list of objects".into(),
        FieldType::Map(_)
        | FieldType::Object(_)
        | FieldType::AnyObject
        | FieldType::Tagged(_)
        | FieldType::Wrapped(_) => "an object".into(),
    }
}

fn one_of<'a>(names: impl Iterator<Item = &'a str>) -> String {
    format!(
        "one of {}",
        names.map(quoted).collect::<Vec<_>>().join(", ")
    )
}
