//! Compiles the crate's regular expressions.

use regex::bytes::{Regex, RegexBuilder};

/// Compiles a built-in pattern, with `(?x)` on. It works on bytes, which keeps it quick to build.
pub fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source)
        .unicode(false)
        .ignore_whitespace(true)
        .build()
        .expect("built-in patterns are valid")
}
