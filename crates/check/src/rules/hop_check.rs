//! The hook of a rule that compares a call with the calls that it made.

use crate::findings::Draft;
use crate::hops::Hop;
use crate::rule::Rule;

/// The hook of such a rule. One value of its `HopChecker` lives as long as the recording.
pub(crate) trait HopCheck {
    /// Called for each call that made others, in the order in which they began.
    fn hop(&mut self, hop: Hop<'_>) -> Option<HopDraft>;
}

/// A finding about a call, as such a rule words it.
pub(crate) struct HopDraft {
    pub rule: &'static Rule,
    pub draft: Draft,
    /// The call that went wrong first, if the fault did not begin in the judged one.
    pub began_in: Option<usize>,
    /// The rules whose findings on the judged call say less about the same fault.
    pub replaces: &'static [&'static Rule],
}

impl HopDraft {
    pub fn new(rule: &'static Rule, draft: Draft) -> Self {
        Self {
            rule,
            draft,
            began_in: None,
            replaces: &[],
        }
    }

    pub fn began_in(self, hop: Hop<'_>) -> Self {
        let began_in = Some(hop.id);
        Self { began_in, ..self }
    }

    pub fn replacing(self, replaces: &'static [&'static Rule]) -> Self {
        Self { replaces, ..self }
    }
}
