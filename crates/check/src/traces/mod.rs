//! Follows each request through the calls that it caused, and names where each fault began.

mod advice;
mod live;
mod origin;
mod outline;
mod verdicts;

use std::sync::Arc;
use std::time::Duration;

pub use live::{JudgedCalls, LiveTraces};
pub use outline::{Trace, TraceRow};

use self::verdicts::CallVerdict;
use crate::hops::{Hop, Hops};
use crate::options::Options;
use crate::report::{Finding, Link, Millis, Placement, Run};
use crate::rules::AllHopChecks;

/// Joins calls into traces, and judges each call beside those that it made. It remembers
/// conversations from one batch of calls to the next.
pub struct TraceJudge {
    options: Arc<Options>,
    checks: AllHopChecks,
}

impl TraceJudge {
    pub fn new(options: Arc<Options>) -> Self {
        Self {
            options,
            checks: AllHopChecks::default(),
        }
    }

    /// Gives each of `runs` its parent, and each finding its origin. It adds the findings across
    /// hops, and lowers to a note each failure that its caller dealt with.
    pub fn judge(&mut self, runs: &mut [Run]) {
        let hops = Hops::join(runs);
        let all: Vec<_> = hops.iter().collect();
        for update in self.updates(&all, &|index| index) {
            let index = update.index;
            update.apply(&mut runs[index]);
        }
    }

    /// Judges `due`, which are whole traces. `new_index` says where each run will be in the result.
    fn updates(&mut self, due: &[Hop<'_>], new_index: &dyn Fn(usize) -> usize) -> Vec<RunUpdate> {
        let update = |mut verdict: CallVerdict<'_>| {
            let hop = verdict.hop;
            let index_of = |id: usize| new_index(hop.other(id).index);
            let mut findings = verdict.take_findings();
            for finding in &mut findings {
                finding.origin_index = finding.origin_index.map(new_index);
            }
            RunUpdate {
                index: new_index(hop.index),
                service: hop.name().to_owned(),
                parent: hop.parent.map(|(id, link)| (index_of(id), link)),
                self_time: hop.self_time(),
                place: Placement {
                    start: hop.start,
                    duration: hop.duration(),
                    retry_of: hop.retry_of.filter(|_| hop.parent.is_some()).map(index_of),
                    reply: new_index(hop.reply_index),
                    does_work: hop.does_work(),
                },
                findings,
                is_excused: verdict.is_excused,
            }
        };
        let verdicts = verdicts::of(due, &mut self.checks, &self.options);
        verdicts.into_iter().map(update).collect()
    }
}

/// What the join has found out about one run.
struct RunUpdate {
    index: usize,
    service: String,
    parent: Option<(usize, Link)>,
    self_time: Duration,
    place: Placement,
    findings: Vec<Finding>,
    is_excused: bool,
}

impl RunUpdate {
    fn apply(self, run: &mut Run) {
        run.service = Some(self.service);
        (run.parent, run.link) = self.parent.unzip();
        run.self_time = Some(Millis(self.self_time));
        run.findings = self.findings;
        run.details.place = Some(self.place);
        run.details.is_excused = self.is_excused;
    }
}

#[cfg(test)]
mod tests;
