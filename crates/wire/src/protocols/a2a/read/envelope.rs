//! Opens the JSON-RPC envelope, if there is one, and tells which event lies inside.

use super::fields::{Field, FieldReader, names};
use super::shape::{fragment_name, guess_kind, misplaced_event, tag_of};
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
        if let Some((kind, tag)) = tag_of(item) {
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
            && !self.only_resembles_a_wrapper(item, kind, inner)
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
            self.no_event(item);
        }
    }

    /// Whether a key with an event's name is no sign of 1.0: a status has a `message` too, and a 0.3
    /// agent may put its Task under `task` by mistake.
    #[inline]
    fn only_resembles_a_wrapper(&self, item: Json<'a>, kind: Kind, inner: Json<'a>) -> bool {
        if !matches!(kind, Kind::Task | Kind::Message) {
            return false;
        }
        let detected = self.context.detected;
        let requested = detected.requested.map(|variant| variant.encoding());
        let is_0_3 = match detected.encoding().or(requested) {
            Some(encoding) => encoding == JsonEncoding::Tagged,
            None => kind == Kind::Message,
        };
        item.get("state").is_some()
            || inner.get("state").is_some()
            || (is_0_3 && tag_of(inner).is_some())
    }

    /// Names what stands in the place of an event. A whole event inside it is still read.
    #[cold]
    fn no_event(&mut self, item: Json<'a>) {
        let fragment = fragment_name(item);
        let misplaced = misplaced_event(item).filter(|_| item.get("state").is_none());
        let Some((kind, inner)) = misplaced else {
            let inner_fragment = || item.members().find_map(|(_, inner)| fragment_name(inner));
            let what = fragment
                .or_else(inner_fragment)
                .unwrap_or("no Task, Message, status update or artifact update");
            let message = format_args!("the event is {what}");
            return self.defect(DefectKind::Schema, item.span(), message);
        };
        let (wrapper, span) = match item.kind() {
            Type::Array => ("a list".to_owned(), item.span()),
            _ => (inner.key().raw().replace('"', "`"), inner.key_span()),
        };
        let message = format_args!(
            "{} is wrapped in {wrapper}, where no client looks for it",
            kind.described()
        );
        self.defect(DefectKind::Schema, span, message);
        // In a stream, such a message is more likely a status's than a reply of its own.
        let detected = self.context.detected;
        let is_whole_reply = self.context.carrier != Carrier::Sse && detected.encoding().is_none();
        if kind != Kind::Message || is_whole_reply {
            self.item(inner);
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
        if let (Some((key, _)), 1) = (item.members().next(), item.members().count()) {
            let message = format_args!("the event holds only a bare {key}, with no ids around it");
            self.defect(DefectKind::Schema, item.span(), message);
        }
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
