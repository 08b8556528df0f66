//! Keeps track of the tasks that the probes start, so that none is left running.

use std::collections::HashMap;
use std::sync::Arc;

use a2alab_wire::state::State;
use parking_lot::Mutex;

/// The id of each task that a response has named, and whether that task is known to be over.
#[derive(Clone, Default)]
pub(crate) struct StartedTasks(Arc<Mutex<HashMap<String, bool>>>);

impl StartedTasks {
    pub fn record(&self, id: &str, state: State) {
        let mut tasks = self.0.lock();
        let is_over = tasks.entry(id.to_owned()).or_default();
        *is_over |= state.is_terminal();
    }

    /// Forgets all tasks, and returns the ids of those that are not known to be over.
    pub fn take_unfinished(&self) -> Vec<String> {
        let mut tasks = self.0.lock();
        tasks
            .drain()
            .filter(|(_, is_over)| !is_over)
            .map(|(id, _)| id)
            .collect()
    }
}
