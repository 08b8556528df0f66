//! Judges calls together, after each has been judged alone.

mod finished;
mod saved;

use std::sync::Arc;

use a2alab_wire::protocols::Protocol;
pub use finished::judge_finished;
use jiff::Timestamp;
pub use saved::{SavedCall, find_in_saved, judge_saved};

use crate::findings::Findings;
use crate::options::Options;
use crate::report::{Finding, Run};
pub use crate::rules::Extent;
use crate::rules::{AllCallChecks, Call, CallCheck, CallDraft, RecordingEnd};
pub use crate::summary::CallSummary;

/// A live judge remembers at least this many of the latest calls, and at most twice as many.
const REMEMBERED_CALLS: usize = 10_000;

/// Judges live calls together, one at a time as they end. Its memory has a bound.
pub struct CallJudge {
    pass: Pass,
}

/// A finding about a call whose run has already been handed on.
#[derive(Debug)]
pub struct LateFinding {
    /// The number that the call was added with.
    pub number: u64,
    pub finding: Finding,
}

impl CallJudge {
    pub fn new(options: Arc<Options>) -> Self {
        Self {
            pass: Pass::new(options),
        }
    }

    /// Takes the run of call `number`, and adds to it what the calls so far show. Returns what it
    /// shows of earlier calls.
    pub fn add(&mut self, number: u64, run: &mut Run) -> Vec<LateFinding> {
        let Some(summary) = run.details.summary.clone() else {
            return Vec::new();
        };
        let position = self.pass.calls;
        if position.is_multiple_of(REMEMBERED_CALLS) {
            let oldest = position.saturating_sub(REMEMBERED_CALLS);
            self.pass.checks.forget_before(oldest);
        }
        let mut late = Vec::new();
        for (call, finding) in self.pass.add(None, number, summary) {
            if call.position == position {
                run.add_finding(finding);
            } else {
                late.push(LateFinding::new(&call, finding));
            }
        }
        late
    }

    /// Returns what only the end of the recording, at `now`, can show.
    pub fn finish(&mut self, now: Timestamp) -> Vec<LateFinding> {
        let end = RecordingEnd {
            recorded_until: &|_| Some(now),
            extent: Extent::Whole,
        };
        self.pass
            .finish(&end)
            .into_iter()
            .map(|(call, finding)| LateFinding::new(&call, finding))
            .collect()
    }
}

impl LateFinding {
    fn new(call: &Call, finding: Finding) -> Self {
        Self {
            number: call.number,
            finding,
        }
    }
}

/// Shows the calls of one recording to the rules, and gives their findings a severity.
struct Pass {
    options: Arc<Options>,
    checks: AllCallChecks,
    calls: usize,
}

impl Pass {
    fn new(options: Arc<Options>) -> Self {
        Self {
            options,
            checks: AllCallChecks::default(),
            calls: 0,
        }
    }

    fn add(
        &mut self,
        source: Option<Arc<str>>,
        number: u64,
        summary: Arc<CallSummary>,
    ) -> Vec<(Call, Finding)> {
        let call = Call {
            position: self.calls,
            source,
            number,
            summary,
        };
        self.calls += 1;
        let mut drafts = Vec::new();
        self.checks.call(&call, &mut drafts);
        self.resolve(drafts)
    }

    fn finish(&mut self, end: &RecordingEnd<'_>) -> Vec<(Call, Finding)> {
        let mut drafts = Vec::new();
        self.checks.finish(end, &mut drafts);
        drafts.sort_by_key(|draft| draft.call.position);
        self.resolve(drafts)
    }

    /// Applies the conventions and the flags, as for the findings of one exchange.
    fn resolve(&self, drafts: Vec<CallDraft>) -> Vec<(Call, Finding)> {
        let resolve_one = |found: CallDraft| {
            let protocol = found.call.protocol.and_then(Protocol::other);
            let mut finding = Findings::resolve_one(
                found.rule,
                found.ceiling,
                found.draft,
                &self.options,
                protocol,
            )?;
            finding.at_fault = Some(found.at_fault);
            finding.related_calls = found.related;
            Some((found.call, finding))
        };
        drafts.into_iter().filter_map(resolve_one).collect()
    }
}

#[cfg(test)]
mod tests;
