//! The extensions that a card requires, and the header in which a client declares them
//! (A2A 1.0 §3.2.6 and §3.3.4).

use serde_json::Value;

use crate::a2a::Version;
use crate::a2a::card::items;

/// The header's name since 1.0, and then its older one.
pub const HEADERS: [&str; 2] = ["a2a-extensions", "x-a2a-extensions"];

/// Limits on what a card can make a client put in a header.
const MOST_EXTENSIONS: usize = 32;
const MAX_URI_LENGTH: usize = 1024;

/// Returns the name that the header has in `version`.
pub fn header_name(version: Version) -> &'static str {
    let [new_name, old_name] = HEADERS;
    if version == Version::V10 {
        new_name
    } else {
        old_name
    }
}

/// Returns the URIs of the extensions that a card's JSON requires. One that cannot be an item of a
/// header's list is left out.
pub fn of_card(card: &Value) -> Vec<String> {
    items(&card["capabilities"]["extensions"])
        .filter(|extension| extension["required"] == true)
        .filter_map(|extension| extension["uri"].as_str())
        .filter(|uri| fits_in_a_list(uri))
        .take(MOST_EXTENSIONS)
        .map(str::to_owned)
        .collect()
}

fn fits_in_a_list(uri: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_graphic() && byte != b',';
    (1..=MAX_URI_LENGTH).contains(&uri.len()) && uri.bytes().all(is_allowed)
}

/// Returns those of `required` that a request's headers do not declare, under either name.
pub fn undeclared<'a, 'h>(
    required: &'a [String],
    headers: impl IntoIterator<Item = (&'h str, &'h str)>,
) -> Vec<&'a str> {
    let declared: Vec<_> = headers
        .into_iter()
        .filter(|(name, _)| is_header(name))
        .flat_map(|(_, list)| list.split(',').map(str::trim))
        .collect();
    let required = required.iter().map(String::as_str);
    required.filter(|uri| !declared.contains(uri)).collect()
}

/// Returns whether `name` is one of the header's names.
pub fn is_header(name: &str) -> bool {
    HEADERS.iter().any(|known| name.eq_ignore_ascii_case(known))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_required_uris_that_fit_in_a_header_are_taken() {
        let card = json!({"capabilities": {"extensions": [
            {"uri": "urn:needed", "required": true},
            {"uri": "urn:optional", "required": false},
            {"uri": "urn:unmarked"},
            {"uri": "urn:one,urn:two", "required": true},
            {"uri": "urn:line\r\nbreak: 1", "required": true},
            {"uri": "", "required": true},
            {"required": true},
        ]}});
        assert_eq!(of_card(&card), ["urn:needed"]);
    }

    #[test]
    fn a_declaration_is_a_whole_item_of_either_header() {
        let required = ["urn:a", "urn:b", "urn:c"].map(String::from);
        let headers = [
            ("A2A-Extensions", "urn:other, urn:a"),
            ("x-a2a-extensions", "urn:b,urn:c:2"),
            ("referer", "urn:c"),
        ];
        assert_eq!(undeclared(&required, headers), ["urn:c"]);
    }
}
