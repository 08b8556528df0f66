//! One way to break the built-in reply for each rule, as real agents break theirs.
//!
//! Most of them edit what the script says. Those about time or the media type inject one of the
//! player's transport faults.

mod content;
mod conventions;
mod delivery;
mod edits;
mod protocol;
mod rule_fault;

pub use rule_fault::RuleFault;

/// The fewest chunks in a reply that has a fault, since most faults need a few to show in.
pub(super) const FEWEST_CHUNKS: u32 = 8;

impl RuleFault {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        [
            protocol::FAULTS,
            content::FAULTS,
            delivery::FAULTS,
            conventions::FAULTS,
        ]
        .into_iter()
        .flatten()
    }

    /// Returns the fault that makes this rule fire.
    pub fn for_rule(rule: &str) -> Option<&'static Self> {
        Self::all().find(|fault| fault.rule == rule)
    }
}
