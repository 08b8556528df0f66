//! Takes typed fields out of JSON objects, and notes each one that is missing or mistyped.

use crate::InlineVec;
use std::fmt;

use super::Context;
use crate::a2a::JsonEncoding;
use crate::a2a::event::{A2aEvent, Flag};
use crate::event::{Defect, DefectKind, Spanned, Text};
use crate::json::{Json, Span, Type};

/// The most defects that one event gets. It could have one in each of a million parts.
const MAX_DEFECTS: usize = 32;
/// The most parts in one event. Each takes many times its size once it is read.
const MAX_PARTS: usize = 2_000_000;
/// How many parts a message or an artifact counts as.
const PARTS_PER_OWNER: usize = 8;

/// Reads the fields of one event, and adds a defect to it for each that is wrong.
pub(super) struct FieldReader<'r, 'a> {
    pub event: &'r mut A2aEvent<'a>,
    pub context: Context<'r>,
    /// The shape that this event is held to.
    pub encoding: JsonEncoding,
    /// The parts, messages and artifacts so far, counted in parts.
    listed: usize,
}

/// A field that may be absent. Null reads as absent.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub name: &'static &'static str,
    pub value: Option<Json<'a>>,
}

/// The names of an object's fields, with a function that gives each name's position.
pub(super) struct FieldNames<const N: usize, F> {
    pub all: &'static [&'static str; N],
    pub position: F,
}

/// The keys to look for. Spelling out each comparison lets the compiler match on words, not bytes.
macro_rules! names {
    ($($name:literal),+ $(,)?) => {
        $crate::a2a::read::fields::FieldNames {
            all: &[$($name),+],
            position: |key: &[u8]| {
                let mut positions = 0..;
                $(let position = positions.next(); if key == $name.as_bytes() { return position; })+
                None
            },
        }
    };
}
pub(super) use names;

/// A quick test for a backslash or an underscore, and the two characters between them.
#[inline(always)]
fn may_be_respelled(key: &[u8]) -> bool {
    key.iter().any(|byte| (b'\\'..=b'_').contains(byte))
}

/// An object being read, and what to call it in a message.
#[derive(Clone, Copy)]
pub(super) struct Owner<'a> {
    pub json: Json<'a>,
    pub name: &'static str,
}

impl<'r, 'a> FieldReader<'r, 'a> {
    pub fn new(event: &'r mut A2aEvent<'a>, context: Context<'r>) -> Self {
        Self {
            event,
            context,
            encoding: JsonEncoding::Tagged,
            listed: 0,
        }
    }

    #[cold]
    pub fn defect(&mut self, kind: DefectKind, span: Span, message: fmt::Arguments<'_>) {
        if self.event.defects.len() < MAX_DEFECTS {
            self.event
                .defects
                .push(Defect::new(kind, span.range(), message));
        }
    }

    /// Finds the named fields in one pass. Of a repeated key the last counts, as in the SDKs.
    #[inline(always)]
    pub fn fields<const N: usize>(
        &mut self,
        object: Json<'a>,
        names: FieldNames<N, impl Fn(&[u8]) -> Option<usize>>,
    ) -> [Field<'a>; N] {
        let mut values = [None; N];
        for (key, value) in object.raw_members() {
            let index = (names.position)(key)
                .or_else(|| may_be_respelled(key).then(|| self.respelled(value, names.all))?);
            if let Some(slot) = index.and_then(|index| values.get_mut(index)) {
                *slot = Some(value).filter(|value| value.kind() != Type::Null);
            }
        }
        std::array::from_fn(|index| Field {
            name: &names.all[index],
            value: values[index],
        })
    }

    /// Matches a key that has escapes, which is legal, or is in snake case, which is not.
    #[cold]
    fn respelled(&mut self, value: Json<'a>, names: &[&str]) -> Option<usize> {
        let key = value.key().to_text();
        if let Some(index) = names.iter().position(|name| *name == key) {
            return Some(index);
        }
        let joined = key.replace('_', "");
        let is_meant = |name: &&str| name.eq_ignore_ascii_case(&joined) && *name != joined;
        let index = names.iter().position(is_meant)?;
        if value.kind() == Type::Null {
            return None;
        }
        let message = format_args!("`{key}` must be spelled `{}`", names[index]);
        self.defect(DefectKind::Schema, value.key_span(), message);
        Some(index)
    }

    #[inline(always)]
    pub fn require(&mut self, owner: Owner<'a>, field: Field<'a>) -> Field<'a> {
        if field.value.is_none() {
            let message = format_args!("{} has no `{}`", owner.name, field.name);
            self.defect(DefectKind::Schema, owner.json.span(), message);
        }
        field
    }

    #[inline(always)]
    pub fn typed(&mut self, field: Field<'a>, expected: Type) -> Option<Json<'a>> {
        let value = field.value?;
        if value.kind() != expected {
            let found = value.kind().described();
            let expected = expected.described();
            let message = format_args!("`{}` is {found}, but must be {expected}", field.name);
            self.defect(DefectKind::Schema, value.span(), message);
            return None;
        }
        Some(value)
    }

    /// Reads a string field. A mistyped value is still read, as it was written.
    #[inline(always)]
    pub fn text(&mut self, field: Field<'a>) -> Option<Text<'a>> {
        let value = field.value?;
        self.typed(field, Type::String);
        Some(Spanned {
            value: value.to_text(),
            span: value.span(),
        })
    }

    #[inline(always)]
    pub fn required_text(&mut self, owner: Owner<'a>, field: Field<'a>) -> Option<Text<'a>> {
        self.require(owner, field);
        self.text(field)
    }

    #[inline(always)]
    pub fn flag(&mut self, field: Field<'a>) -> Flag {
        self.typed(field, Type::Bool);
        let Some(value) = field.value else {
            return Flag::default();
        };
        Flag {
            is_set: matches!(value.raw(), "true" | "\"true\"" | "\"True\"" | "1"),
            span: Some(Span::new(
                value.key_span().range().start..value.span().range().end,
            )),
        }
    }

    /// Reads each object of an array field.
    #[inline(always)]
    pub fn objects<T>(
        &mut self,
        field: Field<'a>,
        mut read: impl FnMut(&mut Self, Json<'a>, usize) -> Option<T>,
    ) -> InlineVec<T> {
        let mut all = InlineVec::default();
        let Some(array) = self.typed(field, Type::Array) else {
            return all;
        };
        let weight = match *field.name {
            "parts" | "content" => 1,
            _ => PARTS_PER_OWNER,
        };
        for (index, item) in array.items().enumerate() {
            self.listed += weight;
            if self.listed > MAX_PARTS {
                self.too_many(item);
                break;
            }
            if item.kind() == Type::Object {
                if let Some(object) = read(self, item, index) {
                    all.push(object);
                }
            } else {
                let message = format_args!(
                    "`{}` holds {}, not an object",
                    field.name,
                    item.kind().described()
                );
                self.defect(DefectKind::Schema, item.span(), message);
            }
        }
        all
    }

    #[cold]
    fn too_many(&mut self, item: Json<'a>) {
        let message = format_args!(
            "an event holds more than {MAX_PARTS} parts, or {} messages and artifacts",
            MAX_PARTS / PARTS_PER_OWNER
        );
        self.event.defects.clear();
        self.defect(DefectKind::Limit, item.span(), message);
    }

    /// Checks `kind`, which the tagged shape requires and proto-JSON does not have.
    #[inline(always)]
    pub fn tag(&mut self, owner: Owner<'a>, kind: Field<'a>) {
        match kind.value {
            Some(value) => {
                self.event.evidence.tagged.get_or_insert(value.key_span());
            }
            None if self.encoding == JsonEncoding::Tagged => {
                self.require(owner, kind);
            }
            None => {}
        }
    }
}
