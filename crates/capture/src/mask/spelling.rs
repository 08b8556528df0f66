//! The ways in which a secret may be written, and how much of one gives it away.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

/// A shorter secret is not searched for, since it would match ordinary text.
pub const MIN_SECRET_LENGTH: usize = 8;

/// This many random characters of a secret do not occur anywhere in a body by chance.
const RANDOM_STRETCH: usize = 12;
/// Fewer do, if they are the secret's first and stand at the very end of a string.
const RANDOM_START: usize = 8;
/// Of a secret that is made of words, it takes this many characters and half of the whole.
const LONG_STRETCH: usize = 20;
/// Text looks random if it changes this often between letters and digits, or to upper case.
const RANDOM_CHANGES: usize = 3;
/// A shorter start of a secret ends too many ordinary strings to be worth hiding.
const SHORTEST_HIDDEN_START: usize = 3;
const LONGEST_FIRST_WORD: usize = 8;

/// One way to write a secret.
pub(super) struct Spelling {
    pub bytes: Box<[u8]>,
    /// The secret is written as it is, with no encoding.
    pub is_literal: bool,
    /// Where the random part begins. It is the length if the text is not one token.
    ///
    /// What comes before the last `.` or `:` is often public, as an account id or a JWT's header is.
    random_start: usize,
    /// The length of a first word, such as `test` or `sk`, with its separator.
    first_word: usize,
}

impl Spelling {
    /// Spells a secret as it is, in JSON, in a URL as various libraries encode it, and in base64.
    pub fn all_of(secret: &str) -> Vec<Self> {
        let quoted = serde_json::Value::from(secret).to_string();
        let in_json = &quoted[1..quoted.len() - 1];
        let in_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let mut in_lower_case_url = in_url.clone();
        for (at, _) in in_url.match_indices('%') {
            in_lower_case_url[at..at + 3].make_ascii_lowercase();
        }
        let mut texts = vec![
            secret.to_owned(),
            in_json.to_owned(),
            in_json.replace('/', "\\/"),
            in_url.replace("%2F", "/"),
            in_url,
            in_lower_case_url,
            STANDARD_NO_PAD.encode(secret),
        ];
        texts.extend((0..3).map(|offset| within_base64(secret, offset)));
        texts.sort();
        texts.dedup();
        texts
            .iter()
            .map(|text| Self::new(text, text == secret))
            .collect()
    }

    fn new(text: &str, is_literal: bool) -> Self {
        let is_one_token = text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "-_.:+/=~".contains(character));
        let random_start = match text.rfind(['.', ':']) {
            _ if !is_one_token => text.len(),
            Some(separator) if text.len() - separator > RANDOM_STRETCH => separator + 1,
            _ => 0,
        };
        let letters = text.bytes().take_while(u8::is_ascii_alphabetic).count();
        let is_word = letters <= LONGEST_FIRST_WORD && text[letters..].starts_with(['-', '_', '.']);
        Self {
            bytes: text.as_bytes().into(),
            is_literal,
            random_start,
            first_word: if is_word { letters + 1 } else { 0 },
        }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Returns whether a text that holds this `part` of the spelling surely took it from the secret.
    pub fn is_given_away_by(&self, part: Range<usize>) -> bool {
        let is_long = part.len() >= LONG_STRETCH.max(self.len() / 2);
        part.len() == self.len() || is_long || self.is_random(part, RANDOM_STRETCH)
    }

    /// Like [`Self::is_given_away_by`], for the first `length` bytes at the very end of a string.
    pub fn is_given_away_by_start(&self, length: usize) -> bool {
        self.is_given_away_by(0..length) || self.is_random(0..length, RANDOM_START)
    }

    /// Returns whether the first `length` bytes are unusual enough to keep off a screen meanwhile.
    pub fn is_suggested_by_start(&self, length: usize) -> bool {
        length >= SHORTEST_HIDDEN_START
            && length > self.first_word
            && !could_be_a_word(&self.bytes[..length])
    }

    fn is_random(&self, part: Range<usize>, min_length: usize) -> bool {
        let start = part.start.max(self.random_start).max(self.first_word);
        let Some(bytes) = self.bytes.get(start..part.end) else {
            return false;
        };
        let is_change = |pair: &&[u8]| {
            let are_alphanumeric = pair.iter().all(u8::is_ascii_alphanumeric);
            (are_alphanumeric && pair[0].is_ascii_digit() != pair[1].is_ascii_digit())
                || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
        };
        bytes.len() >= min_length && bytes.windows(2).filter(is_change).count() >= RANDOM_CHANGES
    }
}

/// Returns whether `text` is a few letters that can be pronounced.
fn could_be_a_word(text: &[u8]) -> bool {
    let is_vowel = |letter: &u8| b"aeiouy".contains(&letter.to_ascii_lowercase());
    text.len() <= LONGEST_FIRST_WORD
        && text[0].is_ascii_alphabetic()
        && text[1..].iter().all(u8::is_ascii_lowercase)
        && text.windows(3).all(|letters| letters.iter().any(is_vowel))
}

/// Returns the characters of base64 that depend on `secret` alone, where `offset` bytes of a group
/// of three come before it.
fn within_base64(secret: &str, offset: usize) -> String {
    let encoded = STANDARD_NO_PAD.encode(" ".repeat(offset) + secret);
    let first = (offset * 8).div_ceil(6);
    let end = (offset + secret.len()) * 8 / 6;
    encoded[first..end].to_owned()
}
