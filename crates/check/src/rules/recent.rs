//! A map that forgets, for a rule that runs as long as a proxy does.

use foldhash::HashMap;

use crate::summary::Digest;

/// The map keeps at least this many of the latest keys, and at most twice as many.
const REMEMBERED_KEYS: usize = 10_000;

/// The latest value of each recent key.
pub(super) struct Recent<T> {
    newer: HashMap<Digest, T>,
    older: HashMap<Digest, T>,
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self {
            newer: HashMap::default(),
            older: HashMap::default(),
        }
    }
}

impl<T> Recent<T> {
    /// Stores `value`, and returns what the key had before.
    pub fn replace(&mut self, key: Digest, value: T) -> Option<T> {
        let before = self.newer.insert(key, value);
        let before = before.or_else(|| self.older.remove(&key));
        if self.newer.len() >= REMEMBERED_KEYS {
            self.older = std::mem::take(&mut self.newer);
        }
        before
    }
}

#[test]
fn only_the_oldest_keys_are_forgotten() {
    let mut recent = Recent::default();
    for number in 0..2 * REMEMBERED_KEYS {
        recent.replace(Digest::of(number), number);
    }
    assert_eq!(recent.replace(Digest::of(0_usize), 0), None);
    let kept = REMEMBERED_KEYS;
    assert_eq!(recent.replace(Digest::of(kept), 0), Some(kept));
}
