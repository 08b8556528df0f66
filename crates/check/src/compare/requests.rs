//! Picks the requests out of a side's runs, each with what the calls that it caused showed.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::services::ServiceUses;
use crate::options::Options;
use crate::report::{Finding, Metrics, Millis, Run, Severity};
use crate::traces::{Trace, TraceJudge};

/// One request of a side.
#[derive(Debug)]
pub struct ComparedRequest {
    /// Its run, as it is judged without the calls that it caused.
    pub run: Run,
    /// `None` for a side that was recorded without taps.
    pub(super) traced: Option<TracedRequest>,
}

/// What the taps showed of a request.
#[derive(Debug)]
pub(super) struct TracedRequest {
    /// Those of its own call, and the errors and warnings of the calls that it caused.
    pub findings: Vec<Finding>,
    pub services: ServiceUses,
}

impl From<Run> for ComparedRequest {
    fn from(run: Run) -> Self {
        Self { run, traced: None }
    }
}

impl ComparedRequest {
    /// Returns the requests among saved `runs`. Without taps, every run is one.
    pub fn all(mut runs: Vec<Run>, options: &Arc<Options>) -> Vec<Self> {
        if runs.iter().all(|run| run.service.is_none()) {
            return runs.into_iter().map(Self::from).collect();
        }
        let alone: Vec<_> = runs.iter().map(|run| run.findings.clone()).collect();
        TraceJudge::new(options.clone()).judge(&mut runs);
        let traces = Trace::all(&runs).into_iter();
        let traces: HashMap<_, _> = traces.map(|trace| (trace.rows[0].index, trace)).collect();
        let roots = roots_of(&runs);
        let orphans = starts_of_orphans(&runs, &roots);

        let request = |index: &usize| {
            let run = &runs[*index];
            let reply = run.details.place.map_or(*index, |place| place.reply);
            let trace = traces.get(index);
            let mut services = ServiceUses::of(run, trace);
            services.may_lack_calls = has_one_during(run, &orphans);
            let mut findings = runs[reply].findings.clone();
            if let Some(trace) = trace {
                add_inner_findings(trace, &mut findings);
            }
            let turn = if reply == *index {
                run.clone()
            } else {
                polled_turn(run, &runs[reply])
            };
            Self {
                run: Run {
                    findings: alone[reply].clone(),
                    ..turn
                },
                traced: Some(TracedRequest { findings, services }),
            }
        };
        roots.iter().map(request).collect()
    }

    /// Returns whether it was recorded with taps.
    pub fn is_traced(&self) -> bool {
        self.traced.is_some()
    }
}

/// Returns the indexes of the calls that came from outside, in order. If any is a message to an
/// agent, the others are left out, such as polls and calls whose parent is not known.
fn roots_of(runs: &[Run]) -> Vec<usize> {
    let inner_calls = runs.iter().filter(|run| run.parent.is_some());
    let inner_services: HashSet<_> = inner_calls.map(|run| &run.service).collect();
    let mut roots: Vec<_> = (0..runs.len()).collect();
    let mut prefer = |is_better: &dyn Fn(&Run) -> bool| {
        if roots.iter().any(|index| is_better(&runs[*index])) {
            roots.retain(|index| is_better(&runs[*index]));
        }
    };
    prefer(&|run| run.parent.is_none());
    prefer(&|run| run.caller.is_none());
    prefer(&|run| run.details.is_message && run.request.is_none());
    prefer(&|run| !inner_services.contains(&run.service));
    roots
}

/// Returns, in order, when each call began that did work for no known request.
fn starts_of_orphans(runs: &[Run], roots: &[usize]) -> Vec<Timestamp> {
    let is_orphan =
        |index: &usize| runs[*index].parent.is_none() && roots.binary_search(index).is_err();
    let orphans = (0..runs.len()).filter(is_orphan);
    let places = orphans.filter_map(|index| runs[index].details.place);
    let working = places.filter(|place| place.does_work);
    let mut starts: Vec<_> = working.map(|place| place.start).collect();
    starts.sort_unstable();
    starts
}

/// Returns whether any of the sorted `moments` falls within the call of `run`.
fn has_one_during(run: &Run, moments: &[Timestamp]) -> bool {
    run.details.place.is_some_and(|place| {
        let next = moments.get(moments.partition_point(|moment| *moment < place.start));
        next.is_some_and(|next| next.duration_since(place.start).unsigned_abs() <= place.duration)
    })
}

/// Makes one run of a send that returned at once and the poll that shows its end.
fn polled_turn(send: &Run, poll: &Run) -> Run {
    Run {
        message: send.message.clone(),
        metrics: Metrics {
            total: send.details.place.map(|place| Millis(place.duration)),
            ..Metrics::default()
        },
        ..poll.clone()
    }
}

/// Adds the errors and warnings of a trace's inner calls. Each rule keeps its most severe finding.
fn add_inner_findings(trace: &Trace<'_>, findings: &mut Vec<Finding>) {
    for (finding, row) in trace.findings() {
        let is_known =
            |known: &Finding| known.rule == finding.rule && known.severity >= finding.severity;
        if finding.severity == Severity::Note || findings.iter().any(is_known) {
            continue;
        }
        findings.retain(|known| known.rule != finding.rule);
        let place = findings.partition_point(|known| known.severity >= finding.severity);
        // Its events and lines are not those of the request's own reply.
        let moved = Finding {
            message: format!("in a call to {}, {}", row.service(), finding.message),
            event: None,
            excerpts: Vec::new(),
            ..finding.clone()
        };
        findings.insert(place, moved);
    }
}
