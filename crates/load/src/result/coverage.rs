//! What the streams of a run gave the checks to work on.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counts::add;

/// What was checked. A rule that never fired proves nothing unless it had something to judge.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    /// The streams whose request carried a nonce.
    pub nonces_sent: u64,
    /// Those whose answer repeats it. With none, mixed-up text could not have shown.
    pub nonces_repeated: u64,
    /// The aborted streams that got as far as their planned disconnect.
    pub disconnected: u64,
    /// The rules that a threshold names, and that judged a completed or disconnected stream.
    pub threshold_rules: BTreeSet<String>,
}

impl Coverage {
    /// Returns whether nonces were sent, and no answer repeats its own.
    pub fn lacks_nonces(&self) -> bool {
        self.nonces_sent > 0 && self.nonces_repeated == 0
    }

    pub(crate) fn merge(&mut self, other: Self) {
        add(&mut self.nonces_sent, other.nonces_sent);
        add(&mut self.nonces_repeated, other.nonces_repeated);
        add(&mut self.disconnected, other.disconnected);
        self.threshold_rules.extend(other.threshold_rules);
    }
}
