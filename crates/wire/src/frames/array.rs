//! Turns a body that is one JSON array into its items, a line apart, as each one arrives.

use super::balance::Balance;

/// Follows a body that may be an array. Any other body passes through unchanged.
#[derive(Debug, Default)]
pub(super) struct ArrayItems {
    /// Known from the first byte that is not blank.
    is_array: Option<bool>,
    balance: Balance,
}

impl ArrayItems {
    /// Returns `chunk` without the array's own punctuation, or `None` if the body is no array.
    pub fn unwrap(&mut self, chunk: &[u8]) -> Option<Vec<u8>> {
        let first = chunk.trim_ascii_start().first();
        self.is_array = self.is_array.or(first.map(|byte| *byte == b'['));
        if self.is_array != Some(true) {
            return None;
        }
        let mut items = Vec::with_capacity(chunk.len() + 1);
        for &byte in chunk {
            let was_between_items = self.balance.is_outside();
            if was_between_items && matches!(byte, b'[' | b',' | b']') {
                continue;
            }
            self.balance.push(byte);
            items.push(byte);
            if !was_between_items && self.balance.is_outside() {
                items.push(b'\n');
            }
        }
        Some(items)
    }
}
