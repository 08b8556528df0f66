//! Divides numbered work among shards and threads, with no coordination between them.

use std::str::FromStr;

/// The part of the work that one shard or thread does: every `of`th number, from `index` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    pub index: u64,
    pub of: u64,
}

impl Share {
    pub const WHOLE: Self = Self { index: 0, of: 1 };
    /// The most shards that a run may have.
    pub const MOST: u64 = 10_000;

    /// Returns the number at `position` among this share's numbers.
    pub(crate) fn nth(self, position: u64) -> u64 {
        self.index + position * self.of
    }

    /// Returns how many of the numbers below `total` belong to this share.
    pub fn part_of(self, total: u64) -> u64 {
        total.saturating_sub(self.index).div_ceil(self.of)
    }

    /// Divides this share into `parts` smaller ones.
    pub(crate) fn split(self, parts: u64) -> impl Iterator<Item = Self> {
        (0..parts).map(move |part| Self {
            index: self.nth(part),
            of: self.of * parts,
        })
    }
}

/// The text is not a valid `INDEX/COUNT`.
#[derive(Debug, thiserror::Error)]
#[error("give INDEX/COUNT, counting from 0: 0/3, 1/3 and 2/3")]
pub struct ParseShareError;

impl FromStr for Share {
    type Err = ParseShareError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (index, of) = text.split_once('/').ok_or(ParseShareError)?;
        let index = index.parse().map_err(|_| ParseShareError)?;
        let of = of.parse().map_err(|_| ParseShareError)?;
        if index >= of || of > Self::MOST {
            return Err(ParseShareError);
        }
        Ok(Self { index, of })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_with_any_number_of_threads_add_up() {
        let workers: Vec<_> = Share::WHOLE
            .split(3)
            .zip([1, 2, 5])
            .flat_map(|(shard, threads)| shard.split(threads))
            .collect();
        for total in 0..50 {
            let sum: u64 = workers.iter().map(|share| share.part_of(total)).sum();
            assert_eq!(sum, total);
        }
    }
}
