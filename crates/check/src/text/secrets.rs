//! Finds credentials in text, and masks them without changing the text's length.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashSet;
use regex::bytes::Regex;

use super::patterns::pattern;

/// The shortest stretch of a secret that is masked on its own.
const FRAGMENT_LENGTH: usize = 6;
/// The most fragments that are kept, which bounds the memory for a stream that leaks without end.
const MAX_FRAGMENTS: usize = 1 << 16;

/// Matches credentials. Each named group is one kind, and covers the part to mask.
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"
        (?<key> \b (?: sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|AIza|ya29\.|hf_|gsk_
                     |xai-|npm_|pplx-|nvapi-|tvly-|whsec_|SG\. ) [\w-]{16,} (?:\.[\w-]{16,})?
              | \b A[KS]IA[0-9A-Z]{16,} )
        | (?<jwt> \b eyJ[\w-]{8,} \. [\w-]{8,} \. [\w-]{8,} )
        | (?: [Bb]earer | [Aa]uthorization\\?["']?:\x20?\\?["']?Basic ) \x20+ (?<token> [\w.~+/-]{16,} =* )
        | -----BEGIN\x20[A-Z\x20]*PRIVATE\x20KEY[A-Z\x20]*----- (?:\s|\\[rn])* (?<pem> [A-Za-z0-9+/=]{16,} (?:\s|\\[rn]|[A-Za-z0-9+/=])* )
        | :// [\w.%+-]* : (?<password> [!$-&(-.0-9:;=A-Z^_a-z~]+ ) @ [\w\[]
        | (?: [Aa][Pp][Ii][_-]?[Kk][Ee][Yy] | _secret | _SECRET | [Pp]assword | PASSWORD | access_key | ACCESS_KEY
            | access_token | _TOKEN ) \\?["']? \x20* [:=] \x20* \\?["']? (?<assigned> [\w+/-]{16,} (?:\.[\w-]{8,})* =* )
        "#,
    )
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
const STOCK_PASSWORDS: [&str; 10] = [
    "password", "pass", "passwd", "pwd", "pw", "secret", "token", "postgres", "guest", "xxx",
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
        let is_real = !is_placeholder(value) && (kind.is_real)(value);
        is_real.then_some(Secret {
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

fn is_varied(value: &str) -> bool {
    const MIN_DISTINCT_BYTES: usize = 8;
    value.bytes().collect::<HashSet<_>>().len() >= MIN_DISTINCT_BYTES
}

fn has(text: &str, is_wanted: fn(&u8) -> bool) -> bool {
    text.as_bytes().iter().any(is_wanted)
}

/// Overwrites each credential with asterisks. A long one keeps its first four characters.
pub fn mask(text: &mut String) {
    let hidden = |Secret { range, .. }| {
        if range.len() >= LONG_SECRET {
            range.start + VISIBLE_PREFIX..range.end
        } else {
            range
        }
    };
    let ranges: Vec<_> = find(text).map(hidden).collect();
    overwrite(text, ranges);
}

/// Returns a copy of `text` with each credential masked.
pub fn masked(text: &str) -> String {
    let mut text = text.to_owned();
    mask(&mut text);
    text
}

fn overwrite(text: &mut String, ranges: Vec<Range<usize>>) {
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

/// The secrets found in one stream, so that a piece of one can be masked where it stands alone.
#[derive(Debug, Default)]
pub struct Secrets {
    fragments: HashSet<Vec<u8>>,
}

impl Secrets {
    pub fn is_empty(&self) -> bool {
        self.fragments.is_empty()
    }

    /// Remembers a secret, and returns whether it is new.
    pub fn insert(&mut self, secret: &str) -> bool {
        let before = self.fragments.len();
        let windows = secret
            .as_bytes()
            .windows(FRAGMENT_LENGTH.min(secret.len()).max(1));
        self.fragments.extend(
            windows
                .take(MAX_FRAGMENTS.saturating_sub(before))
                .map(<[u8]>::to_vec),
        );
        self.fragments.len() > before
    }

    /// Masks every stretch of `text` that is also part of a known secret.
    pub fn mask_fragments(&self, text: &mut String) {
        let windows = text.as_bytes().windows(FRAGMENT_LENGTH).enumerate();
        let ranges = windows
            .filter(|(_, window)| self.fragments.contains(*window))
            .map(|(at, _)| at..at + FRAGMENT_LENGTH)
            .collect();
        overwrite(text, ranges);
    }
}
