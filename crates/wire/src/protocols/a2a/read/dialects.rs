//! Reads Nova's and Agent Shaker's frames into the one event model.

use std::borrow::Cow;

use super::fields::Reader;
use crate::event::{Approval, Artifact, Body, Kind, Message, Part, Spanned, Status, Text};
use crate::frames::Carrier;
use crate::json::{Json, Type};
use crate::protocols::{Dialect, nova, shaker};
use crate::state::State;

impl<'a> Reader<'_, 'a> {
    /// False if the event is left to be read as A2A.
    #[cold]
    pub(super) fn dialect(&mut self, root: Json<'a>, sse_name: &[u8]) -> bool {
        let known = self.form.dialect();
        let dialect = known.or_else(|| recognise(root, self.event.carrier, sse_name));
        self.event.span = root.span();
        let read = match dialect {
            Some(Dialect::Nova) => self.nova(root),
            Some(Dialect::Shaker) => self.shaker(root, sse_name),
            None => None,
        };
        self.event.dialect = read.and(dialect);
        read.is_some()
    }

    fn nova(&mut self, root: Json<'a>) -> Option<()> {
        if let Some(error) = root
            .get("error")
            .or(Some(root).filter(|root| root.kind() == Type::String))
        {
            self.error(error);
            return Some(());
        }
        if root.get("role").and(root.get("content")).is_some() {
            // A note that the history was compressed.
            self.event.kind = Kind::Status;
            return Some(());
        }
        let message = root.get("message")?;
        let text = message.as_str()?;
        if root.get("kind").is_some() {
            let tool = text
                .strip_prefix(nova::TOOL_NOTICE)
                .unwrap_or(&text)
                .to_owned();
            let id = root.get("operation_id")?.to_text().into_owned();
            self.event.approval = Some(Box::new(Approval {
                id,
                tool,
                arguments: None,
            }));
            self.event.kind = Kind::Status;
            self.set_state(State::InputRequired, root);
        } else {
            self.nova_text(root, message, text);
        }
        Some(())
    }

    fn nova_text(&mut self, root: Json<'a>, message: Json<'a>, mut text: Cow<'a, str>) {
        let mut is_finished = root
            .get("finish_reason")
            .is_some_and(|reason| !reason.to_text().is_empty());
        let is_first = !self.form.has_dialect_text;
        if is_first && text == nova::RULE {
            text = Cow::Borrowed("");
        } else if let Some(whole) = text
            .strip_prefix(nova::RULE)
            .and_then(|rest| rest.strip_suffix(nova::RULE))
            && is_first
        {
            // No finish frame follows this form.
            (text, is_finished) = (Cow::Owned(whole.to_owned()), true);
        }
        if is_finished || is_first {
            self.set_state(
                if is_finished {
                    State::Completed
                } else {
                    State::Working
                },
                root,
            );
        }
        self.event.kind = if text.is_empty() {
            Kind::Status
        } else {
            Kind::Artifact
        };
        if !text.is_empty() {
            self.event.append.is_set = !is_first;
            self.event.artifacts = vec![artifact("answer", vec![part(Body::Text(text), message)])];
        }
    }

    fn shaker(&mut self, root: Json<'a>, sse_name: &[u8]) -> Option<()> {
        let status = root.get("status")?;
        let result = root.get("result");
        let content = result.and_then(|result| result.get("content"));
        let state = match shaker::state(&status.as_str()?)? {
            _ if sse_name == b"cancelled" => State::Canceled,
            _ if sse_name == b"failed" => State::Failed,
            State::Failed if content.is_some_and(|text| text.to_text() == shaker::CANCELED) => {
                State::Canceled
            }
            state => state,
        };
        self.event.task_id = root.get("id").or(root.get("task_id")).map(spanned);
        let is_task = root.get("id").or(root.get("created_at")).is_some();
        self.event.kind = if is_task { Kind::Task } else { Kind::Status };
        self.set_state(state, status);
        if let Some(status) = &mut self.event.status {
            status.timestamp = root
                .get("updated_at")
                .or(root.get("created_at"))
                .map(Json::to_text);
        }

        let message = |from_user, text| Message {
            id: None,
            from_user,
            parts: vec![text_part(text)],
            metadata: None,
        };
        let prompt = root
            .get("message")
            .and_then(|message| message.get("content"));
        self.event
            .history
            .extend(prompt.map(|text| message(true, text)));
        if state == State::Completed {
            let data = result
                .and_then(|result| result.get("data"))
                .map(|data| part(Body::Data(data), data));
            let parts: Vec<_> = content.map(text_part).into_iter().chain(data).collect();
            self.event
                .artifacts
                .extend((!parts.is_empty()).then(|| artifact("result", parts)));
        } else {
            self.event.message = content.map(|text| message(false, text));
        }
        Some(())
    }

    fn set_state(&mut self, state: State, json: Json<'a>) {
        let name = Spanned {
            value: Cow::Borrowed(state.name()),
            span: json.span(),
        };
        self.event.status = Some(Status {
            state,
            name,
            timestamp: None,
        });
    }
}

/// Goes only by what a broken A2A agent would not send.
fn recognise(root: Json<'_>, carrier: Carrier, sse_name: &[u8]) -> Option<Dialect> {
    let has = |key| root.get(key).is_some();
    let has_only = |keys: &[&str]| root.members().all(|(key, _)| keys.contains(&&*key));
    let is_nova = (has("message") && has_only(&["message", "finish_reason"]))
        || (has("operation_id") && has_only(&["kind", "message", "operation_id", "status"]))
        || root
            .get("role")
            .is_some_and(|role| role.raw() == "\"information\"")
        || root.raw().starts_with("\"Error: ");
    if is_nova && carrier == Carrier::Sse && sse_name.is_empty() {
        return Some(Dialect::Nova);
    }
    let is_shaker =
        (sse_name == b"task_created" || has("created_at")) && !has("kind") && !has("contextId");
    is_shaker.then_some(Dialect::Shaker)
}

fn spanned(json: Json<'_>) -> Text<'_> {
    Spanned {
        value: json.to_text(),
        span: json.span(),
    }
}

fn part<'a>(body: Body<'a>, json: Json<'a>) -> Part<'a> {
    Part {
        body,
        span: json.span(),
        metadata: None,
    }
}

fn text_part(json: Json<'_>) -> Part<'_> {
    part(Body::Text(json.to_text()), json)
}

fn artifact<'a>(name: &'static str, parts: Vec<Part<'a>>) -> Artifact<'a> {
    let id = Spanned {
        value: Cow::Borrowed(name),
        span: parts.first().map(|part| part.span).unwrap_or_default(),
    };
    Artifact {
        id,
        name: Some(name.into()),
        description: None,
        parts,
        metadata: None,
    }
}
