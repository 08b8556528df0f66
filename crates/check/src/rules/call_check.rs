//! The hooks of a rule that judges several calls together, and what each hook is given.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::findings::Draft;
use crate::report::{Party, RelatedCall};
use crate::rule::Rule;
use crate::severity::Severity;
use crate::summary::CallSummary;

/// The hooks of such a rule. One value of its `Checker` lives as long as the recording, and keeps
/// the indexes that the rule needs.
pub(crate) trait CallCheck {
    /// Called for each call as it ends. Calls overlap, so one that came earlier here may have begun
    /// later: ask [`CallSummary::follows`].
    fn call(&mut self, call: &Call, findings: &mut Vec<CallDraft>);

    /// Drops what is kept of the calls before `position`, which bounds the memory of a long run.
    fn forget_before(&mut self, position: usize);

    /// Called once, when no more calls will come.
    fn finish(&mut self, _: &RecordingEnd<'_>, _: &mut Vec<CallDraft>) {}
}

/// A finished call, and where the user can find it. A clone shares the summary.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    /// How many calls were judged before it.
    pub position: usize,
    pub source: Option<Arc<str>>,
    pub number: u64,
    pub summary: Arc<CallSummary>,
}

impl Deref for Call {
    type Target = CallSummary;

    fn deref(&self) -> &CallSummary {
        &self.summary
    }
}

/// How much of the traffic the judged calls are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// All that was recorded, such as a folder of captures.
    Whole,
    /// Captures that the user picked out, so that a call which seems to be missing may be elsewhere.
    Selection,
    /// A recording of which some calls could not be read.
    WithGaps,
}

/// What [`CallCheck::finish`] is given.
pub(crate) struct RecordingEnd<'a> {
    /// Gives the moment until which the recording is known to have gone on after a call.
    pub recorded_until: &'a dyn Fn(&Call) -> Option<Timestamp>,
    pub extent: Extent,
}

impl RecordingEnd<'_> {
    /// Returns for how long the recording went on after `call`, if that is known.
    pub fn time_after(&self, call: &Call) -> Option<Duration> {
        call.time_until((self.recorded_until)(call))
    }
}

/// A finding as such a rule words it. It may be about any call so far.
pub(crate) struct CallDraft {
    pub rule: &'static Rule,
    pub call: Call,
    pub draft: Draft,
    pub at_fault: Party,
    pub related: Vec<RelatedCall>,
    pub ceiling: Severity,
}

impl CallDraft {
    pub fn new(rule: &'static Rule, call: &Call, at_fault: Party, draft: Draft) -> Self {
        Self {
            rule,
            call: call.clone(),
            draft,
            at_fault,
            related: Vec::new(),
            ceiling: Severity::Error,
        }
    }

    /// Points at a call that is evidence.
    pub fn see(mut self, other: &Call) -> Self {
        self.related.push(RelatedCall {
            source: other.source.as_deref().map(str::to_owned),
            number: other.number,
            request: other.described(),
        });
        self
    }

    /// Marks a mild form of the fault, which by default is no more severe than `ceiling`.
    pub fn at_most(self, ceiling: Severity) -> Self {
        Self { ceiling, ..self }
    }
}
