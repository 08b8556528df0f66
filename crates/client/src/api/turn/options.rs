//! The settings of a turn that only a2alab's own commands use.

use a2alab_capture::Record;

/// Settings for how a turn is run, apart from its message.
#[derive(Default)]
#[doc(hidden)]
pub struct TurnOptions {
    /// Whether a task of `a2alab serve` that waits for approvals is followed past the decisions.
    pub awaits_decisions: bool,
    pub on_record: Option<RecordCallback>,
}

/// A function that is called with each record of each exchange in a turn.
#[doc(hidden)]
pub type RecordCallback = Box<dyn FnMut(&Record) + Send + Sync>;

impl TurnOptions {
    pub(super) fn new(awaits_decisions: bool) -> Self {
        Self {
            awaits_decisions,
            ..Self::default()
        }
    }
}
