//! Small helpers that make ids and shorten text.

const LONGEST_EXCERPT: usize = 300;

/// Makes a random id for a task, a context or a message.
pub(crate) fn fresh_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// Returns the start of some text from outside, for an error message.
pub(crate) fn excerpt(text: &str) -> &str {
    text[..text.floor_char_boundary(LONGEST_EXCERPT)].trim()
}
