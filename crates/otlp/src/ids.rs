//! Gives each run the ids of its span. A capture with times gets the same ones at every export.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use a2alab_check::report::Run;
use jiff::Timestamp;

/// Where a span stands.
#[derive(Clone, Copy)]
pub struct SpanIds {
    pub trace: u128,
    pub span: u64,
    pub parent: Option<u64>,
}

/// Returns the ids of each of `runs`. A run with no time is taken to be from `now`.
pub fn of_runs(runs: &[Run], now: Timestamp) -> Vec<SpanIds> {
    let parents = parents_of(runs);
    let mut taken = HashSet::new();
    let mut spans = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        let mut id = own_span_id(run).unwrap_or_else(|| fingerprint(run, now));
        while id == 0 || !taken.insert(id) {
            id = hash((id, index));
        }
        spans.push(id);
    }
    let ids = |index: usize| {
        let ancestors = std::iter::successors(parents[index], |above| parents[*above]);
        let root = ancestors.last().unwrap_or(index);
        let made_up = (u128::from(hash(spans[root])) << 64) | u128::from(spans[root]);
        SpanIds {
            trace: traceparent(&runs[root]).map_or(made_up, |(trace, _)| trace),
            span: spans[index],
            parent: parents[index].map(|parent| spans[parent]),
        }
    };
    (0..runs.len()).map(ids).collect()
}

/// Returns each run's parent. A poll that has none goes under the send whose end it shows.
fn parents_of(runs: &[Run]) -> Vec<Option<usize>> {
    let mut parents: Vec<_> = runs.iter().map(|run| run.parent).collect();
    for (index, run) in runs.iter().enumerate() {
        let poll = run.details.place.map(|place| place.reply);
        if let Some(poll) = poll.filter(|poll| *poll != index && run.parent.is_none()) {
            parents[poll].get_or_insert(index);
        }
    }
    parents
}

/// Returns the span id that our own client sent, under which the agent's own spans hang.
fn own_span_id(run: &Run) -> Option<u64> {
    let (_, span) = traceparent(run)?;
    run.details.summary.as_ref()?.is_our_own().then_some(span)
}

fn traceparent(run: &Run) -> Option<(u128, u64)> {
    parse_traceparent(run.details.summary.as_ref()?.head.traceparent.as_ref()?)
}

/// Reads the trace id and the span id of a W3C `traceparent`.
fn parse_traceparent(header: &str) -> Option<(u128, u64)> {
    let mut fields = header.split('-').skip(1);
    let trace = fields.next().filter(|digits| digits.len() == 32)?;
    let span = fields.next().filter(|digits| digits.len() == 16)?;
    let trace = u128::from_str_radix(trace, 16).ok()?;
    let span = u64::from_str_radix(span, 16).ok()?;
    (trace != 0 && span != 0).then_some((trace, span))
}

/// Hashes what tells a call from others, apart from its text.
fn fingerprint(run: &Run, now: Timestamp) -> u64 {
    let summary = run.details.summary.as_deref();
    let started = summary.and_then(|call| call.started).unwrap_or(now);
    let ended = summary.and_then(|call| call.ended);
    let origin = summary.map(|call| &call.head.origin);
    hash((started, ended, origin, &run.task_id, run.events))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_valid_traceparent_gives_ids() {
        let header = |trace: &str, span: &str| parse_traceparent(&format!("00-{trace}-{span}-01"));
        let trace = format!("{:032x}", 0xab);
        assert_eq!(header(&trace, "00000000000000cd"), Some((0xab, 0xcd)));
        assert_eq!(header(&trace, "0000000000000000"), None);
        assert_eq!(header(&trace, "cd"), None);
        assert_eq!(header(&"z".repeat(32), "00000000000000cd"), None);
        assert_eq!(parse_traceparent(""), None);
    }
}
