//! Remembers the credentials that a stream has leaked, and masks their pieces.

use a2alab_capture::MaskedLeak;
use foldhash::HashSet;

use super::secrets::{hidden_part, overwrite};

/// The shortest stretch of a secret that is masked on its own.
const FRAGMENT_LENGTH: usize = 6;
/// The shortest piece of a secret that is masked where it makes up a whole string.
const SHORTEST_PIECE: usize = 3;
/// The most fragments that are kept, which bounds the memory for a stream that leaks without end.
const MAX_FRAGMENTS: usize = 1 << 16;

/// The most leaks that are listed, and kept whole so that a capture can be masked.
const MAX_LEAKS: usize = 4096;
/// How many of them are searched for a short piece.
const SEARCHED_LEAKS: usize = 16;

/// The secrets found in one stream, so that a piece of one can be masked where it stands alone.
#[derive(Debug, Default)]
pub struct Secrets {
    fragments: HashSet<Vec<u8>>,
    /// What a capture stores of each, and the credential itself.
    leaks: Vec<(MaskedLeak, String)>,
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

    /// Lists a secret that [`Self::insert`] found to be new, with the finding that reports it.
    pub fn list(&mut self, leak: MaskedLeak, secret: &str) {
        if self.leaks.len() < MAX_LEAKS {
            self.leaks.push((leak, secret.to_owned()));
        }
    }

    pub fn leaks(&self) -> &[(MaskedLeak, String)] {
        &self.leaks
    }

    /// Masks every stretch of `text` that is also part of a known secret.
    pub fn mask_fragments(&self, text: &mut String) {
        let windows = text.as_bytes().windows(FRAGMENT_LENGTH).enumerate();
        let mut ranges: Vec<_> = windows
            .filter(|(_, window)| self.fragments.contains(*window))
            .map(|(at, _)| at..at + FRAGMENT_LENGTH)
            .collect();
        // An event may hold a shorter piece, as a string of its own.
        let mut start = 0;
        for string in text.split(['"', '\n']) {
            let is_piece = |(_, secret): &(MaskedLeak, String)| {
                secret[hidden_part(0..secret.len())].contains(string)
            };
            if (SHORTEST_PIECE..FRAGMENT_LENGTH).contains(&string.len())
                && self.leaks.iter().take(SEARCHED_LEAKS).any(is_piece)
            {
                ranges.push(start..start + string.len());
            }
            start += string.len() + 1;
        }
        overwrite(text, ranges);
    }
}
