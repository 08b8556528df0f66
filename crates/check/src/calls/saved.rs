//! Sorts saved calls into recordings, so that unrelated files say nothing about each other.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use jiff::Timestamp;

use super::Pass;
use crate::options::Options;
use crate::report::{Finding, Run};
use crate::rules::{Extent, RecordingEnd};
use crate::summary::{CallSummary, RecordedBy};
use crate::traces::TraceJudge;

/// After a longer pause between two calls, the recording may have been stopped in between.
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

/// One call of a file.
pub struct SavedCall {
    pub source: Arc<str>,
    /// Its place in the file, from 1.
    pub number: u64,
    /// `None` if the call is not over, or the file does not have its request.
    pub summary: Option<Arc<CallSummary>>,
}

/// Adds to `runs` what they show together, and joins them into traces.
/// The runs of each file must be in a row, and in order.
pub fn judge_saved(runs: &mut [Run], extent: Extent, options: &Arc<Options>) {
    let mut calls = Vec::new();
    for file in runs.chunk_by(|a, b| a.source == b.source) {
        let source: Arc<str> = file[0].source.as_str().into();
        calls.extend((1..).zip(file).map(|(number, run)| SavedCall {
            source: source.clone(),
            number,
            summary: run.details.summary.clone(),
        }));
    }
    for (index, finding) in find_in_saved(&calls, extent, options) {
        runs[index].add_finding(finding);
    }
    TraceJudge::new(options.clone()).judge(runs);
}

/// Returns what `calls` show together, each finding with the index of its call.
///
/// Our own captures say when each call was made, so they are one recording, of this `extent`. Any
/// other file is a whole recording by itself.
pub fn find_in_saved(
    calls: &[SavedCall],
    extent: Extent,
    options: &Arc<Options>,
) -> Vec<(usize, Finding)> {
    let mut captured = Vec::new();
    // Files may share a name, so each is known by the index of its first call.
    let mut first_calls: HashMap<&str, usize> = HashMap::default();
    let mut other_files: HashMap<usize, Vec<_>> = HashMap::default();
    for (index, call) in calls.iter().enumerate() {
        let first_call = first_calls.entry(&call.source).or_insert(index);
        if call.number == 1 {
            *first_call = index;
        }
        let Some(summary) = &call.summary else {
            continue;
        };
        let recording = if summary.recorder != RecordedBy::Other && summary.started.is_some() {
            &mut captured
        } else {
            other_files.entry(*first_call).or_default()
        };
        recording.push((index, summary));
    }

    let mut found = judge_recording(captured, calls, extent, options);
    for recording in other_files.into_values() {
        let has_gaps = recording.iter().any(|(_, call)| call.has_skipped_calls);
        let extent = if has_gaps {
            Extent::WithGaps
        } else {
            Extent::Whole
        };
        found.extend(judge_recording(recording, calls, extent, options));
    }
    found
}

/// Judges some of `calls`, given by index, in the order in which they ended, as a live judge would.
fn judge_recording(
    mut recording: Vec<(usize, &Arc<CallSummary>)>,
    calls: &[SavedCall],
    extent: Extent,
    options: &Arc<Options>,
) -> Vec<(usize, Finding)> {
    if recording.iter().all(|(_, call)| call.started.is_some()) {
        recording.sort_by_key(|(_, call)| call.ended.or(call.started));
    }
    let mut pass = Pass::new(options.clone());
    let mut found = Vec::new();
    for &(index, summary) in &recording {
        let SavedCall { source, number, .. } = &calls[index];
        found.extend(pass.add(Some(source.clone()), *number, summary.clone()));
    }
    let ends = ends_of_recording(&recording);
    found.extend(pass.finish(&RecordingEnd {
        recorded_until: &|call| ends[call.position],
        extent,
    }));
    found
        .into_iter()
        .map(|(call, finding)| (recording[call.position].0, finding))
        .collect()
}

/// Returns, for each call, until when its recorder is known to have watched its service. Files do
/// not say so, and only the calls that follow closely can show it.
fn ends_of_recording(recording: &[(usize, &Arc<CallSummary>)]) -> Vec<Option<Timestamp>> {
    let mut ends = vec![None; recording.len()];
    let mut next_calls = HashMap::default();
    for (position, (_, call)) in recording.iter().enumerate().rev() {
        let next = next_calls.insert((call.service, call.recorder), position);
        let is_close = |next: &usize| {
            let pause = call.time_until(recording[*next].1.started);
            pause.is_none_or(|pause| pause <= LONGEST_PAUSE)
        };
        ends[position] = next.filter(is_close).map_or(call.ended, |next| ends[next]);
    }
    ends
}
