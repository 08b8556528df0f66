//! Tells events from the other JSON that a log or a script's output holds.

use crate::a2a::read::shape::{fragment_name, guess_kind, tagged_kind, wrapped_kind};
use crate::event::Kind;
use crate::frames::Carrier;
use crate::json::{Json, Type};
use crate::protocols::{self, JsonEvent, ProtocolId};
use crate::state::State;

/// The most fields of a status, an artifact or a part. Any record may have a `state` among more.
const MAX_FRAGMENT_FIELDS: usize = 7;

/// What a JSON object is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// A JSON-RPC response with an event.
    Enveloped,
    RpcError,
    /// An event of 0.3 with its `kind`.
    Tagged(Kind),
    /// An event in the key that names it.
    Wrapped(Kind),
    /// An event with nothing that names it.
    Unnamed(Kind),
    OtherProtocol,
    /// What a faulty agent may send, and other programs too. It counts only among events.
    Doubtful,
    Request,
    Unrelated,
}

impl Shape {
    pub fn of(json: Json<'_>) -> Self {
        let has = |key| json.get(key).is_some();
        if has("method") && (has("jsonrpc") || has("params")) {
            return Self::Request;
        }
        let result = json.get("result").map(of_event);
        let has_only_envelope = json
            .members()
            .all(|(key, _)| key == "id" || key == "result");
        if has("jsonrpc") || (result.is_some() && has_only_envelope) {
            let is_event = result.is_some_and(|result| result.kind().is_some());
            return if is_event {
                Self::Enveloped
            } else if has("error") {
                Self::RpcError
            } else if is_in_other_protocol(json) {
                Self::OtherProtocol
            } else {
                Self::Doubtful
            };
        }
        let is_log_record = ["level", "levelname", "severity", "logger"]
            .into_iter()
            .any(has);
        match of_event(json) {
            shape @ Self::Tagged(_) if !is_from_user(json) => shape,
            _ if is_log_record => Self::Unrelated,
            _ if protocol_of(json).is_some_and(ProtocolId::is_for_a_front_end) => {
                Self::OtherProtocol
            }
            shape if shape.kind() == Some(Kind::Message) && is_from_user(json) => Self::Request,
            Self::Unrelated if is_in_other_protocol(json) => Self::OtherProtocol,
            Self::Unrelated if is_doubtful(json) => Self::Doubtful,
            shape => shape,
        }
    }

    /// The kind of an A2A event that has no envelope.
    pub fn kind(self) -> Option<Kind> {
        match self {
            Self::Tagged(kind) | Self::Wrapped(kind) | Self::Unnamed(kind) => Some(kind),
            _ => None,
        }
    }
}

/// The shape of an object that has no envelope.
pub(super) fn of_event(json: Json<'_>) -> Shape {
    let has = |key| json.get(key).is_some();
    let tag = json.get("kind").and_then(Json::as_str);
    if let Some(kind) = tag.and_then(|tag| tagged_kind(&tag))
        && ["status", "artifact", "parts", "taskId"]
            .into_iter()
            .any(has)
    {
        return Shape::Tagged(kind);
    }
    if fragment_name(json).is_some() {
        return Shape::Unrelated;
    }
    let wrapped = json.members().find_map(|(key, inner)| {
        let kind = wrapped_kind(&key).filter(|_| inner.kind() == Type::Object)?;
        let is_update = matches!(kind, Kind::Status | Kind::Artifact);
        (is_update || unnamed_kind(inner) == Some(kind)).then_some(kind)
    });
    match (unnamed_kind(json), wrapped) {
        (Some(kind), _) => Shape::Unnamed(kind),
        (None, Some(kind)) => Shape::Wrapped(kind),
        (None, None) => Shape::Unrelated,
    }
}

/// Asks for more than the reader does, since tasks and messages are common in any program's output.
fn unnamed_kind(json: Json<'_>) -> Option<Kind> {
    let has = |key| json.get(key).is_some();
    let state = json.get("status").and_then(|status| status.get("state"));
    let has_known_state =
        state.is_some_and(|state| State::from_name(&state.to_text()) != State::Unknown);
    let has_an_id = ["contextId", "taskId", "messageId"].into_iter().any(has);
    guess_kind(json).filter(|_| has_an_id || (has("id") && has_known_state))
}

/// Whether an object is an error, a piece of an event, or something else that names a task.
fn is_doubtful(json: Json<'_>) -> bool {
    let has = |key| json.get(key).is_some();
    let is_bare_error = json.get("message").and_then(Json::as_str).is_some()
        && (has("code") || json.members().count() == 1);
    is_bare_error
        || ["error", "taskId", "contextId", "messageId"]
            .into_iter()
            .any(has)
        || guess_kind(json).is_some()
        || (fragment_name(json).is_some() && json.members().count() <= MAX_FRAGMENT_FIELDS)
}

fn is_from_user(json: Json<'_>) -> bool {
    let role = json.get("message").unwrap_or(json).get("role");
    role.is_some_and(|role| matches!(&*role.to_text(), "user" | "ROLE_USER"))
}

fn is_in_other_protocol(root: Json<'_>) -> bool {
    protocol_of(root).is_some()
}

/// The protocol of an event, if that has a reader and is not A2A.
pub(super) fn protocol_of(root: Json<'_>) -> Option<ProtocolId> {
    let event = JsonEvent {
        root,
        carrier: Carrier::Bare,
        sse_name: b"",
        ends_in_cr: false,
    };
    protocols::all().find(|protocol| protocol.recognises_event(&event))
}
