//! Lays out joined runs as trees on a time axis, for every format to draw.

use std::time::Duration;

use foldhash::{HashMap, HashSet};

use crate::hops::between;
use crate::report::{Finding, Placement, Run, Severity};

/// In a shorter trace, nobody asks where the time went.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);

/// A call, with all the calls that it caused.
pub struct Trace<'a> {
    /// The first is the call that began it. Each call comes before those that it made.
    pub rows: Vec<TraceRow<'a>>,
    /// The time from the first call's start to the last one's end.
    pub span: Duration,
}

/// One call of a trace.
pub struct TraceRow<'a> {
    /// Its index among the runs.
    pub index: usize,
    pub run: &'a Run,
    /// The run that shows how its turn ended: a later poll, or else its own.
    pub reply: &'a Run,
    /// How many calls are above it.
    pub depth: usize,
    /// Its start, since that of the trace.
    pub offset: Duration,
    pub duration: Duration,
    /// Which try of the same request it is, from 1.
    pub attempt: usize,
    /// It asks for an answer or a result, and is no handshake, poll or the like.
    pub does_work: bool,
    /// A fault that shows on another call began here.
    pub is_origin: bool,
    /// The share of the first call's time that this call took by itself, if that is most of it.
    pub share_of_wait: Option<f64>,
}

impl<'a> Trace<'a> {
    /// Returns the traces of `runs` that have more than one call, in the order of their first runs.
    pub fn all(runs: &'a [Run]) -> Vec<Self> {
        let mut children: HashMap<usize, Vec<usize>> = HashMap::default();
        for (index, run) in runs.iter().enumerate() {
            if let Some(parent) = run.parent {
                children.entry(parent).or_default().push(index);
            }
        }
        for calls in children.values_mut() {
            calls.sort_by_key(|index| runs[*index].details.place.map(|place| place.start));
        }
        let is_root = |index: &usize| runs[*index].parent.is_none() && children.contains_key(index);
        let roots = (0..runs.len()).filter(is_root);
        roots
            .filter_map(|root| Self::of(runs, root, &children))
            .collect()
    }

    fn of(runs: &'a [Run], root: usize, children: &HashMap<usize, Vec<usize>>) -> Option<Self> {
        let began = runs[root].details.place?.start;
        let mut rows = Vec::new();
        let mut attempts = HashMap::default();
        let mut pending = vec![(root, 0)];
        while let Some((index, depth)) = pending.pop() {
            let place: Placement = runs[index].details.place?;
            let calls = children.get(&index).map_or(&[][..], Vec::as_slice);
            pending.extend(calls.iter().rev().map(|call| (*call, depth + 1)));
            let earlier_attempts = place.retry_of.and_then(|tried| attempts.get(&tried));
            let attempt = earlier_attempts.map_or(1, |attempts| attempts + 1);
            attempts.insert(index, attempt);
            rows.push(TraceRow {
                index,
                run: &runs[index],
                reply: &runs[place.reply],
                depth,
                offset: between(began, place.start),
                duration: place.duration,
                attempt,
                does_work: place.does_work,
                is_origin: false,
                share_of_wait: None,
            });
        }
        let awaited = rows.iter().filter(|row| !row.run.details.is_standing);
        let span = awaited.map(|row| row.offset + row.duration).max()?;
        let mut trace = Self { rows, span };
        trace.mark_origins();
        trace.mark_the_wait();
        Some(trace)
    }

    fn mark_origins(&mut self) {
        let origins = self.findings().filter_map(|(finding, row)| {
            let is_worth_a_mark = finding.severity > Severity::Note;
            finding
                .origin_index
                .filter(|origin| is_worth_a_mark && *origin != row.index)
        });
        let origins: HashSet<_> = origins.collect();
        for row in &mut self.rows {
            row.is_origin = origins.contains(&row.index);
        }
    }

    fn mark_the_wait(&mut self) {
        let total = self.rows[0].duration;
        let own_time = |row: &TraceRow<'_>| row.run.self_time.map(|time| time.0);
        let awaited = self.rows.iter_mut();
        let awaited = awaited
            .filter(|row| !row.run.details.is_standing && row.offset + row.duration <= total);
        if total >= SHORTEST_WAIT
            && let Some(slowest) = awaited.max_by_key(|row| own_time(row))
        {
            let share = own_time(slowest).map(|time| time.div_duration_f64(total));
            slowest.share_of_wait = share.filter(|share| *share >= 0.5);
        }
    }

    /// The run of the call that began it, or of the poll that shows that call's end.
    pub fn root(&self) -> &'a Run {
        self.rows[0].reply
    }

    /// Each fault once, with the call that tells it.
    pub fn findings(&self) -> impl Iterator<Item = (&'a Finding, &TraceRow<'a>)> {
        self.rows
            .iter()
            .flat_map(|row| row.findings().map(move |finding| (finding, row)))
    }

    pub fn passed(&self) -> bool {
        self.rows
            .iter()
            .all(|row| row.run.passed() && row.reply.passed())
    }
}

impl<'a> TraceRow<'a> {
    /// The findings that this call tells. Those of its own, such as a request's, come first.
    pub fn findings(&self) -> impl Iterator<Item = &'a Finding> + use<'a> {
        // The poll of an inner call is a row of its own.
        let is_polled_root = self.depth == 0 && !std::ptr::eq(self.run, self.reply);
        let of_reply = self.reply.findings.iter().filter(move |_| is_polled_root);
        let findings = self.run.findings.iter().chain(of_reply);
        findings.filter(|finding| !finding.is_told_elsewhere)
    }

    /// The name of the service that was called.
    pub fn service(&self) -> &'a str {
        self.run.service.as_deref().unwrap_or_default()
    }
}
