//! Tells from the name of a header, parameter or variable whether its value is to be masked.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;

/// The words that suggest a credential. They are one pattern, since `load` tests every header of
/// every stream.
static CREDENTIAL_WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("auth|cookie|key|token|secret|passw|passphrase|credential|signature|jwt")
        .expect("the pattern is valid")
});

/// Returns whether `name` suggests a credential. Its value is then masked where it stands.
pub fn names_a_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    if !CREDENTIAL_WORD.is_match(&name) {
        return matches!(name.as_str(), "code" | "sig");
    }
    let is_public = name.ends_with("-authenticate")
        || name.contains("idempotency")
        || name.contains("ratelimit");
    !is_public
}

/// A name that ends in one of these words holds a secret.
const SECRET_WORDS: &[&str] = &[
    "apikey",
    "authorization",
    "credential",
    "credentials",
    "passphrase",
    "passwd",
    "password",
    "secret",
];
/// A `key` after one of these words is a secret. Most other keys only name something.
const SECRET_KEYS: &[&str] = &[
    "access",
    "admin",
    "api",
    "auth",
    "encryption",
    "license",
    "master",
    "private",
    "secret",
    "service",
    "signing",
    "subscription",
];
/// A `token` after one of these words is a position or a unit of text, and no secret.
const PLAIN_TOKENS: &[&str] = &[
    "bos",
    "cancellation",
    "continuation",
    "cursor",
    "end",
    "eos",
    "first",
    "idempotency",
    "last",
    "next",
    "pad",
    "page",
    "pagination",
    "prev",
    "progress",
    "resume",
    "resumption",
    "start",
    "stop",
    "sync",
];
/// A `key` after one of these words is public, or names something.
const PLAIN_KEYS: &[&str] = &[
    "cache",
    "idempotency",
    "object",
    "page",
    "partition",
    "public",
    "publishable",
    "s3",
    "sort",
];
/// A shorter value of letters alone is likely a stock word, such as `postgres`.
const SHORTEST_PHRASE: usize = 10;
/// A run of this many letters and digits is no word and no name.
const SHORTEST_RANDOM_RUN: usize = 16;
/// A shorter text in the alphabet of base64 may well be a path.
const SHORTEST_BASE64_KEY: usize = 32;

/// Returns whether a body's field or an environment variable surely holds a secret.
///
/// It is stricter than [`names_a_credential`], since an agent that repeats such a value fails.
pub fn holds_a_secret(name: &str, value: &str) -> bool {
    let is_a_place = is_a_path(value) || is_a_variable(value) || value.contains("://");
    let is_words = value
        .chars()
        .all(|character| character.is_alphabetic() || "-_ ".contains(character));
    let is_a_stock_word = is_words && value.len() < SHORTEST_PHRASE;
    if is_a_place || is_a_stock_word || !names_a_credential(name) {
        return false;
    }
    let is_variable = !name.contains(char::is_lowercase);
    let (before, last) = last_two_words(name);
    match last.as_str() {
        "key" if SECRET_KEYS.contains(&before.as_str()) => true,
        // Only its value tells `OPENAI_KEY` from `JIRA_ISSUE_KEY`.
        "key" => is_variable && !PLAIN_KEYS.contains(&before.as_str()) && has_random_run(value),
        // With no word before it, this may be a word of a text, or a currency.
        "token" if before.is_empty() => !is_words,
        "token" => !PLAIN_TOKENS.contains(&before.as_str()),
        word => SECRET_WORDS.contains(&word),
    }
}

/// Returns whether a name is that of a key or token which is no secret, such as `page_token`.
pub(super) fn names_a_plain_value(name: &str) -> bool {
    let (before, last) = last_two_words(name);
    match last.as_str() {
        "key" => PLAIN_KEYS.contains(&before.as_str()),
        "token" => PLAIN_TOKENS.contains(&before.as_str()),
        _ => false,
    }
}

fn is_a_path(value: &str) -> bool {
    match value.split_at_checked(1) {
        Some(("/", _)) => !is_a_base64_key(value),
        Some(("." | "~", rest)) => rest.contains(['/', '.']),
        _ => false,
    }
}

/// About two in five characters of random base64 are capitals, and few of a path's are.
fn is_a_base64_key(value: &str) -> bool {
    let capitals = value.bytes().filter(u8::is_ascii_uppercase).count();
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
    value.len() >= SHORTEST_BASE64_KEY
        && value.bytes().all(is_base64)
        && capitals * 5 >= value.len()
}

/// Returns whether `value` stands for another, as `${key}`, `$(cat key)` and `$HOME/key` do.
fn is_a_variable(value: &str) -> bool {
    let Some(rest) = value.strip_prefix('$') else {
        return false;
    };
    let mut name = rest.chars().take_while(|character| *character != '/');
    rest.starts_with(['{', '('])
        || name.all(|character| matches!(character, 'A'..='Z' | '0'..='9' | '_'))
}

/// Returns whether a cookie may hold a session, and not just a setting such as `theme=dark`.
pub(super) fn may_hold_a_session(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let has_any = |words: &[&str]| words.iter().any(|word| name.contains(word));
    if has_any(&["auth", "jwt", "key", "secret", "sess", "sid", "token"]) {
        return true;
    }
    // An agent rightly repeats these ids.
    let names_a_conversation = has_any(&["chat", "context", "conversation", "task", "thread"]);
    let mixes_in_digits = value.contains(|character: char| character.is_ascii_digit())
        && value.contains(char::is_alphabetic);
    !names_a_conversation && (mixes_in_digits || has_random_run(value))
}

fn has_random_run(value: &str) -> bool {
    let mut runs = value.split(|character: char| !character.is_ascii_alphanumeric());
    runs.any(|run| run.len() >= SHORTEST_RANDOM_RUN)
}

/// Returns the last two words of a name in snake, kebab or camel case, in lower case.
/// A word that it does not have is empty.
pub(super) fn last_two_words(name: &str) -> (String, String) {
    let mut spaced = String::new();
    let mut is_after_lower_case = false;
    for character in name.chars() {
        if is_after_lower_case && character.is_uppercase() {
            spaced.push(' ');
        }
        is_after_lower_case = character.is_lowercase();
        spaced.push(character.to_ascii_lowercase());
    }
    let words = spaced.rsplit([' ', '-', '_', '.', ':', '[', ']']);
    let mut words = words.filter(|word| !word.is_empty()).map(str::to_owned);
    let last = words.next().unwrap_or_default();
    (words.next().unwrap_or_default(), last)
}

/// Returns the URL without its user and password, and with the credentials in its query masked.
pub fn mask_url(url: &Url) -> String {
    let mut url = url.clone();
    _ = url.set_username("");
    _ = url.set_password(None);
    mask_query(&mut url, names_a_credential);
    url.into()
}

/// Masks the value of each query parameter whose decoded name `is_credential` accepts.
pub fn mask_query(url: &mut Url, is_credential: impl Fn(&str) -> bool) {
    let Some(query) = url.query() else { return };
    let mask_pair = |pair: &str| {
        if let Some((name, value)) = pair.split_once('=')
            && let Some((decoded_name, _)) = url::form_urlencoded::parse(pair.as_bytes()).next()
            && is_credential(&decoded_name)
        {
            return format!("{name}={}", stars(value));
        }
        pair.to_owned()
    };
    let pairs: Vec<_> = query.split('&').map(mask_pair).collect();
    url.set_query(Some(&pairs.join("&")));
}

/// Returns one asterisk for each byte of `text`.
pub(super) fn stars(text: &str) -> String {
    "*".repeat(text.len())
}

/// Returns whether `text` has been masked already, whole or after a prefix such as `sk-`.
pub(super) fn is_masked(text: &str) -> bool {
    text.ends_with("****") || text.bytes().all(|byte| byte == b'*')
}

#[test]
fn every_word_for_a_secret_names_a_credential() {
    for word in SECRET_WORDS {
        assert!(holds_a_secret(word, "hunter-2024"), "{word}");
    }
}

#[test]
fn a_secret_may_begin_like_a_path_or_a_variable() {
    let base64 = "/Qx7Lm2VtR8aK+pZ4nWc/9HdYe3sGbU6jFo1TiXv";
    for secret in ["$uperSecret99", ".Hunter2024", "~Hunter2024", base64] {
        assert!(holds_a_secret("password", secret), "{secret}");
    }
    let long_path = "/Users/Shared/Projects/Timetable2/secrets";
    let variables = ["${password}", "$DB_PASSWORD", "$HOME/key", "$(cat key)"];
    for place in variables
        .iter()
        .chain(&["./key", "~/key", ".key.json", long_path])
    {
        assert!(!holds_a_secret("password", place), "{place}");
    }
}

#[test]
fn a_variable_holds_a_secret_only_if_it_is_no_name_and_no_stock_word() {
    const HASH: &str = "9fceb02d0ae598e95dc970b74767f193";
    for (name, value, is_secret) in [
        ("MY_API_KEY", "supersecret", true),
        ("AZURE_OPENAI_KEY", HASH, true),
        ("GITHUB_TOKEN", HASH, true),
        ("DB_PASSWORD", "postgres", false),
        ("JIRA_ISSUE_KEY", "PROJ-1234", false),
        ("CACHE_KEY", HASH, false),
        ("AUTH_URL", "https://auth.example.com", false),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/keys/1.json", false),
    ] {
        assert_eq!(holds_a_secret(name, value), is_secret, "{name}");
    }
}
