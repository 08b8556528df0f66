//! Finds credentials in text, and masks them without changing the text's length.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashSet;
use regex::bytes::Regex;

use super::pattern;

/// The shortest stretch of a secret that is masked on its own.
const FRAGMENT: usize = 6;
/// Bounds the memory spent on a stream that leaks without end.
const MAX_FRAGMENTS: usize = 1 << 16;

/// Each named group is a kind of credential, and covers the part to mask.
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

const KINDS: [(&str, &str); 6] = [
    ("key", "an API key"),
    ("jwt", "a JSON Web Token"),
    ("token", "an access token"),
    ("pem", "a private key"),
    ("password", "a password in a URL"),
    ("assigned", "a credential"),
];

#[derive(Debug)]
pub struct Secret {
    pub kind: &'static str,
    pub range: Range<usize>,
}

pub fn find(text: &str) -> impl Iterator<Item = Secret> {
    // Nearly all text is clean, and asking that much is cheaper than asking for groups.
    let suspect = if CREDENTIAL.is_match(text.as_bytes()) {
        text
    } else {
        ""
    };
    let all = (!suspect.is_empty()).then(|| CREDENTIAL.captures_iter(suspect.as_bytes()));
    all.into_iter().flatten().filter_map(move |groups| {
        let (group, kind, range) = KINDS
            .iter()
            .find_map(|(group, kind)| Some((*group, *kind, groups.name(group)?.range())))?;
        is_real(group, &text[range.clone()]).then_some(Secret { kind, range })
    })
}

fn is_real(group: &str, value: &str) -> bool {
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
    let lower = value.to_ascii_lowercase();
    // Long random text holds a short word by chance.
    if value.len() < 200 && PLACEHOLDERS.iter().any(|word| lower.contains(word)) {
        return false;
    }
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    let is_varied = value.bytes().collect::<HashSet<_>>().len() >= 8;
    // "sk-learn-pipeline-for-2024" is made of words; a key has a long stretch that is not.
    let is_random = |stretch: &str| {
        let has = |test: fn(&u8) -> bool| stretch.as_bytes().iter().any(test);
        let has_both_cases = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
        stretch.len() >= 8
            && ((has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic))
                || (has_both_cases && stretch.len() >= 20))
    };
    let looks_random = is_varied && value.split(['-', '_', '.']).any(is_random);
    match group {
        "password" => {
            let is_variable = value.starts_with(['$', '%', '*'])
                || !(has(u8::is_ascii_lowercase) || has(u8::is_ascii_digit));
            let word = lower
                .trim_start_matches("my")
                .trim_start_matches("db")
                .trim_matches(['_', '-']);
            let is_stock = [
                "password", "pass", "passwd", "pwd", "pw", "secret", "token", "postgres", "guest",
                "xxx",
            ]
            .contains(&word);
            !is_variable && !is_stock
        }
        "assigned" => {
            looks_random
                && has(u8::is_ascii_digit)
                && !value.bytes().all(|b| b.is_ascii_hexdigit() || b == b'-')
        }
        "key" => looks_random || (is_varied && value.starts_with("A")),
        "token" => looks_random,
        _ => true,
    }
}

/// Overwrites each credential with asterisks. A long one keeps its first four characters.
pub fn mask(text: &mut String) {
    let hidden = |Secret { range, .. }| {
        if range.len() >= 24 {
            range.start + 4..range.end
        } else {
            range
        }
    };
    let ranges: Vec<_> = find(text).map(hidden).collect();
    overwrite(text, ranges);
}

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
        bytes[range]
            .iter_mut()
            .filter(|byte| byte.is_ascii_graphic())
            .for_each(|byte| *byte = b'*');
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

    /// Returns whether the secret is new.
    pub fn insert(&mut self, secret: &str) -> bool {
        let before = self.fragments.len();
        let windows = secret.as_bytes().windows(FRAGMENT.min(secret.len()).max(1));
        self.fragments.extend(
            windows
                .take(MAX_FRAGMENTS.saturating_sub(before))
                .map(<[u8]>::to_vec),
        );
        self.fragments.len() > before
    }

    pub fn mask_fragments(&self, text: &mut String) {
        let windows = text.as_bytes().windows(FRAGMENT).enumerate();
        let ranges = windows
            .filter(|(_, window)| self.fragments.contains(*window))
            .map(|(at, _)| at..at + FRAGMENT)
            .collect();
        overwrite(text, ranges);
    }
}
