//! The details of one run: its timings, its findings and its latest events.

use std::ops::Range;

use a2alab_check::playback::answer_pieces;
use a2alab_check::report::{Excerpt, Finding, Run};
use a2alab_check::seconds;
use a2alab_report::facts::{KnownTiming, known_timings};
use a2alab_report::sheet::Tone;
use a2alab_wire::event::{StopReason, Usage};
use a2alab_wire::state::State;
use schemars::JsonSchema;
use serde::Serialize;

use super::asked::AskedView;
use super::event::EventRow;
use super::problem::ProblemView;
use super::strip::Strip;
use super::trace::TraceView;
use crate::advice::for_the_page;
use crate::id::Id;
use crate::playbacks::CachedPlayback;

const LATEST_ROWS: usize = 40;
/// The most chunks of one faulty text that lead to its finding.
const MAX_COVERED: usize = 1000;

/// What the page shows of the selected run.
#[derive(Serialize, JsonSchema)]
pub(crate) struct RunDetail {
    /// Of the records that this was worked out from.
    version: u64,
    /// How its file was read.
    source_notes: Vec<String>,
    protocol: Option<String>,
    state: Option<String>,
    /// How many have a row.
    events: usize,
    /// The last few, so that the end of a growing list is never blank.
    latest: Vec<EventRow>,
    /// Those that are known.
    timings: Vec<TimingView>,
    findings: Vec<FindingView>,
    trouble: Option<ProblemView>,
    /// Its caller dealt with whatever went wrong.
    is_excused: bool,
    strip: Strip,
    trace: Option<TraceView>,
    asked: Option<AskedView>,
    /// Why a model stopped.
    stop_reason: Option<&'static str>,
    usage: Option<Usage>,
}

#[derive(Serialize, JsonSchema)]
struct TimingView {
    name: &'static str,
    value: String,
    is_slow: bool,
}

/// A finding, with its events and excerpts.
#[derive(Serialize, JsonSchema)]
pub(crate) struct FindingView {
    rule: &'static str,
    severity: String,
    tone: Tone,
    message: String,
    count: u32,
    /// The one that first shows it, then any that explain it.
    events: Vec<u32>,
    /// The events that brought the faulty text.
    covered: Vec<u32>,
    excerpts: Vec<ExcerptView>,
    notes: Vec<NoteView>,
    /// The other run in which the fault began.
    began_in: Option<Id>,
}

#[derive(Serialize, JsonSchema)]
struct ExcerptView {
    before: String,
    marked: String,
    after: String,
    label: String,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Note")]
struct NoteView {
    name: &'static str,
    text: String,
}

impl RunDetail {
    pub fn of(cached: &CachedPlayback) -> Self {
        let run: &Run = cached.playback.run();
        let failure = run.error.as_ref().filter(|_| !cached.is_canceled);
        let trouble = failure.map(|failure| ProblemView::of(&failure.into()));
        let events = run.details.timeline.len();
        let verdict = cached.verdict.as_deref();
        let mut findings: Vec<_> = run
            .findings
            .iter()
            .map(|finding| FindingView {
                covered: events_covered(finding, run),
                ..FindingView::of(finding)
            })
            .collect();
        let origins = verdict.iter().flat_map(|verdict| &verdict.origins);
        for (finding, origin) in findings.iter_mut().zip(origins) {
            finding.began_in = *origin;
        }
        Self {
            version: cached.version,
            source_notes: cached.source_notes.clone(),
            protocol: run.spoken().map(|protocol| protocol.to_string()),
            state: if cached.is_canceled {
                Some(State::Canceled.to_string())
            } else {
                run.state.clone()
            },
            events,
            latest: EventRow::list(run, events.saturating_sub(LATEST_ROWS), LATEST_ROWS),
            timings: known_timings(run).map(TimingView::of).collect(),
            findings,
            trouble,
            is_excused: verdict.is_some_and(|verdict| verdict.is_excused),
            strip: Strip::of(run),
            trace: cached.tree.as_deref().map(TraceView::of),
            asked: run.request.as_deref().map(AskedView::of),
            stop_reason: run.stop_reason.map(StopReason::name),
            usage: run.usage,
        }
    }
}

impl TimingView {
    fn of(timing: KnownTiming) -> Self {
        let mut value = seconds(timing.value);
        if timing.is_slow() {
            value += " (slow)";
        }
        Self {
            name: timing.name,
            value,
            is_slow: timing.is_slow(),
        }
    }
}

impl FindingView {
    pub fn of(finding: &Finding) -> Self {
        let mut events = Vec::from_iter(finding.event);
        events.extend(finding.excerpts.iter().filter_map(|excerpt| excerpt.event));
        events.dedup();
        let excerpts = finding
            .excerpts
            .iter()
            .enumerate()
            .map(|(index, excerpt)| ExcerptView::of(excerpt, index > 0));
        Self {
            rule: finding.rule,
            severity: finding.severity.to_string(),
            tone: finding.severity.into(),
            message: finding.message.clone(),
            count: finding.count,
            events,
            covered: Vec::new(),
            excerpts: excerpts.collect(),
            notes: finding
                .notes()
                .map(|(name, text)| NoteView {
                    name,
                    text: if name == "fix" {
                        for_the_page(&text)
                    } else {
                        text
                    },
                })
                .collect(),
            began_in: None,
        }
    }
}

/// Lists the events whose text is part of what `finding` marks in the answer.
fn events_covered(finding: &Finding, run: &Run) -> Vec<u32> {
    let marked = finding
        .excerpts
        .first()
        .and_then(|excerpt| excerpt.text.get(excerpt.highlight.clone()));
    let mut offset = 0;
    let pieces = answer_pieces(run).map(|(text, event)| {
        offset += text.len();
        (offset - text.len()..offset, event)
    });
    let mut pieces = pieces
        .skip_while(|(_, event)| Some(*event) != finding.event)
        .peekable();
    let (Some(marked), Some((first, _))) = (marked, pieces.peek()) else {
        return Vec::new();
    };
    let Some(start) = run.answer[first.start..]
        .find(marked)
        .filter(|start| *start < first.len())
    else {
        return Vec::new();
    };
    let end = first.start + start + marked.len();
    let covered = pieces.take_while(|(range, _)| range.start < end);
    covered.take(MAX_COVERED).map(|(_, event)| event).collect()
}

impl ExcerptView {
    fn of(excerpt: &Excerpt, is_secondary: bool) -> Self {
        let part = |range: Range<usize>| excerpt.text.get(range).unwrap_or_default().to_owned();
        Self {
            before: part(0..excerpt.highlight.start),
            marked: part(excerpt.highlight.clone()),
            after: part(excerpt.highlight.end..excerpt.text.len()),
            label: excerpt.described(is_secondary),
        }
    }
}
