//! Reads the parts of a message or an artifact.

use super::fields::{Field, FieldReader, Owner, names};
use crate::InlineVec;
use crate::a2a::JsonEncoding;
use crate::event::{Body, DefectKind, File, Part};
use crate::json::{Json, Type};

impl<'a> FieldReader<'_, 'a> {
    pub(super) fn parts(
        &mut self,
        owner: Owner<'a>,
        field: Field<'a>,
        encoding: JsonEncoding,
    ) -> InlineVec<Part<'a>> {
        // Proto-JSON leaves out an empty list, and only 1.0 forbids one.
        if encoding != JsonEncoding::Proto03 {
            self.require(owner, field);
        }
        if encoding == JsonEncoding::Proto10
            && let Some(array) = field.value.filter(|json| json.kind() == Type::Array)
            && array.items().next().is_none()
        {
            let message =
                format_args!("{} has no parts, and 1.0 requires at least one", owner.name);
            self.defect(DefectKind::Schema, array.span(), message);
        }
        self.objects(field, |reader, json, _| reader.part(json, encoding))
    }

    fn part(&mut self, json: Json<'a>, encoding: JsonEncoding) -> Option<Part<'a>> {
        let [text, kind, data, file, raw, url, metadata] = self.fields(
            json,
            names!["text", "kind", "data", "file", "raw", "url", "metadata"],
        );
        self.tag(
            Owner {
                json,
                name: "a part",
            },
            kind,
        );
        let metadata = self.typed(metadata, Type::Object);
        let contents = [text, data, file, raw, url]
            .iter()
            .filter(|field| field.value.is_some())
            .count();
        if contents > 1 && encoding != JsonEncoding::Tagged {
            self.defect(
                DefectKind::Schema,
                json.span(),
                format_args!("a part holds more than one kind of content"),
            );
        }

        let (name, body, span) = if let Some(value) = text.value {
            if value.has_lone_surrogate() {
                let message = format_args!("a chunk holds half of a surrogate pair");
                self.defect(DefectKind::Unicode, value.span(), message);
            }
            ("text", Body::Text(self.text(text)?.value), value.span())
        } else if let Some(value) = data.value.or_else(|| null_data(json, encoding)) {
            (
                "data",
                Body::Data(self.data(data, value, encoding)),
                value.span(),
            )
        } else if let Some(value) = file.value {
            if encoding != JsonEncoding::Tagged {
                self.event.evidence.proto03.get_or_insert(value.key_span());
            }
            self.typed(file, Type::Object);
            ("file", Body::File(File(value)), value.span())
        } else if let Some(value) = raw.value.or(url.value) {
            self.event.evidence.proto10.get_or_insert(value.key_span());
            ("file", Body::File(File(json)), value.span())
        } else {
            self.defect(
                DefectKind::Schema,
                json.span(),
                format_args!("a part holds no text, data or file"),
            );
            // Pydantic's `{"root": {...}}` wrapper: wrong, but the text inside is what was meant.
            return self.part(json.get("root")?, encoding);
        };
        if let Some(tag) = kind
            .value
            .filter(|tag| tag.as_str().is_none_or(|tag| tag != name))
        {
            self.defect(
                DefectKind::Schema,
                tag.span(),
                format_args!("a {name} part has the `kind` {}", tag.raw()),
            );
        }
        Some(Part {
            body,
            span,
            metadata,
        })
    }

    fn data(&mut self, field: Field<'a>, value: Json<'a>, encoding: JsonEncoding) -> Json<'a> {
        match encoding {
            JsonEncoding::Tagged => self.typed(field, Type::Object).unwrap_or(value),
            JsonEncoding::Proto03 => value.get("data").unwrap_or(value),
            JsonEncoding::Proto10 => value,
        }
    }
}

/// A part's `"data": null`, which in 1.0 is a value.
fn null_data(part: Json<'_>, encoding: JsonEncoding) -> Option<Json<'_>> {
    let is_file = ["raw", "url", "file"]
        .iter()
        .any(|key| part.get(key).is_some());
    part.members()
        .find(|(key, _)| encoding == JsonEncoding::Proto10 && !is_file && key == "data")
        .map(|(_, value)| value)
}
