//! The state that the agent shares with the page, which the next request brings back.

use serde_json::Value;

use crate::json::{Json, parse_within_limit};

/// It is kept as text until it is needed, since parsed JSON takes many times its size.
#[derive(Default)]
pub(super) struct SharedState {
    whole: String,
    patches: Vec<String>,
}

impl SharedState {
    pub fn replace(&mut self, whole: &str) {
        whole.clone_into(&mut self.whole);
        self.patches.clear();
    }

    pub fn patch(&mut self, patch: Json<'_>) {
        self.patches.push(patch.raw().to_owned());
    }

    /// Returns the state. As in the client, a patch that does not apply is left out.
    pub fn to_json(&self) -> Value {
        let mut state = parse_within_limit(self.whole.as_bytes()).unwrap_or_default();
        for patch in &self.patches {
            if let Ok(patch) = serde_json::from_str::<json_patch::Patch>(patch) {
                _ = json_patch::patch(&mut state, &patch);
            }
        }
        state
    }
}
