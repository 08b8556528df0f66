//! The bounded list behind the journals of the mock agent and the mock model.

use std::collections::VecDeque;

pub const MAX_ENTRIES: usize = 1000;
pub const MAX_BYTES: usize = 64 * a2alab_wire::MIB;

/// Numbers the requests that a server gets, and keeps the latest ones.
#[derive(Debug)]
pub struct RequestLog<T> {
    /// Each entry with its size, oldest first.
    entries: VecDeque<(T, usize)>,
    bytes: usize,
    total: u64,
}

impl<T> Default for RequestLog<T> {
    fn default() -> Self {
        Self {
            entries: VecDeque::new(),
            bytes: 0,
            total: 0,
        }
    }
}

impl<T: Clone> RequestLog<T> {
    /// Adds the entry that `entry` makes of the request's number, which counts from 1.
    /// It counts as `bytes` toward [`MAX_BYTES`].
    pub fn push(&mut self, bytes: usize, entry: impl FnOnce(u64) -> T) {
        self.total += 1;
        self.bytes += bytes;
        self.entries.push_back((entry(self.total), bytes));
        while (self.entries.len() > MAX_ENTRIES || self.bytes > MAX_BYTES)
            && let Some((_, freed)) = self.entries.pop_front()
        {
            self.bytes -= freed;
        }
    }

    /// Returns how many requests there have been, whether or not they are still kept.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// Returns the entries that are kept, oldest first.
    pub fn entries(&self) -> Vec<T> {
        self.entries
            .iter()
            .map(|(entry, _)| entry.clone())
            .collect()
    }
}
