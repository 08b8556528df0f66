//! Matches names and flags against the patterns of a conventions file.

/// Returns whether a metadata entry sets `flag`, which is written as `key` or `key=value`.
pub(super) fn flag_matches(flag: &str, key: &str, value: &str) -> bool {
    // Most keys can be ruled out by their first letter.
    if !flag.starts_with(['*', '=']) && flag.bytes().next() != key.bytes().next() {
        return false;
    }
    match flag.bytes().position(|byte| byte == b'=') {
        None => value.eq_ignore_ascii_case("true") && matches(flag, key),
        Some(at) => {
            matches(&flag[..at], key)
                && !matches!(value, "" | "null" | "false")
                && matches(&flag[at + 1..], value)
        }
    }
}

pub(super) fn any_matches(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern, text))
}

/// Returns whether `text` matches `pattern`, in which a `*` at either end stands for any text.
#[inline]
pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    match pattern.as_bytes() {
        [b'*', .., b'*'] => text.contains(&pattern[1..pattern.len() - 1]),
        [b'*', end @ ..] => text.as_bytes().ends_with(end),
        [start @ .., b'*'] => text.as_bytes().starts_with(start),
        _ => pattern == text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_flag_needs_the_value_true() {
        assert!(flag_matches("thought", "thought", "true"));
        assert!(!flag_matches("thought", "thought", "some text"));
        assert!(flag_matches("*_code=*", "adk_error_code", "Timeout"));
        assert!(!flag_matches("*_code=*", "adk_error_code", "null"));
    }
}
