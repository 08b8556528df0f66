//! Reads the keywords of JSON Schema, as each vendor's client spells them.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::json::{field, first_given, items};

/// Anthropic's clients move the keywords that its API lacks to the end of the description, as
/// `{minimum: 1, maximum: 10}`, and still validate the reply against them.
static MOVED_KEYWORDS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|\n\n)(\{[a-zA-Z]+: .*)\}$").expect("the pattern is valid"));
static MOVED_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^\{|, )([a-zA-Z]+): ").expect("the pattern is valid"));

/// The schemas that one value must meet together, such as a schema and the target of its `$ref`.
#[derive(Clone, Default)]
pub(super) struct Keywords<'a> {
    pub schemas: Vec<&'a Value>,
}

impl<'a> Keywords<'a> {
    /// Returns the keyword from each schema, as null where one lacks it.
    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &'a Value> {
        self.schemas.iter().map(move |schema| field(schema, name))
    }

    pub fn get(&self, name: &'static str) -> Option<&'a Value> {
        first_given(self.all(name))
    }

    pub fn text(&self, name: &'static str) -> Option<&'a str> {
        let given = self.get(name).and_then(Value::as_str);
        given.or_else(|| self.moved(name))
    }

    /// Returns a number, which Gemini's clients may write as a string.
    pub fn number(&self, name: &'static str) -> Option<f64> {
        let given = self.get(name).and_then(Value::as_f64);
        given.or_else(|| self.text(name)?.parse().ok())
    }

    pub fn count(&self, name: &'static str) -> Option<usize> {
        self.number(name).map(|number| number as usize)
    }

    /// Returns the first type that is not null, in lower case. Without `type`, the other keywords
    /// may show it.
    pub fn main_type(&self) -> Option<String> {
        let hints = [("properties", "object"), ("items", "array")];
        let mut hinted = hints.iter().filter(|(name, _)| self.get(name).is_some());
        let name = (self.types().find(|name| !name.eq_ignore_ascii_case("null")))
            .or_else(|| hinted.next().map(|(_, name)| *name))?;
        Some(name.to_ascii_lowercase())
    }

    pub fn allows_null(&self) -> bool {
        self.get("nullable") == Some(&Value::Bool(true))
            || self.types().any(|name| name.eq_ignore_ascii_case("null"))
    }

    fn types(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let given = self.get("type").unwrap_or(&Value::Null);
        items(given).chain([given]).filter_map(Value::as_str)
    }

    fn moved(&self, name: &str) -> Option<&'a str> {
        let description = self.get("description")?.as_str()?;
        let list = MOVED_KEYWORDS.captures(description)?.get(1)?.as_str();
        let mut names = MOVED_NAME.captures_iter(list);
        let start = names.find(|found| found[1] == *name)?.get_match().end();
        let end = names.next().map(|next| next.get_match().start());
        Some(&list[start..end.unwrap_or(list.len())])
    }
}
