//! JSON that is also safe to print in a terminal.

use a2alab_check::safe;
use serde::Serialize;

pub fn to_string(document: &impl Serialize) -> String {
    let json =
        serde_json::to_string_pretty(document).expect("reports have only string keys") + "\n";
    // JSON lets DEL, C1 controls and direction overrides stand raw. They start with one of these bytes.
    let bytes = json.as_bytes();
    let suspects =
        memchr::memchr3_iter(0xC2, 0xE2, 0xEF, bytes).chain(memchr::memchr_iter(0x7F, bytes));
    if !suspects
        .filter_map(|at| json[at..].chars().next())
        .any(safe::is_active)
    {
        return json;
    }
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        match character != '\n' && safe::is_active(character) {
            true => escaped.push_str(&format!("\\u{:04x}", u32::from(character))),
            false => escaped.push(character),
        }
    }
    escaped
}
