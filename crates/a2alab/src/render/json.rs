//! JSON that is also safe to print in a terminal.

use serde::Serialize;

use super::safe;

pub fn to_string(document: &impl Serialize) -> String {
    let mut json = serde_json::to_string_pretty(document).expect("reports have only string keys");
    // JSON lets C1 controls and direction overrides stand raw. They can only be inside strings.
    if json.bytes().any(|byte| byte >= 0x7f) {
        let mut escaped = String::with_capacity(json.len());
        for character in json.chars() {
            match character != '\n' && safe::is_active(character) {
                true => escaped.push_str(&format!("\\u{:04x}", u32::from(character))),
                false => escaped.push(character),
            }
        }
        json = escaped;
    }
    json + "\n"
}
