//! Reads the fields of an event that a Python client has accepted, as its types hold them.

use a2alab_wire::a2a::JsonEncoding;
use a2alab_wire::json::Json;
use a2alab_wire::state::State;

use super::validation::field;

/// Returns the items of a list that may be absent.
pub(super) fn listed<'a>(owner: Json<'a>, key: &str) -> impl Iterator<Item = Json<'a>> + use<'a> {
    owner.get(key).into_iter().flat_map(Json::items)
}

pub(super) fn message_parts(
    message: Json<'_>,
    encoding: JsonEncoding,
) -> impl Iterator<Item = Json<'_>> {
    let key = match encoding {
        JsonEncoding::Proto03 => "content",
        JsonEncoding::Tagged | JsonEncoding::Proto10 => "parts",
    };
    listed(message, key)
}

/// Returns the message in the status of a Task or a status update.
pub(super) fn status_message(event: Json<'_>) -> Option<Json<'_>> {
    event.get("status")?.get("message")
}

/// Returns the state of a Task or a status update. Another version's spelling is not known.
pub(super) fn state(event: Json<'_>, encoding: JsonEncoding) -> State {
    let Some(written) = event.get("status").and_then(|status| status.get("state")) else {
        return State::Unknown;
    };
    let name = written.to_text();
    match (name.parse(), State::from_name(&name)) {
        (Ok(number), _) => State::from_number(number),
        (_, state) if state.spelled(encoding) == name => state,
        _ => State::Unknown,
    }
}

pub(super) fn artifact_id(artifact: Json<'_>) -> String {
    let id = field(artifact, "artifactId").map(Json::to_text);
    id.unwrap_or_default().into_owned()
}

pub(super) fn is_set(owner: Json<'_>, flag: &str) -> bool {
    field(owner, flag).is_some_and(|value| matches!(&*value.to_text(), "true" | "1"))
}
