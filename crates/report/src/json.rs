//! Writes JSON that is also safe to print in a terminal.

use a2alab_check::safe;
use serde::Serialize;

/// Serializes `document` as indented JSON that ends with a newline.
///
/// JSON allows DEL, C1 controls and direction overrides inside strings. They are escaped here,
/// because a terminal would act on them.
pub fn to_string(document: &impl Serialize) -> String {
    let json =
        serde_json::to_string_pretty(document).expect("reports have only string keys") + "\n";
    if !has_active_character(&json) {
        return json;
    }
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if character != '\n' && safe::is_active(character) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

fn has_active_character(json: &str) -> bool {
    // In UTF-8, each such character that serde_json leaves raw starts with one of these bytes.
    let bytes = json.as_bytes();
    let candidates =
        memchr::memchr3_iter(0xC2, 0xE2, 0xEF, bytes).chain(memchr::memchr_iter(0x7F, bytes));
    candidates
        .filter_map(|at| json[at..].chars().next())
        .any(safe::is_active)
}
