//! Tells the headers and parameters that only have a name like a credential's.

use super::names::{last_two_words, names_a_plain_value};

/// A name that ends in one of these words describes the caller or the request, and proves nothing.
const DESCRIPTIVE_WORDS: &[&str] = &[
    "email",
    "mail",
    "username",
    "name",
    "group",
    "groups",
    "role",
    "roles",
    "entitlements",
    "scope",
    "scopes",
    "tenant",
    "org",
    "organization",
    "realm",
    "issuer",
    "audience",
    "provider",
    "method",
    "type",
    "redirect",
    "author",
    "authority",
    "keyword",
    "keywords",
    "lang",
    "language",
    "locale",
    "theme",
    "timezone",
];
/// In a header or parameter, these name an account, with or without a following `id`. A cookie of
/// such a name often holds the session.
const ACCOUNT_WORDS: &[&str] = &[
    "user", "userid", "uid", "login", "sub", "subject", "account", "client", "app", "tenant",
    "org", "group",
];

/// Returns whether a response may repeat this value, although its name suggests a credential.
pub(super) fn is_harmless(name: &str, value: &str) -> bool {
    !is_jwt(value)
        && (is_descriptive(name, value) || names_an_account(name) || names_a_plain_value(name))
}

pub(super) fn is_descriptive(name: &str, value: &str) -> bool {
    let (_, last) = last_two_words(name);
    let name = name.to_ascii_lowercase();
    // A password may have the form of an address.
    let may_be_a_password = name.contains("passw") || name.contains("secret");
    DESCRIPTIVE_WORDS.contains(&last.as_str()) || (is_email_address(value) && !may_be_a_password)
}

fn names_an_account(name: &str) -> bool {
    let (before, last) = last_two_words(name);
    let word = if last == "id" { before } else { last };
    ACCOUNT_WORDS.contains(&word.as_str())
}

fn is_jwt(value: &str) -> bool {
    value.starts_with("eyJ") && value.contains('.')
}

fn is_email_address(value: &str) -> bool {
    let Some((user, domain)) = value.split_once('@') else {
        return false;
    };
    let Some((_, top_level)) = domain.rsplit_once('.') else {
        return false;
    };
    let is_plain = |text: &str| {
        !text.is_empty()
            && text
                .chars()
                .all(|char| char.is_alphanumeric() || "._+-'".contains(char))
    };
    is_plain(user)
        && is_plain(domain)
        && top_level.len() > 1
        && top_level.chars().all(char::is_alphabetic)
}
