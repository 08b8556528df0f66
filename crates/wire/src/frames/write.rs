//! Writes server-sent events.

use std::fmt::Display;

/// Returns an event that carries `data`, with the blank line that ends it.
pub fn event(data: impl Display) -> String {
    let bytes = event_of_bytes(data.to_string().as_bytes());
    String::from_utf8(bytes).expect("text that is split at line feeds stays UTF-8")
}

/// Returns an event of the type `name` that carries `data`.
pub fn named_event(name: &str, data: impl Display) -> String {
    format!("event: {name}\n{}", event(data))
}

/// Returns an event for data that need not be UTF-8. Each line gets a `data` field of its own.
pub fn event_of_bytes(data: &[u8]) -> Vec<u8> {
    const FIELD: &[u8] = b"data: ";
    let mut event = Vec::with_capacity(FIELD.len() + data.len() + 2);
    for line in data.split(|byte| *byte == b'\n') {
        event.extend_from_slice(FIELD);
        event.extend_from_slice(line);
        event.push(b'\n');
    }
    event.push(b'\n');
    event
}

/// Returns a comment of one line, which clients ignore.
pub fn comment(text: &str) -> String {
    format!(": {text}\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_of_the_data_gets_a_field() {
        assert_eq!(event(""), "data: \n\n");
        assert_eq!(event("é\n\nb"), "data: é\ndata: \ndata: b\n\n");
        assert_eq!(named_event("error", 1), "event: error\ndata: 1\n\n");
        assert_eq!(event_of_bytes(b"\xff"), b"data: \xff\n\n");
    }
}
