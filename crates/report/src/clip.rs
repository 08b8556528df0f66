//! Cuts text to a number of bytes without splitting a character.

/// Splits `text` into its longest start of at most `bytes` bytes, and the rest.
pub fn split(text: &str, bytes: usize) -> (&str, &str) {
    text.split_at(text.floor_char_boundary(bytes))
}

/// Returns the longest end of `text` that has at most `bytes` bytes.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}
