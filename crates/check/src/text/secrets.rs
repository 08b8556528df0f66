//! Finds credentials in text, and masks them without changing the text's length.

use std::ops::Range;
use std::sync::LazyLock;

use a2alab_capture::mask::Mask;
use foldhash::HashSet;
use regex::bytes::Regex;

use super::example_secrets::is_example;
use super::key_start::{self, KeyStart};
use super::patterns::pattern;

/// A longer artifact is a text of its own, and not one token of a text.
pub const LONGEST_TOKEN: usize = 18;

/// The shortest run of asterisks that is taken for a masked credential.
pub const SHORTEST_MASK: &str = "********";

/// How the keys of well-known vendors begin.
pub(super) const KEY_PREFIX: &str = r"(?: sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|AIza|ya29\.
    |hf_|gsk_|xai-|npm_|pplx-|nvapi-|tvly-|whsec_|SG\. )";
/// What stands before the credential in an `Authorization` header.
pub(super) const SCHEME: &str =
    r#"(?: [Bb]earer | [Aa]uthorization\\?["']?:\x20?\\?["']?Basic ) \x20+"#;
/// The first line of a private key.
pub(super) const PEM_HEADER: &str =
    r"-----BEGIN\x20[A-Z\x20]*PRIVATE\x20KEY[A-Z\x20]*----- (?:\s|\\[rn])*";
/// What stands before the password in a URL.
pub(super) const URL_USER: &str = r":// [\w.%+-]* :";
/// The name of a credential, and what assigns a value to it.
pub(super) const ASSIGNMENT: &str = r#"(?: [Aa][Pp][Ii][_-]?[Kk][Ee][Yy] | _secret | _SECRET | [Pp]assword | PASSWORD | access_key
    | ACCESS_KEY | access_token | _TOKEN ) \\?["']? \x20* [:=] \x20* \\?["']?"#;

/// Matches credentials. Each named group is one kind, and covers the part to mask.
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [
        [
            "(?<key>",
            KEY_PREFIX,
            r"[\w-]{16,} (?:\.[\w-]{16,})? | A[KS]IA[0-9A-Z]{16,} )",
        ]
        .concat(),
        r"(?<jwt> eyJ[\w-]{8,} \. [\w-]{8,} \. [\w-]{8,} )".to_owned(),
        [SCHEME, r"(?<token> [\w.~+/-]{16,} =* )"].concat(),
        [
            PEM_HEADER,
            r"(?<pem> [A-Za-z0-9+/=]{16,} (?:\s|\\[rn]|[A-Za-z0-9+/=])* )",
        ]
        .concat(),
        [
            URL_USER,
            r"(?<password> [!$-&(-.0-9:;=A-Z^_a-z~]+ ) @ [\w\[]",
        ]
        .concat(),
        [
            ASSIGNMENT,
            r"(?<assigned> [\w+/-]{16,} (?:\.[\w-]{8,})* =* )",
        ]
        .concat(),
    ];
    pattern(&kinds.join("|"))
});

/// The kinds of credential that [`CREDENTIAL`] finds.
const KINDS: [CredentialKind; 6] = [
    CredentialKind {
        group: "key",
        name: "an API key",
        is_real: is_real_key,
    },
    CredentialKind {
        group: "jwt",
        name: "a JSON Web Token",
        is_real: |_| true,
    },
    CredentialKind {
        group: "token",
        name: "an access token",
        is_real: looks_random,
    },
    CredentialKind {
        group: "pem",
        name: "a private key",
        is_real: |_| true,
    },
    CredentialKind {
        group: "password",
        name: "a password in a URL",
        is_real: is_real_password,
    },
    CredentialKind {
        group: "assigned",
        name: "a credential",
        is_real: is_real_assigned_value,
    },
];

/// Words that mark a value as an example.
const PLACEHOLDERS: [&str; 12] = [
    "your",
    "example",
    "xxxx",
    "****",
    "...",
    "placeholder",
    "changeme",
    "redacted",
    "replace",
    "insert",
    "_here",
    "-here",
];
/// From this length on, random text may hold a placeholder word by chance.
const MAX_PLACEHOLDER_LENGTH: usize = 200;

/// Passwords that examples use.
const STOCK_PASSWORDS: [&str; 11] = [
    "secretpassword",
    "password",
    "pass",
    "passwd",
    "pwd",
    "pw",
    "secret",
    "token",
    "postgres",
    "guest",
    "xxx",
];

/// A credential of this length or more keeps its first `VISIBLE_PREFIX` characters when masked.
const LONG_SECRET: usize = 24;
const VISIBLE_PREFIX: usize = 4;

struct CredentialKind {
    /// The name of its group in the pattern.
    group: &'static str,
    /// What a finding calls it.
    name: &'static str,
    /// Tells a real value from text that only has the same form.
    is_real: fn(&str) -> bool,
}

/// A credential that was found in a text.
#[derive(Debug)]
pub struct Secret {
    /// What a finding calls it, such as "an API key".
    pub kind: &'static str,
    pub range: Range<usize>,
}

/// Returns the part of a credential in `range` that is masked. A long one keeps its first characters.
pub fn hidden_part(range: Range<usize>) -> Range<usize> {
    if range.len() >= LONG_SECRET {
        range.start + VISIBLE_PREFIX..range.end
    } else {
        range
    }
}

/// Finds the credentials in `text`, apart from placeholders and examples.
pub fn find(text: &str) -> impl Iterator<Item = Secret> {
    // Nearly all text is clean, and asking that much is cheaper than asking for groups.
    let has_match = CREDENTIAL.is_match(text.as_bytes());
    let matches = has_match.then(|| CREDENTIAL.captures_iter(text.as_bytes()));
    matches.into_iter().flatten().filter_map(move |groups| {
        let (kind, range) = KINDS
            .iter()
            .find_map(|kind| Some((kind, groups.name(kind.group)?.range())))?;
        let value = &text[range.clone()];
        let can_begin_here = match (kind.group, key_start::classify(&text[..range.start], value)) {
            ("key" | "jwt", KeyStart::Inside) => false,
            ("key", KeyStart::AfterWord) => is_surely_random(value),
            _ => true,
        };
        let is_real = can_begin_here && !is_placeholder(value) && (kind.is_real)(value);
        (is_real && !is_example(&text[..range.start], value)).then_some(Secret {
            kind: kind.name,
            range,
        })
    })
}

fn is_placeholder(value: &str) -> bool {
    if value.len() >= MAX_PLACEHOLDER_LENGTH {
        return false;
    }
    let lower = value.to_ascii_lowercase();
    PLACEHOLDERS.iter().any(|word| lower.contains(word))
}

/// Checks a value with a vendor's prefix. AWS and Google keys, which start with `A`, need no digit.
fn is_real_key(value: &str) -> bool {
    looks_random(value) || (is_varied(value) && value.starts_with('A'))
}

/// Checks the password of a URL, which in examples is a variable or a stock word.
fn is_real_password(value: &str) -> bool {
    let is_variable = value.starts_with(['$', '%', '*'])
        || !(has(value, u8::is_ascii_lowercase) || has(value, u8::is_ascii_digit));
    let lower = value.to_ascii_lowercase();
    let word = lower
        .trim_start_matches("my")
        .trim_start_matches("db")
        .trim_matches(['_', '-']);
    !is_variable && !STOCK_PASSWORDS.contains(&word)
}

/// Checks a value that is assigned to a name such as `api_key`. Hashes and UUIDs do not count.
fn is_real_assigned_value(value: &str) -> bool {
    let is_hexadecimal = value
        .bytes()
        .all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    looks_random(value) && has(value, u8::is_ascii_digit) && !is_hexadecimal
}

/// Returns whether `value` has a long stretch that is no word, as a key does and
/// "sk-learn-pipeline-for-2024" does not.
fn looks_random(value: &str) -> bool {
    const MIN_LENGTH_WITH_DIGITS: usize = 8;
    const MIN_LENGTH_IN_MIXED_CASE: usize = 20;

    let is_random = |stretch: &str| {
        let mixes_in_digits =
            has(stretch, u8::is_ascii_digit) && has(stretch, u8::is_ascii_alphabetic);
        let mixes_cases =
            has(stretch, u8::is_ascii_uppercase) && has(stretch, u8::is_ascii_lowercase);
        (mixes_in_digits && stretch.len() >= MIN_LENGTH_WITH_DIGITS)
            || (mixes_cases && stretch.len() >= MIN_LENGTH_IN_MIXED_CASE)
    };
    is_varied(value) && value.split(['-', '_', '.']).any(is_random)
}

/// Returns whether `value` has a stretch that is too long and too mixed for any name or hash.
fn is_surely_random(value: &str) -> bool {
    const MIN_LENGTH: usize = 24;
    let classes = [
        u8::is_ascii_digit,
        u8::is_ascii_lowercase,
        u8::is_ascii_uppercase,
    ];
    let mut stretches = value.split(['-', '_', '.']);
    stretches.any(|stretch| {
        stretch.len() >= MIN_LENGTH && classes.iter().all(|class| has(stretch, *class))
    })
}

fn is_varied(value: &str) -> bool {
    const MIN_DISTINCT_BYTES: usize = 8;
    value.bytes().collect::<HashSet<_>>().len() >= MIN_DISTINCT_BYTES
}

fn has(text: &str, is_wanted: fn(&u8) -> bool) -> bool {
    text.as_bytes().iter().any(is_wanted)
}

/// Overwrites each credential with asterisks. A long one keeps its first four characters.
pub fn mask(text: &mut String) {
    let ranges = find(text).map(|secret| hidden_part(secret.range)).collect();
    overwrite(text, ranges);
}

/// Makes a mask that hides of each credential what [`mask`] does, however it is cut up.
pub fn mask_of<'a>(credentials: impl Iterator<Item = &'a str>) -> Mask {
    let mut sorted: Vec<_> = credentials.collect();
    sorted.sort_unstable_by(|one, other| other.cmp(one));
    // A snapshot holds the start of a credential, which the mask finds through the whole one.
    sorted.dedup_by(|start, whole| whole.starts_with(*start));
    let mask = Mask::default();
    for credential in sorted {
        let hidden = &credential[hidden_part(0..credential.len())];
        // The lines of a private key are learned one by one, so that its line breaks stay.
        let lines = hidden.replace("\\n", " ").replace("\\r", " ");
        for line in lines.split_whitespace() {
            mask.learn(line);
        }
    }
    mask
}

/// Returns a copy of `text` with each credential masked.
pub fn masked(text: &str) -> String {
    let mut text = text.to_owned();
    mask(&mut text);
    text
}

pub(super) fn overwrite(text: &mut String, ranges: Vec<Range<usize>>) {
    if ranges.is_empty() {
        return;
    }
    let mut bytes = std::mem::take(text).into_bytes();
    for range in ranges {
        for byte in &mut bytes[range] {
            if byte.is_ascii_graphic() {
                *byte = b'*';
            }
        }
    }
    *text = String::from_utf8_lossy(&bytes).into_owned();
}
