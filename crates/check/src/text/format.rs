//! Formats quotations, times and counts for messages.

use std::time::Duration;

use super::secrets;

/// The most characters that an ordinary quotation shows.
const QUOTE_LENGTH: usize = 60;
const LONG_QUOTE_LENGTH: usize = 240;
/// How many bytes past the cut are searched, so that a credential that crosses it is recognised.
const MASKING_MARGIN: usize = 256;

/// Quotes the start of `text`, for a message.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", shortened(text, QUOTE_LENGTH))
}

/// Quotes more of `text`. This suits an error message, whose end often matters as much as its
/// start.
pub fn quoted_at_length(text: &str) -> String {
    format!("\"{}\"", shortened(text, LONG_QUOTE_LENGTH))
}

/// Cuts `text` to at most `characters` and an ellipsis. Credentials are masked first, since the
/// start of one could not be told from other text.
pub fn shortened(text: &str, characters: usize) -> String {
    let text = text.trim();
    let searched = text.floor_char_boundary(char::MAX.len_utf8() * characters + MASKING_MARGIN);
    let start = secrets::masked(&text[..searched]);
    match start.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &start[..end]),
        None => start,
    }
}

/// Formats a time for people: `12 ms`, `1.25 s`.
pub fn seconds(time: Duration) -> String {
    let millis = time.as_millis();
    let tenths = time.subsec_micros() % 1000 / 100;
    match millis {
        0..10 if tenths > 0 => format!("{millis}.{tenths} ms"),
        0..1000 => format!("{millis} ms"),
        _ if time.subsec_millis() < 5 => format!("{} s", time.as_secs()),
        _ => format!("{:.2} s", time.as_secs_f64()),
    }
}

/// Formats a count with its noun: `1 event`, `2 events`.
pub fn count_of(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
