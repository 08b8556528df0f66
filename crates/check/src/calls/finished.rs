//! Judges together the calls of a live command, once all are over.

use std::sync::Arc;

use jiff::Timestamp;

use super::CallJudge;
use crate::options::Options;
use crate::report::Run;
use crate::traces::TraceJudge;

/// Adds to `runs` what they show together, in a recording that ended at `now`, and joins them into
/// traces. They may be in any order, and a call's number is its place among them.
pub fn judge_finished(runs: &mut [Run], now: Timestamp, options: &Arc<Options>) {
    let mut order: Vec<_> = (0..runs.len()).collect();
    order.sort_by_key(|index| runs[*index].details.summary.as_ref().map(|call| call.ended));
    let mut judge = CallJudge::new(options.clone());
    let mut late = Vec::new();
    for index in order {
        late.extend(judge.add(index as u64 + 1, &mut runs[index]));
    }
    late.extend(judge.finish(now));
    for found in late {
        runs[found.number as usize - 1].add_finding(found.finding);
    }
    TraceJudge::new(options.clone()).judge(runs);
}
