//! Opens the JSON-RPC envelope, if there is one, and tells which event lies inside.

use super::fields::{Field, FieldReader, names};
use crate::a2a::JsonEncoding;
use crate::a2a::event::Envelope;
use crate::a2a::request::Operation;
use crate::event::{DefectKind, Error, Kind};
use crate::frames::Carrier;
use crate::json::{Json, Type};

impl<'a> FieldReader<'_, 'a> {
    pub(super) fn response(&mut self, root: Json<'a>) {
        self.event.kind = Kind::Foreign;
        let [jsonrpc, id, result, error] =
            self.fields(root, names!["jsonrpc", "id", "result", "error"]);
        let has_envelope =
            jsonrpc.value.or(result.value).is_some() || id.value.and(error.value).is_some();
        if has_envelope {
            self.event.envelope = Some(Envelope { id: id.value });
            self.check_envelope(root, jsonrpc, result, error);
        }
        match (result.value, error.value) {
            (Some(result), _) => self.item(result),
            (None, Some(error)) => self.error(error),
            (None, None) if has_envelope => {}
            (None, None) if self.is_bare_error(root) => self.error(root),
            (None, None) => self.item(root),
        }
    }

    fn check_envelope(
        &mut self,
        root: Json<'a>,
        jsonrpc: Field<'a>,
        result: Field<'a>,
        error: Field<'a>,
    ) {
        let mut report =
            |span, message| self.defect(DefectKind::Envelope, span, format_args!("{message}"));
        match jsonrpc.value {
            None => report(root.span(), "the envelope has no `jsonrpc` member"),
            Some(value) if value.as_str().as_deref() != Some("2.0") => {
                report(value.span(), "`jsonrpc` is not the string \"2.0\"");
            }
            Some(_) => {}
        }
        match (result.value, error.value) {
            (None, None) => report(root.span(), "the envelope has neither `result` nor `error`"),
            (Some(_), Some(error)) => report(
                error.key_span(),
                "the envelope has both `result` and `error`",
            ),
            _ => {}
        }
    }

    /// Whether this is `{code, message}` with no wrapper, or the lone `{message}` of a 0.3
    /// HTTP+JSON error reply.
    fn is_bare_error(&self, root: Json<'a>) -> bool {
        root.get("message")
            .is_some_and(|message| message.kind() == Type::String)
            && (root.get("code").is_some()
                || (self.context.carrier == Carrier::Bare && root.members().count() == 1))
    }

    fn error(&mut self, json: Json<'a>) {
        self.event.kind = Kind::Error;
        self.event.span = json.span();
        self.event.error = Some(Error::read(json));
    }

    fn item(&mut self, item: Json<'a>) {
        if let Some((kind, tag)) = item
            .get("kind")
            .and_then(|tag| Some((tagged_kind(&tag.as_str()?)?, tag)))
        {
            self.event.span = tag.span();
            return self.payload(kind, item);
        }
        let [tag, wrappers @ ..] = self.fields(
            item,
            names!["kind", "task", "message", "statusUpdate", "artifactUpdate"],
        );
        let kinds = [Kind::Task, Kind::Message, Kind::Status, Kind::Artifact];
        let mut wrapped = kinds.into_iter().zip(wrappers).filter_map(|(kind, field)| {
            Some((
                kind,
                field.value.filter(|value| value.kind() == Type::Object)?,
            ))
        });
        self.event.span = item.span();

        if let Some((kind, inner)) = wrapped.next()
            && item.get("status").is_none()
        {
            if let Some((_, second)) = wrapped.next() {
                self.defect(
                    DefectKind::Schema,
                    second.key_span(),
                    format_args!("one event holds two payloads"),
                );
            }
            self.wrapped(kind, inner);
        } else if let Some(kind) = guess_kind(item) {
            self.unnamed(kind, item, tag);
        } else {
            let message =
                format_args!("the event is no Task, Message, status update or artifact update");
            self.defect(DefectKind::Schema, item.span(), message);
        }
    }

    fn wrapped(&mut self, kind: Kind, inner: Json<'a>) {
        let key = inner.key_span();
        self.event.span = key;
        self.event.evidence.proto = Some(key);
        self.event.evidence.proto10 = self.event.envelope.map(|_| key);
        self.choose_proto_encoding();
        self.payload(kind, inner);
    }

    /// Reads an object with neither a known `kind` nor a wrapper key.
    fn unnamed(&mut self, kind: Kind, item: Json<'a>, tag: Field<'a>) {
        let name = item
            .get("status")
            .and_then(|status| status.get("state"))
            .or_else(|| item.get("role"));
        let is_proto = name
            .is_some_and(|name| name.raw().contains("TASK_STATE_") || name.raw().contains("ROLE_"));
        if let Some(tag) = tag.value {
            self.defect(
                DefectKind::Schema,
                tag.span(),
                format_args!("{} is no A2A `kind`", tag.raw()),
            );
        } else if is_proto
            || self
                .context
                .detected
                .encoding()
                .is_some_and(|encoding| encoding != JsonEncoding::Tagged)
        {
            self.choose_proto_encoding();
            let may_answer_get = self
                .context
                .operation
                .is_none_or(Operation::looks_up_a_task);
            if !(kind == Kind::Task && self.context.carrier != Carrier::Sse && may_answer_get) {
                let message = format_args!(
                    "{} is not wrapped in the key that names it",
                    kind.described()
                );
                self.defect(DefectKind::Schema, item.span(), message);
            }
        }
        self.payload(kind, item);
    }

    fn choose_proto_encoding(&mut self) {
        self.encoding = if self.event.envelope.is_some() {
            JsonEncoding::Proto10
        } else {
            self.context.detected.proto_encoding()
        };
    }
}

fn tagged_kind(tag: &str) -> Option<Kind> {
    match tag {
        "artifact-update" => Some(Kind::Artifact),
        "status-update" => Some(Kind::Status),
        "task" => Some(Kind::Task),
        "message" => Some(Kind::Message),
        _ => None,
    }
}

fn guess_kind(item: Json<'_>) -> Option<Kind> {
    let has = |key| item.get(key).is_some();
    if item
        .get("artifact")
        .is_some_and(|artifact| artifact.kind() == Type::Object)
    {
        Some(Kind::Artifact)
    } else if item
        .get("status")
        .is_some_and(|status| status.get("state").is_some())
    {
        Some(if has("taskId") || has("task_id") || has("final") {
            Kind::Status
        } else {
            Kind::Task
        })
    } else {
        (has("role") && (has("parts") || has("messageId"))).then_some(Kind::Message)
    }
}
