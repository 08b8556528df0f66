//! The official Python client: `a2a-sdk` 0.3.26 and 1.4.1.

use std::borrow::Cow;

use a2alab_wire::a2a::{Binding, JsonEncoding};
use a2alab_wire::event::Kind;
use a2alab_wire::json::{Json, Parser, Type};

use super::error::SdkError;
use super::framing::{Language, frames, parse};
use super::response::{Delivery, ReceivedResponse};
use super::screen::{ClientScreen, ScreenUpdate};
use super::sdk_models::{PROTO_0_3, PROTO_1_0, tagged};
use super::validation::{Fields, Validator, wrapped};
use crate::rules::framing::{sse_framing, truncated_stream};
use crate::rules::lifecycle::{
    event_after_terminal, final_flag, no_terminal_state, stray_message, task_id_changed,
};

/// Mirrors the 0.3 client. It keeps the task itself, and drops a chunk that appends to nothing.
pub(super) fn version_0_3(
    response: &ReceivedResponse<'_>,
    screen: &mut ClientScreen,
) -> Result<(), SdkError> {
    events_of_version_0_3(response, |kind, json| {
        let update = ScreenUpdate::read(kind, json, response.encoding, screen);
        if !screen.is_orphan(&update) {
            screen.apply(update);
        }
    })
}

/// Mirrors the 1.x client. Chunks are joined by the SDK's own helper.
pub(super) fn version_1(
    response: &ReceivedResponse<'_>,
    screen: &mut ClientScreen,
) -> Result<(), SdkError> {
    events_of_version_1(response, |event| {
        let Some((kind, json)) = event else {
            return Ok(());
        };
        let update = ScreenUpdate::read(kind, json, response.encoding, screen);
        if screen.is_orphan(&update) {
            return Err(SdkError::orphan_chunk());
        }
        screen.apply(update);
        Ok(())
    })
}

/// Hands `take` each event that the 0.3 client accepts. It is strict about what may follow what.
pub(super) fn events_of_version_0_3(
    response: &ReceivedResponse<'_>,
    mut take: impl FnMut(Kind, Json<'_>),
) -> Result<(), SdkError> {
    if response.encoding == JsonEncoding::Proto10 {
        return Err(SdkError::new(&[], "it does not speak A2A 1.0"));
    }
    if response.delivery == Delivery::Mislabelled {
        return Err(SdkError::not_a_stream());
    }
    let mut frames = frames(response, Language::Python).peekable();
    let mut parser = Parser::default();
    if frames.peek().is_none() {
        return Err(SdkError::new(
            &[
                &no_terminal_state::RULE,
                &sse_framing::RULE,
                &truncated_stream::RULE,
            ],
            "the stream ends before any event",
        ));
    }
    for (index, frame) in frames.enumerate() {
        let document = parse(&mut parser, &frame.data, Language::Python)?;
        let (kind, json) = match response.binding {
            Binding::JsonRpc => event_of_version_0_3(document.root())?,
            Binding::Rest | Binding::Grpc => {
                proto_0_3_event(document.root(), Validator::StrictProto)?
            }
        };
        match kind {
            Kind::Message if index > 0 => {
                return Err(SdkError::new(
                    &[&stray_message::RULE],
                    "a Message comes after the first event",
                ));
            }
            Kind::Task if index > 0 => {
                return Err(SdkError::new(
                    &[
                        &task_id_changed::RULE,
                        &final_flag::RULE,
                        &event_after_terminal::RULE,
                    ],
                    "a Task comes after the first event",
                ));
            }
            _ => take(kind, json),
        }
        if kind == Kind::Message {
            return Ok(());
        }
    }
    response.read_to_end()
}

/// Hands `take` each event that the 1.x client accepts, up to a Message. It gets `None` for an event
/// with no known payload.
pub(super) fn events_of_version_1(
    response: &ReceivedResponse<'_>,
    mut take: impl FnMut(Option<AcceptedEvent<'_>>) -> Result<(), SdkError>,
) -> Result<(), SdkError> {
    let mut parser = Parser::default();
    for frame in frames(response, Language::Python) {
        if frame.is_error {
            return Err(SdkError::by_agent());
        }
        let document = parse(&mut parser, &frame.data, Language::Python).map_err(|error| {
            match response.delivery {
                Delivery::Mislabelled => SdkError::not_a_stream(),
                _ => error,
            }
        })?;
        let event = event_of_version_1(document.root(), response)?;
        take(event)?;
        if matches!(event, Some((Kind::Message, _))) {
            return Ok(());
        }
    }
    response.read_to_end()
}

/// The kind and the JSON of an event that passed validation.
type AcceptedEvent<'a> = (Kind, Json<'a>);

/// Validates a frame as the 1.x client does. Returns `None` for an event that it skips.
fn event_of_version_1<'a>(
    root: Json<'a>,
    response: &ReceivedResponse<'_>,
) -> Result<Option<AcceptedEvent<'a>>, SdkError> {
    let has_error = match response.encoding {
        JsonEncoding::Tagged => root.members().any(|(key, _)| key == "error"),
        _ => root.get("error").is_some(),
    };
    if has_error {
        return Err(SdkError::by_agent());
    }
    if root.kind() != Type::Object {
        return Err(SdkError::invalid("it is not an object"));
    }
    let result = root
        .get("result")
        .filter(|result| result.kind() == Type::Object);
    match (response.encoding, response.binding) {
        (JsonEncoding::Tagged, _) => result.map_or(Ok(None), tagged_event),
        (JsonEncoding::Proto03, _) => proto_0_3_event(root, Validator::LenientProto).map(Some),
        (_, Binding::Rest | Binding::Grpc) => proto_event(root, PROTO_1_0, Validator::LenientProto),
        (_, Binding::JsonRpc) => {
            let result = result.ok_or_else(|| SdkError::invalid("`result` is missing"))?;
            proto_event(result, PROTO_1_0, Validator::LenientProto)
        }
    }
}

/// Validates a 0.3 JSON-RPC result as the 1.x client does, which skips an unknown kind of event.
fn tagged_event(result: Json<'_>) -> Result<Option<AcceptedEvent<'_>>, SdkError> {
    let Some(model) = kind_of(result).and_then(|name| tagged::model_named(&name)) else {
        return Ok(None);
    };
    Validator::Pydantic
        .check_object(result, model.fields)
        .map_err(SdkError::invalid)?;
    Ok(Some((model.kind, result)))
}

/// Returns an event's `kind`. Without one, the 1.x client guesses it from the keys.
fn kind_of(result: Json<'_>) -> Option<Cow<'_, str>> {
    if let Some(kind) = result.get("kind") {
        return Some(kind.to_text());
    }
    let has = |key| result.get(key).is_some();
    let guess = if has("taskId") && has("final") {
        "status-update"
    } else if has("taskId") && has("artifact") {
        "artifact-update"
    } else if has("messageId") {
        "message"
    } else if has("id") {
        "task"
    } else {
        return None;
    };
    Some(guess.into())
}

/// Validates a JSON-RPC response as the 0.3 client does.
fn event_of_version_0_3(root: Json<'_>) -> Result<AcceptedEvent<'_>, SdkError> {
    if root
        .get("jsonrpc")
        .is_some_and(|version| version.raw() != "\"2.0\"")
    {
        return Err(SdkError::invalid("`jsonrpc` is not \"2.0\""));
    }
    let Some(result) = root.get("result") else {
        return Err(if root.get("error").is_some() {
            SdkError::by_agent()
        } else {
            SdkError::invalid("`result` is missing")
        });
    };
    // Pydantic takes the first model that fits. If none does, the intended one explains why.
    let mut intended_error = None;
    for model in tagged::EVENTS {
        match Validator::Pydantic.check_object(result, model.fields) {
            Ok(()) => return Ok((model.kind, result)),
            Err(error) if kind_of(result).as_deref() == Some(model.name) => {
                intended_error = Some(error)
            }
            Err(_) => {}
        }
    }
    Err(match intended_error {
        Some(error) => SdkError::invalid(error),
        None => SdkError::invalid("it is no A2A event"),
    })
}

/// Validates a proto-JSON event, and returns its payload if it has one.
fn proto_event(
    item: Json<'_>,
    fields: Fields,
    validator: Validator,
) -> Result<Option<AcceptedEvent<'_>>, SdkError> {
    validator.check_object(item, fields).map_err(|reason| {
        if item.get("error").is_some() {
            SdkError::by_agent()
        } else {
            SdkError::invalid(reason)
        }
    })?;
    if wrapped(item).count() > 1 {
        return Err(SdkError::invalid("it holds two payloads"));
    }
    Ok(wrapped(item).next())
}

/// Validates a 0.3 HTTP+JSON event, which must have a payload.
fn proto_0_3_event(item: Json<'_>, validator: Validator) -> Result<AcceptedEvent<'_>, SdkError> {
    proto_event(item, PROTO_0_3, validator)?.ok_or_else(|| SdkError::invalid("it is empty"))
}
