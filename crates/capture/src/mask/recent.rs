//! Remembers the secrets of the latest requests, since a response may show those of another.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{BodyMasker, Mask};

/// How many secrets of earlier requests are still searched for. Each one costs time.
const MAX_REMEMBERED: usize = 16;
/// A mask with this many secrets takes in no more, which bounds a stream that lasts for hours.
const MAX_FOLLOWED: usize = 128;

/// The secrets of the latest requests. Clones share them.
#[derive(Clone, Default)]
pub struct RecentSecrets(Arc<Mutex<Remembered>>);

#[derive(Default)]
struct Remembered {
    /// The newest is first.
    secrets: VecDeque<String>,
    mask: Mask,
    /// Counts the requests that brought a new secret.
    revision: u64,
}

impl RecentSecrets {
    /// Adds the secrets of a new request, and returns a mask for them and the earlier ones.
    pub fn mask_with(&self, secrets: Vec<String>) -> Mask {
        let recent = &mut *self.0.lock();
        let has_new = secrets
            .iter()
            .any(|secret| !recent.secrets.contains(secret));
        recent.secrets.retain(|earlier| !secrets.contains(earlier));
        recent.secrets.truncate(MAX_REMEMBERED);
        for secret in secrets {
            recent.secrets.push_front(secret);
        }
        // Most requests bring the same secrets as the last, and a new mask has to build its index.
        if has_new {
            recent.mask = recent.secrets.iter().collect();
            recent.revision += 1;
        }
        recent.mask.clone()
    }

    /// Makes a follower, which has yet to take in any of the secrets.
    pub fn follower(&self) -> SecretFollower {
        SecretFollower {
            secrets: self.clone(),
            revision: 0,
        }
    }
}

/// Gives a stream that is under way the secrets of requests that came after it began.
pub struct SecretFollower {
    secrets: RecentSecrets,
    revision: u64,
}

impl SecretFollower {
    /// Adds any new secrets to `mask`, and to the `masker` that [`Mask::growing_body`] made of it.
    pub fn update(&mut self, mask: &Mask, masker: &mut BodyMasker) {
        let recent = self.secrets.0.lock();
        if recent.revision == self.revision {
            return;
        }
        self.revision = recent.revision;
        let latest = recent.mask.clone();
        drop(recent);
        if mask.count() < MAX_FOLLOWED {
            mask.include(&latest);
        }
        masker.catch_up(mask);
    }
}

impl fmt::Debug for RecentSecrets {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("RecentSecrets")
    }
}
