//! Writes server-sent events.

use std::fmt::Display;

/// Returns an event that carries `data`, with the blank line that ends it. Each line of the data
/// gets a field of its own.
pub fn event(data: impl Display) -> String {
    format!("data: {}\n\n", data.to_string().replace('\n', "\ndata: "))
}

/// Returns an event of the type `name` that carries `data`.
pub fn named_event(name: &str, data: impl Display) -> String {
    format!("event: {name}\n{}", event(data))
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
    }
}
