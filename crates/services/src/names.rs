//! The names of services.

const MAX_LENGTH: usize = 32;
/// Words at the end of a variable's name that say only that it holds an address.
const ADDRESS_WORDS: [&str; 9] = [
    "addr", "address", "api", "base", "endpoint", "host", "server", "uri", "url",
];

/// Returns whether the user may give a service this name.
pub fn is_service_name(name: &str) -> bool {
    let is_allowed = |character: char| character.is_alphanumeric() || "-_".contains(character);
    !name.is_empty() && name.chars().all(is_allowed)
}

/// Names a service after its variable: `SUB_AGENT_URL` gives `sub-agent`.
pub(crate) fn of_variable(variable: &str) -> String {
    let mut words = words_of(variable);
    while words.len() > 1
        && words
            .pop_if(|word| ADDRESS_WORDS.contains(&&**word))
            .is_some()
    {}
    joined(&words).unwrap_or_else(|| "service".to_owned())
}

/// Names an agent after the name in its card: `Ferry Desk` gives `ferry-desk`.
pub(crate) fn of_agent(card_name: Option<&str>) -> String {
    joined(&words_of(card_name.unwrap_or_default())).unwrap_or_else(|| "agent".to_owned())
}

/// Returns `name`, with a number added if it `is_taken`.
pub(crate) fn unique(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut candidate = name.to_owned();
    let mut number = 1;
    while is_taken(&candidate) {
        number += 1;
        candidate = format!("{name}-{number}");
    }
    candidate
}

fn words_of(text: &str) -> Vec<String> {
    let words = text.split(|character: char| !character.is_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

fn joined(words: &[String]) -> Option<String> {
    let name: String = words.join("-").chars().take(MAX_LENGTH).collect();
    (!name.is_empty()).then(|| name.trim_end_matches('-').to_owned())
}

#[test]
fn names_are_short_and_plain() {
    assert_eq!(of_variable("MCP_URL"), "mcp");
    assert_eq!(of_variable("SUB_AGENT_BASE_URL"), "sub-agent");
    assert_eq!(of_variable("API_URL"), "api");
    assert_eq!(of_variable("_"), "service");
    assert_eq!(of_agent(Some("Ferry Desk (v2)")), "ferry-desk-v2");
    assert_eq!(of_agent(Some("../\u{1b}")), "agent");
    assert_eq!(of_agent(Some(&"å".repeat(99))).chars().count(), MAX_LENGTH);
    assert_eq!(unique("a", |name| ["a", "a-2"].contains(&name)), "a-3");
}
