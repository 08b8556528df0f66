//! The settings of a turn that only a2alab's own commands use.

use a2alab_capture::Record;
use a2alab_wire::a2a::types::Ids;
use tokio::sync::oneshot;

/// Settings for how a turn is run, apart from its message.
#[derive(Default)]
#[doc(hidden)]
pub struct TurnOptions {
    /// Whether a task of `a2alab serve` that waits for approvals is followed past the decisions.
    pub awaits_decisions: bool,
    /// A person is there to decide on tool calls, and their time does not count toward the timeout.
    pub is_attended: bool,
    pub on_record: Option<RecordCallback>,
    /// Is told what the agent made of the message, as soon as that is known.
    pub on_receipt: Option<oneshot::Sender<Receipt>>,
}

/// What an agent made of a message.
#[derive(Debug)]
#[doc(hidden)]
pub enum Receipt {
    /// It has named the task that works on it.
    Task(Ids),
    /// It has refused the message or its ids as invalid.
    Invalid,
}

/// A function that is called with each record of each exchange in a turn.
#[doc(hidden)]
pub type RecordCallback = Box<dyn FnMut(&Record) + Send + Sync>;

impl TurnOptions {
    /// The options of a turn that a person watches.
    pub fn attended() -> Self {
        Self {
            is_attended: true,
            ..Self::new(true)
        }
    }

    pub(super) fn new(awaits_decisions: bool) -> Self {
        Self {
            awaits_decisions,
            ..Self::default()
        }
    }
}
