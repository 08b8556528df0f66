//! Puts a fix that speaks of tasks and artifacts into the terms of a protocol that has none.

use a2alab_wire::protocols::{Protocol, ProtocolId, Role};

use crate::closing_advice::then_the_whole_text;

/// Each phrase of A2A, and what stands in its place. The longer ones come first.
const PHRASES: [(&str, &str); 10] = [
    (then_the_whole_text!(""), ""),
    (
        "end the task as `failed`",
        "end the reply with an error event",
    ),
    ("send `failed`", "send an error event"),
    ("into one artifact", "under one id"),
    ("reaches an artifact", "reaches the text"),
    ("as a working status", "under an id of its own"),
    ("in working statuses", "in reasoning events"),
    ("a working status", "an event"),
    ("a final status", "its last event"),
    ("the final status", "the last event"),
];

/// `protocol` is `None` for A2A.
pub(super) fn for_protocol(fix: &str, protocol: Option<ProtocolId>) -> String {
    let is_a_chat = |protocol: ProtocolId| {
        protocol.role() == Role::Agent && Protocol::Other(protocol).chat_endpoint().is_some()
    };
    let phrases = PHRASES.iter().filter(|_| protocol.is_some_and(is_a_chat));
    phrases.fold(fix.to_owned(), |fix, (old, new)| fix.replace(old, new))
}
