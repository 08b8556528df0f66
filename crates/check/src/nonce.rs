//! The marker that identifies a conversation under load. It names its conversation, so no table of
//! markers is needed.

use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

const PREFIX: &str = "nonce-";
/// The number of hexadecimal digits in a run's id.
const RUN_DIGITS: usize = 8;
/// Ends a nonce, and so tells a whole conversation number from one that was cut short.
const SUFFIX: char = 't';

/// The marker of one conversation in one load run, written as `nonce-3fa9c2d1-17t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nonce {
    pub run: u32,
    pub conversation: u64,
}

impl Nonce {
    /// Finds each whole nonce in `text`, with its range.
    pub(crate) fn all_in(text: &str) -> impl Iterator<Item = (Self, Range<usize>)> {
        Self::starts_in(text).filter(|(_, range)| text[range.clone()].ends_with(SUFFIX))
    }

    /// Finds the first nonce in `text` that cannot be `own`. Mixed streams cut nonces short, so the
    /// start of one counts too.
    pub(crate) fn foreign_in(text: &str, own: Option<Self>) -> Option<(Self, Range<usize>)> {
        Self::starts_in(text).find(|(found, range)| {
            if text[range.clone()].ends_with(SUFFIX) {
                return Some(*found) != own;
            }
            own.is_some_and(|own| own.run == found.run && !own.starts_like(*found))
        })
    }

    /// Returns whether one conversation's number is the start of the other's.
    fn starts_like(self, other: Self) -> bool {
        let own = self.conversation.to_string();
        let other = other.conversation.to_string();
        own.starts_with(&other) || other.starts_with(&own)
    }

    /// Finds each nonce in `text`, whole or cut short, with its range.
    fn starts_in(text: &str) -> impl Iterator<Item = (Self, Range<usize>)> {
        static FINDER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(PREFIX));
        FINDER.find_iter(text.as_bytes()).filter_map(|start| {
            let (run, rest) = text[start + PREFIX.len()..].split_at_checked(RUN_DIGITS)?;
            let rest = rest.strip_prefix('-')?;
            let (number, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
            let nonce = Self {
                run: u32::from_str_radix(run, 16).ok()?,
                conversation: number.parse().ok()?,
            };
            let rest = rest.strip_prefix(SUFFIX).unwrap_or(rest);
            Some((nonce, start..text.len() - rest.len()))
        })
    }
}

impl fmt::Display for Nonce {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{PREFIX}{:0RUN_DIGITS$x}-{}{SUFFIX}",
            self.run, self.conversation
        )
    }
}
