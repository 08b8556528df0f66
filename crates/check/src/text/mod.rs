//! Ways of reading text that several rules share.

pub mod code;
pub mod safe;
pub mod secrets;
pub mod words;

use std::time::Duration;

use regex::bytes::{Regex, RegexBuilder};

/// Patterns work on bytes, which keeps them quick to build. `(?x)` is on.
pub fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source)
        .unicode(false)
        .ignore_whitespace(true)
        .build()
        .expect("built-in patterns are valid")
}

/// The start of `text` in quotes, for a message.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", shortened(text, 60))
}

/// For an error message, whose end often matters as much as its start.
pub fn quoted_at_length(text: &str) -> String {
    format!("\"{}\"", shortened(text, 240))
}

/// Credentials are masked first, since the start of one could not be told from other text.
pub fn shortened(text: &str, characters: usize) -> String {
    let text = text.trim();
    let start = secrets::masked(&text[..text.floor_char_boundary(4 * characters + 256)]);
    match start.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &start[..end]),
        None => start,
    }
}

/// A time for people: `12 ms`, `1.25 s`.
pub fn seconds(time: Duration) -> String {
    match time.as_millis() {
        0..10 if time.subsec_micros() % 1000 >= 100 => {
            format!(
                "{}.{} ms",
                time.as_millis(),
                time.subsec_micros() % 1000 / 100
            )
        }
        millis @ 0..1000 => format!("{millis} ms"),
        _ if time.subsec_millis() < 5 => format!("{} s", time.as_secs()),
        _ => format!("{:.2} s", time.as_secs_f64()),
    }
}

/// `1 event`, `2 events`.
pub fn count_of(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
