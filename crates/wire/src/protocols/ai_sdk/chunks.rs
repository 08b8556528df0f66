//! The types of chunk, and the fields that the chat requires of each.

use crate::protocols::fields::Form::{Any, Boolean, List, Object, OneOf, Text};
use crate::protocols::fields::{Field, optional, required};

pub(super) struct ChunkType {
    pub name: &'static str,
    pub fields: &'static [Field],
}

/// The name under which every `data-NAME` is listed.
pub(super) const DATA: &str = "data";

/// The types that version 6 does not have.
pub(super) const NEW_IN_VERSION_7: [&str; 5] = [
    "custom",
    "reasoning-file",
    "reset-step",
    "steering-message",
    "tool-approval-response",
];
/// The finish reason that version 6 does not have.
pub(super) const INTERRUPTED: &str = "interrupted";

const FINISH_REASONS: &[&str] = &[
    "stop",
    "length",
    "content-filter",
    "tool-calls",
    "error",
    "other",
    INTERRUPTED,
];

const ID: Field = required("id", Text);
const DELTA: Field = required("delta", Text);
const CALL_ID: Field = required("toolCallId", Text);
const TOOL_NAME: Field = required("toolName", Text);
const INPUT: Field = required("input", Any).or_null();
const ERROR_TEXT: Field = required("errorText", Text);
const APPROVAL_ID: Field = required("approvalId", Text);
const SOURCE_ID: Field = required("sourceId", Text);
const URL: Field = required("url", Text);
const MEDIA_TYPE: Field = required("mediaType", Text);
const TITLE: Field = optional("title", Text);
const DYNAMIC: Field = optional("dynamic", Boolean);
const EXECUTED: Field = optional("providerExecuted", Boolean);
const METADATA: Field = optional("providerMetadata", Object(&[]));

macro_rules! chunk_types {
    ($($name:literal => [$($field:expr),*];)+) => {
        &[$(ChunkType { name: $name, fields: &[$($field),*] }),+]
    };
}

/// The commonest come first.
const ALL: &[ChunkType] = chunk_types! {
    "text-delta" => [ID, DELTA, METADATA];
    "text-start" => [ID, METADATA];
    "text-end" => [ID, METADATA];
    "reasoning-delta" => [ID, DELTA, METADATA];
    "reasoning-start" => [ID, METADATA];
    "reasoning-end" => [ID, METADATA];
    "tool-input-delta" => [CALL_ID, required("inputTextDelta", Text)];
    "tool-input-start" => [CALL_ID, TOOL_NAME, TITLE, DYNAMIC, EXECUTED, METADATA];
    "tool-input-available" => [CALL_ID, TOOL_NAME, INPUT, TITLE, DYNAMIC, EXECUTED, METADATA];
    "tool-input-error" => [CALL_ID, TOOL_NAME, INPUT, ERROR_TEXT, TITLE, DYNAMIC, EXECUTED, METADATA];
    "tool-output-available" => [CALL_ID, required("output", Any).or_null(), optional("preliminary", Boolean), DYNAMIC, EXECUTED, METADATA];
    "tool-output-error" => [CALL_ID, ERROR_TEXT, DYNAMIC, EXECUTED, METADATA];
    "tool-output-denied" => [CALL_ID];
    "tool-approval-request" => [APPROVAL_ID, CALL_ID];
    "tool-approval-response" => [APPROVAL_ID, required("approved", Boolean)];
    "start" => [optional("messageId", Text)];
    "finish" => [optional("finishReason", OneOf(FINISH_REASONS))];
    "abort" => [optional("reason", Text)];
    "error" => [ERROR_TEXT];
    "message-metadata" => [required("messageMetadata", Any).or_null()];
    "start-step" => [];
    "finish-step" => [];
    "reset-step" => [];
    "source-url" => [SOURCE_ID, URL, TITLE, METADATA];
    "source-document" => [SOURCE_ID, MEDIA_TYPE, required("title", Text), optional("filename", Text), METADATA];
    "file" => [URL, MEDIA_TYPE, METADATA];
    "reasoning-file" => [URL, MEDIA_TYPE, METADATA];
    "custom" => [required("kind", Text), METADATA];
    "steering-message" => [ID, required("parts", List(&Object(&[])))];
};

const DATA_TYPE: ChunkType = ChunkType {
    name: DATA,
    fields: &[
        required("data", Any).or_null(),
        optional("id", Text),
        optional("transient", Boolean),
    ],
};

pub(super) fn find(name: &str) -> Option<&'static ChunkType> {
    let known = ALL.iter().find(|known| known.name == name);
    known.or(name.starts_with("data-").then_some(&DATA_TYPE))
}
