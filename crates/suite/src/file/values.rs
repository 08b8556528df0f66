//! The suite's own kinds of value.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, de};
use serde_saphyr::Spanned;

/// A value and its line.
#[derive(Clone, Debug)]
pub struct At<T> {
    pub value: T,
    pub line: u32,
}

/// Text in which variables are filled in.
pub type Text = At<String>;
/// The name of a rule, a probe or a service.
pub type Named = At<String>;

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Spanned::deserialize(deserializer).map(|it| Self {
            line: it.referenced.line() as u32,
            value: it.value,
        })
    }
}

impl<T: JsonSchema> JsonSchema for At<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

/// One string, or a list of them.
#[derive(Debug)]
pub struct Many<T>(pub Vec<T>);

impl<T> Default for Many<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de> Deserialize<'de> for Many<Text> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let At { value, line } = At::<Inline<Vec<Text>>>::deserialize(deserializer)?;
        Ok(Self(match value {
            Inline::Named(value) => vec![At { value, line }],
            Inline::Given(all) => *all,
        }))
    }
}

impl<T> JsonSchema for Many<T> {
    fn schema_name() -> Cow<'static, str> {
        "Strings".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "number", "array"], "items": {"type": ["string", "number"]}})
    }
}

/// A string, or else a whole value. Serde's `untagged` would lose the lines of mistakes inside it.
#[derive(Debug, JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "StringOr{T}")]
pub enum Inline<T> {
    Named(String),
    Given(Box<T>),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Inline<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(InlineVisitor(PhantomData))
    }
}

struct InlineVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for InlineVisitor<T> {
    type Value = Inline<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("text in quotes, a list or a mapping")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        String::deserialize(text.into_deserializer()).map(Inline::Named)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self::Value, E> {
        Ok(Inline::Named(number.to_string()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        Box::deserialize(SeqAccessDeserializer::new(items)).map(Inline::Given)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
        Box::deserialize(MapAccessDeserializer::new(entries)).map(Inline::Given)
    }
}
