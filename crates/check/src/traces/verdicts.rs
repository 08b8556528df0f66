//! Works out the findings of joined calls: adds those across hops, names each one's origin, and
//! decides which of several that are one fault is reported.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::{advice, origin};
use crate::findings::Findings;
use crate::hops::{Hop, HopEnd, HopKind};
use crate::options::Options;
use crate::report::{Finding, Run, Severity};
use crate::rule::{Inherited, Rule};
use crate::rules::{AllHopChecks, HopDraft};

/// The new findings of one call.
pub(super) struct CallVerdict<'a> {
    pub hop: Hop<'a>,
    findings: Vec<Traced>,
    /// Its caller dealt with whatever went wrong.
    pub is_excused: bool,
}

/// A finding, and the call in which its fault began.
struct Traced {
    finding: Finding,
    rule: &'static Rule,
    origin: usize,
}

/// What makes findings on several calls one fault, beside their origin.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum FaultKind {
    Failure,
    Wait,
    Rule(&'static str),
}

impl Traced {
    fn kind(&self) -> FaultKind {
        match self.rule.inherited {
            Inherited::Failure
            | Inherited::Emptiness
            | Inherited::Ending
            | Inherited::ErrorText => FaultKind::Failure,
            Inherited::FirstWait | Inherited::Silence | Inherited::TotalWait => FaultKind::Wait,
            _ => FaultKind::Rule(self.rule.id),
        }
    }
}

impl CallVerdict<'_> {
    /// Takes its findings, the most severe first.
    pub fn take_findings(&mut self) -> Vec<Finding> {
        let mut findings: Vec<_> = self.findings.drain(..).map(|found| found.finding).collect();
        findings.sort_by_key(|finding| Reverse(finding.severity));
        findings
    }
}

/// Judges those of `hops` that are in a trace or whose service has a name.
pub(super) fn of<'a>(
    hops: &[Hop<'a>],
    checks: &mut AllHopChecks,
    options: &Options,
) -> Vec<CallVerdict<'a>> {
    // A send that returned at once shows its answer in a later poll.
    let polled = hops.iter().filter(|hop| hop.reply_index != hop.index);
    let turns: HashMap<_, _> = polled.map(|hop| (hop.reply_index, *hop)).collect();
    let callers = hops.iter().filter(|hop| hop.children().next().is_some());
    let mut drafts: HashMap<_, _> = callers
        .map(|hop| (hop.reply_index, checks.hop(*hop)))
        .collect();
    let mut calls = Vec::new();
    for &hop in hops {
        let turn = turns.get(&hop.index).copied().unwrap_or(hop);
        let is_joined = turn.parent.is_some() || turn.children().next().is_some();
        if is_joined || hop.run.service.is_some() {
            let drafts = drafts.remove(&hop.index).unwrap_or_default();
            calls.push(CallVerdict {
                hop,
                findings: trace_findings(turn, hop.run, drafts, options),
                is_excused: false,
            });
        }
    }
    excuse(&mut calls, options);
    mark_repeats(&mut calls);
    calls
}

/// Returns the findings of `run`, which shows how the turn of `hop` went, with those of `drafts`.
fn trace_findings(
    hop: Hop<'_>,
    run: &Run,
    drafts: Vec<HopDraft>,
    options: &Options,
) -> Vec<Traced> {
    let protocol = hop.summary.protocol.and_then(|protocol| protocol.other());
    let mut replaced = Vec::new();
    let mut traced = Vec::new();
    for found in drafts {
        let rule = found.rule;
        replaced.extend(found.replaces);
        let began_in = found.began_in.map(|id| hop.other(id));
        let origin = began_in.map_or(hop, |call| origin::of_failure(call, rule).hop);
        let finding = Findings::resolve_one(rule, Severity::Error, found.draft, options, protocol);
        traced.extend(finding.map(|finding| Traced {
            finding: Finding {
                is_across_hops: true,
                ..finding.with_origin(origin.name(), origin.index)
            },
            rule,
            origin: origin.id,
        }));
    }
    for finding in &run.findings {
        let rule = Rule::find(finding.rule).ok();
        let Some(rule) = rule.filter(|rule| !replaced.contains(rule)) else {
            continue;
        };
        let origin = origin::of_finding(hop, rule, finding);
        let mut finding = finding.clone();
        if origin.hop.id > hop.id {
            finding.fix = advice::fix_for(origin, hop, &finding.fix);
        }
        traced.push(Traced {
            finding: finding.with_origin(origin.hop.name(), origin.hop.index),
            rule,
            origin: origin.hop.id,
        });
    }
    traced
}

/// Lowers to notes the findings on calls whose faults never reached a user.
fn excuse(calls: &mut [CallVerdict<'_>], options: &Options) {
    let mut propagated = HashSet::default();
    for call in calls.iter() {
        for traced in &call.findings {
            if traced.origin != call.hop.id && traced.finding.severity > Severity::Note {
                propagated.insert((traced.origin, traced.kind()));
            }
        }
    }
    // A parent comes before its children, so its successful retry covers them too.
    let mut recovered = HashSet::default();
    for call in calls {
        let hop = call.hop;
        if hop.has_successful_retry || hop.parent().is_some_and(|up| recovered.contains(&up.id)) {
            recovered.insert(hop.id);
        } else if !is_only_evidence(hop) {
            continue;
        }
        let has_propagated =
            |kind| !recovered.contains(&hop.id) && propagated.contains(&(hop.id, kind));
        call.is_excused = !has_propagated(FaultKind::Failure);
        for traced in &mut call.findings {
            if !traced.rule.counts_on_any_hop && !has_propagated(traced.kind()) {
                let severity = options.severity(traced.rule, Some(Severity::Note));
                traced.finding.severity = severity.unwrap_or(Severity::Note);
            }
        }
    }
}

/// Returns whether a call's reply is read by a program, or was given up along with its caller's task.
fn is_only_evidence(hop: Hop<'_>) -> bool {
    hop.parent().is_some_and(|parent| {
        let was_stopped = matches!(hop.ending, HopEnd::BrokeOff | HopEnd::Canceled);
        hop.kind != HopKind::Message || (was_stopped && parent.canceled_at.is_some())
    })
}

/// Of the calls that show one fault, only one reports it: the one that knows most, or else the one
/// that is nearest to the user.
fn mark_repeats(calls: &mut [CallVerdict<'_>]) {
    let mut reporters = HashMap::default();
    for call in calls.iter() {
        let nearness = Reverse(call.hop.depth());
        for traced in &call.findings {
            let finding = &traced.finding;
            let rank = (finding.severity, finding.is_across_hops, nearness);
            let best = reporters
                .entry((traced.origin, traced.kind()))
                .or_insert((rank, call.hop.id));
            if rank > best.0 {
                *best = (rank, call.hop.id);
            }
        }
    }
    for call in calls {
        for traced in &mut call.findings {
            let (_, reporter) = reporters[&(traced.origin, traced.kind())];
            let finding = &mut traced.finding;
            // Each service that hides a failure has a fault of its own.
            finding.is_told_elsewhere = reporter != call.hop.id && !finding.is_across_hops;
        }
    }
}
