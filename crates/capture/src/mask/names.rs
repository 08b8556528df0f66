//! Tells from the name of a header, parameter or variable whether its value is to be masked.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;

/// The words that suggest a credential. They are one pattern, since `load` tests every header of
/// every stream.
static CREDENTIAL_WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("auth|cookie|key|token|secret|passw|credential|signature|jwt")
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
    "partition",
    "public",
    "publishable",
    "s3",
];
/// A shorter value of letters alone is likely a stock word, such as `postgres`.
const SHORTEST_PHRASE: usize = 10;
/// A run of this many letters and digits is no word and no name.
const SHORTEST_RANDOM_RUN: usize = 16;

/// Returns whether a body's field or an environment variable surely holds a secret.
///
/// It is stricter than [`names_a_credential`], since an agent that repeats such a value fails.
pub fn holds_a_secret(name: &str, value: &str) -> bool {
    let is_a_place = value.starts_with(['/', '.', '~', '$']) || value.contains("://");
    let is_words = value
        .chars()
        .all(|character| character.is_alphabetic() || "-_ ".contains(character));
    let is_a_stock_word = is_words && value.len() < SHORTEST_PHRASE;
    if is_a_place || is_a_stock_word || !names_a_credential(name) {
        return false;
    }
    let is_variable = !name.contains(char::is_lowercase);
    let mut words = words_of(name);
    let last = words.pop().unwrap_or_default();
    let before = words.pop().unwrap_or_default();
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

/// Splits a name in snake, kebab or camel case into its words, in lower case.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut is_after_lower_case = false;
    for character in name.chars() {
        if is_after_lower_case && character.is_uppercase() {
            spaced.push(' ');
        }
        is_after_lower_case = character.is_lowercase();
        spaced.push(character.to_ascii_lowercase());
    }
    spaced
        .split([' ', '-', '_', '.'])
        .map(str::to_owned)
        .collect()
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
