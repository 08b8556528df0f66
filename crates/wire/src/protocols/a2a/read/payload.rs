//! Reads the four A2A events, in any shape.

use crate::InlineVec;
use std::borrow::Cow;

use super::fields::{Field, FieldReader, Owner, names};
use crate::a2a::event::{Artifact, Message};
use crate::a2a::{A2aVariant, JsonEncoding};
use crate::event::{DefectKind, Kind, Spanned, Status, Text};
use crate::json::{Json, Type};
use crate::state::{CANCELLED_IN_0_3, State};

impl<'a> FieldReader<'_, 'a> {
    pub(super) fn payload(&mut self, kind: Kind, json: Json<'a>) {
        self.event.kind = kind;
        let owner = Owner {
            json,
            name: kind.described(),
        };
        match kind {
            Kind::Task => self.task(owner),
            Kind::Status => self.status_update(owner),
            Kind::Artifact => self.artifact_update(owner),
            _ => {
                let [task_id, context_id] = self.fields(json, names!["taskId", "contextId"]);
                // A Message needs neither id, and proto-JSON may print an unset one as "".
                self.event.task_id = self.text(task_id).filter(|id| !id.value.is_empty());
                self.event.context_id = self.text(context_id).filter(|id| !id.value.is_empty());
                self.event.message = Some(self.message(json));
            }
        }
    }

    pub(super) fn request_message(&mut self, text: &str, json: Json<'a>, protocol: A2aVariant) {
        self.encoding = protocol.encoding();
        self.payload(Kind::Message, json);
        // Servers supply a missing `kind`, so no client is hurt by it.
        self.event
            .defects
            .retain(|defect| !defect.message.ends_with("has no `kind`"));
        let evidence = &self.event.evidence;
        let foreign = match self.encoding {
            JsonEncoding::Tagged => evidence.proto.or(evidence.proto10),
            JsonEncoding::Proto03 => evidence.tagged.or(evidence.proto10),
            JsonEncoding::Proto10 => evidence.tagged.or(evidence.proto03),
        };
        if let Some(span) = foreign {
            self.event.defects.clear();
            let message = format_args!("{} is not part of {protocol}", &text[span.range()]);
            self.defect(DefectKind::Schema, span, message);
        }
    }

    fn task(&mut self, owner: Owner<'a>) {
        let [kind, id, context_id, status, artifacts, history, metadata] = self.fields(
            owner.json,
            names![
                "kind",
                "id",
                "contextId",
                "status",
                "artifacts",
                "history",
                "metadata"
            ],
        );
        self.tag(owner, kind);
        self.event.task_id = self.required_text(owner, id);
        if self.encoding == JsonEncoding::Tagged {
            self.require(owner, context_id);
        }
        self.event.context_id = self.text(context_id);
        self.status(owner, status);
        self.event.artifacts = self.objects(artifacts, |reader, json, index| {
            Some(reader.artifact(json, index))
        });
        self.event.history = self.objects(history, |reader, json, _| Some(reader.message(json)));
        self.event.metadata = self.typed(metadata, Type::Object);
    }

    fn status_update(&mut self, owner: Owner<'a>) {
        let [kind, task_id, context_id, status, is_final, metadata] = self.fields(
            owner.json,
            names!["kind", "taskId", "contextId", "status", "final", "metadata"],
        );
        self.update(owner, [kind, task_id, context_id, metadata]);
        self.status(owner, status);
        if self.encoding == JsonEncoding::Tagged {
            self.require(owner, is_final);
        } else {
            self.event.evidence.hints_at_proto03 |= is_final.value.is_some();
        }
        self.event.is_final = self.flag(is_final);
    }

    fn artifact_update(&mut self, owner: Owner<'a>) {
        let [
            kind,
            task_id,
            context_id,
            artifact,
            append,
            last_chunk,
            metadata,
        ] = self.fields(
            owner.json,
            names![
                "kind",
                "taskId",
                "contextId",
                "artifact",
                "append",
                "lastChunk",
                "metadata"
            ],
        );
        self.update(owner, [kind, task_id, context_id, metadata]);
        self.event.append = self.flag(append);
        self.event.last_chunk = self.flag(last_chunk);
        self.require(owner, artifact);
        if let Some(json) = self.typed(artifact, Type::Object) {
            self.event.artifacts = InlineVec::One(self.artifact(json, 0));
        }
    }

    /// Reads the fields that both kinds of update have.
    fn update(&mut self, owner: Owner<'a>, [kind, task_id, context_id, metadata]: [Field<'a>; 4]) {
        self.tag(owner, kind);
        self.event.task_id = self.required_text(owner, task_id);
        self.event.context_id = self.required_text(owner, context_id);
        self.event.metadata = self.typed(metadata, Type::Object);
    }

    fn status(&mut self, owner: Owner<'a>, field: Field<'a>) {
        self.require(owner, field);
        let state = match self.typed(field, Type::Object) {
            Some(json) => {
                let [state, message, timestamp] =
                    self.fields(json, names!["state", "message", "timestamp"]);
                self.event.message = self
                    .typed(message, Type::Object)
                    .map(|json| self.message(json));
                let timestamp = self.text(timestamp).map(|text| self.timestamp(text));
                self.required_text(
                    Owner {
                        json,
                        name: "a status",
                    },
                    state,
                )
                .map(|name| (name, timestamp))
            }
            // `"status": "completed"` is a schema fault, but it still says how the task stands.
            None => field.value.and_then(|json| {
                Some((
                    Spanned {
                        value: json.as_str()?,
                        span: json.span(),
                    },
                    None,
                ))
            }),
        };
        if let Some((name, timestamp)) = state {
            self.event.status = Some(Status {
                state: self.state(&name),
                name,
                timestamp,
            });
        }
    }

    /// Checks a timestamp. Proto-JSON readers refuse a time with no zone, and elsewhere it is any
    /// string.
    fn timestamp(&mut self, text: Text<'a>) -> Cow<'a, str> {
        if self.encoding != JsonEncoding::Tagged && text.value.parse::<jiff::Timestamp>().is_err() {
            self.defect(
                DefectKind::Schema,
                text.span,
                format_args!(
                    "`timestamp` is not an RFC 3339 time with a zone, such as 2030-01-31T12:00:00Z"
                ),
            );
        }
        text.value
    }

    fn state(&mut self, name: &Text<'a>) -> State {
        if let Ok(number) = name.value.parse() {
            return State::from_number(number);
        }
        let state = State::from_name(&name.value);
        let evidence = &mut self.event.evidence;
        if name.value.starts_with("TASK_STATE_") {
            evidence.proto.get_or_insert(name.span);
            if name.value == CANCELLED_IN_0_3 {
                evidence.hints_at_proto03 = true;
            } else if state == State::Canceled {
                evidence.proto10.get_or_insert(name.span);
            }
        } else if state != State::Unknown {
            evidence.tagged.get_or_insert(name.span);
        }
        state
    }

    fn message(&mut self, json: Json<'a>) -> Message<'a> {
        let owner = Owner {
            json,
            name: "a message",
        };
        let [kind, id, role, mut parts, content, metadata] = self.fields(
            json,
            names!["kind", "messageId", "role", "parts", "content", "metadata"],
        );
        self.tag(owner, kind);
        let id = self.required_text(owner, id);
        let from_user = self
            .required_text(owner, role)
            .is_some_and(|role| self.is_user(&role));
        let mut encoding = self.encoding;
        match (encoding, parts.value, content.value) {
            (JsonEncoding::Tagged, ..) | (_, None, None) => {}
            (_, Some(json), _) => {
                self.event.evidence.proto10.get_or_insert(json.key_span());
            }
            (_, None, Some(json)) => {
                self.event.evidence.proto03.get_or_insert(json.key_span());
                parts = content;
                encoding = JsonEncoding::Proto03;
            }
        }
        let parts = self.parts(owner, parts, encoding);
        Message {
            id,
            from_user,
            parts,
            metadata: self.typed(metadata, Type::Object),
        }
    }

    fn is_user(&mut self, role: &Text<'a>) -> bool {
        match &*role.value {
            "user" | "agent" => {
                self.event.evidence.tagged.get_or_insert(role.span);
            }
            "ROLE_USER" | "ROLE_AGENT" => {
                self.event.evidence.proto.get_or_insert(role.span);
            }
            other => self.defect(
                DefectKind::Schema,
                role.span,
                format_args!("\"{other}\" is no A2A role"),
            ),
        }
        matches!(&*role.value, "user" | "ROLE_USER" | "USER" | "1")
    }

    fn artifact(&mut self, json: Json<'a>, index: usize) -> Artifact<'a> {
        let owner = Owner {
            json,
            name: "an artifact",
        };
        let [id, name, description, parts, metadata] = self.fields(
            json,
            names!["artifactId", "name", "description", "parts", "metadata"],
        );
        let name = self
            .text(name)
            .map(|name| name.value)
            .filter(|name| !name.is_empty());
        let id = self.required_text(owner, id).unwrap_or_else(|| Spanned {
            value: Cow::Owned(format!("{}#{index}", name.as_deref().unwrap_or_default())),
            span: json.span(),
        });
        Artifact {
            id,
            name,
            description: self.text(description).map(|text| text.value),
            parts: self.parts(owner, parts, self.encoding),
            metadata: self.typed(metadata, Type::Object),
        }
    }
}
