//! Tells from its keys which event an object is, or which piece of one.

use crate::event::Kind;
use crate::json::{Json, Type};

/// The key under which proto-JSON has each event.
const WRAPPER_KEYS: [(&str, Kind); 4] = [
    ("task", Kind::Task),
    ("message", Kind::Message),
    ("statusUpdate", Kind::Status),
    ("artifactUpdate", Kind::Artifact),
];

pub(crate) fn wrapped_kind(key: &str) -> Option<Kind> {
    let found = WRAPPER_KEYS.iter().find(|(name, _)| *name == key);
    found.map(|(_, kind)| *kind)
}

pub(crate) fn wrapper_key(kind: Kind) -> Option<&'static str> {
    let found = WRAPPER_KEYS.iter().find(|(_, named)| *named == kind);
    found.map(|(key, _)| *key)
}

pub(crate) fn tagged_kind(tag: &str) -> Option<Kind> {
    match tag {
        "artifact-update" => Some(Kind::Artifact),
        "status-update" => Some(Kind::Status),
        "task" => Some(Kind::Task),
        "message" => Some(Kind::Message),
        _ => None,
    }
}

/// The event that an object's `kind` names, and that value.
#[inline]
pub(super) fn tag_of(item: Json<'_>) -> Option<(Kind, Json<'_>)> {
    let tag = item.get("kind")?;
    Some((tagged_kind(&tag.as_str()?)?, tag))
}

/// The event that an object has the fields of.
pub(crate) fn guess_kind(item: Json<'_>) -> Option<Kind> {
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
        let is_only_a_status = item.members().count() == 1;
        Some(
            if has("taskId") || has("task_id") || has("final") || is_only_a_status {
                Kind::Status
            } else {
                Kind::Task
            },
        )
    } else {
        (has("role") && (has("parts") || has("messageId"))).then_some(Kind::Message)
    }
}

/// Says what an object is, if it is a piece that belongs inside an event.
pub(crate) fn fragment_name(item: Json<'_>) -> Option<&'static str> {
    let has = |key| item.get(key).is_some();
    let tag = item.get("kind").or(item.get("type")).and_then(Json::as_str);
    let is_named_part = matches!(tag.as_deref(), Some("text" | "data" | "file"));
    let is_part_field = |key: &str| {
        [
            "text",
            "raw",
            "url",
            "file",
            "data",
            "filename",
            "mediaType",
            "metadata",
        ]
        .contains(&key)
    };
    let is_plain_part = ["text", "raw", "url", "file", "data"].into_iter().any(has)
        && item.members().all(|(key, _)| is_part_field(&key));
    if has("status") || has("artifact") || has("role") {
        None
    } else if has("state") {
        Some("a bare status, with no status update around it")
    } else if has("artifactId") || has("artifact_id") || (has("parts") && !has("messageId")) {
        Some("a bare artifact, with no artifact update around it")
    } else if is_named_part || is_plain_part {
        Some("a bare part, with no artifact update or Message around it")
    } else {
        None
    }
}

/// The event that stands inside `item`, under a key of no version or as a list's only item.
pub(super) fn misplaced_event(item: Json<'_>) -> Option<(Kind, Json<'_>)> {
    let only_item = item
        .items()
        .next()
        .filter(|_| item.items().nth(1).is_none());
    let mut inside = item.members().map(|(_, value)| value).chain(only_item);
    inside.find_map(|inner| {
        let wrapped = || {
            inner.members().find_map(|(key, value)| {
                wrapped_kind(&key).filter(|kind| guess_kind(value) == Some(*kind))
            })
        };
        let kind = tag_of(inner).map(|(kind, _)| kind);
        let is_plain = fragment_name(inner).is_none();
        Some((
            kind.or_else(|| guess_kind(inner))
                .or_else(|| wrapped().filter(|_| is_plain))?,
            inner,
        ))
    })
}
