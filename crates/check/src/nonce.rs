//! The word that marks a conversation under load. It names its owner, so no table of them is needed.

use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

const PREFIX: &str = "nonce-";

/// Written as `nonce-3fa9c2d1-17t`. The last letter tells a whole number from one that was cut short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nonce {
    pub run: u32,
    pub conversation: u64,
}

impl Nonce {
    /// Each nonce in `text`, and where it stands.
    pub(crate) fn all_in(text: &str) -> impl Iterator<Item = (Self, Range<usize>)> {
        Self::starts_in(text).filter(|(_, range)| text[range.clone()].ends_with('t'))
    }

    /// The first that cannot be `own`. Mixed streams cut nonces short, so the start of one counts too.
    pub(crate) fn foreign_in(text: &str, own: Option<Self>) -> Option<(Self, Range<usize>)> {
        Self::starts_in(text).find(|(found, range)| match own {
            _ if text[range.clone()].ends_with('t') => Some(*found) != own,
            Some(own) if own.run == found.run => {
                let [own, found] = [own, *found].map(|nonce| nonce.conversation.to_string());
                !own.starts_with(&found) && !found.starts_with(&own)
            }
            _ => false,
        })
    }

    fn starts_in(text: &str) -> impl Iterator<Item = (Self, Range<usize>)> {
        static FINDER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(PREFIX));
        FINDER.find_iter(text.as_bytes()).filter_map(|start| {
            let (run, rest) = text[start + PREFIX.len()..].split_at_checked(8)?;
            let rest = rest.strip_prefix('-')?;
            let (number, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
            let nonce = Self {
                run: u32::from_str_radix(run, 16).ok()?,
                conversation: number.parse().ok()?,
            };
            Some((
                nonce,
                start..text.len() - rest.strip_prefix('t').unwrap_or(rest).len(),
            ))
        })
    }
}

impl fmt::Display for Nonce {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{PREFIX}{:08x}-{}t", self.run, self.conversation)
    }
}
