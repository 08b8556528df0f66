//! The verdict on one run.

use std::ops::Range;

use a2alab_check::report::{Excerpt, Finding, Run, Timing};
use a2alab_check::seconds;
use a2alab_report::sheet::Tone;
use schemars::JsonSchema;
use serde::Serialize;

use super::strip::Strip;
use super::{EventRow, Trouble};
use crate::playbacks::Played;

const LATEST_ROWS: usize = 40;

#[derive(Serialize, JsonSchema)]
pub struct RunDetail {
    /// Of the records that this was worked out from.
    version: u64,
    speech: Option<String>,
    state: Option<String>,
    /// How many have a row.
    events: usize,
    /// The last few, so that the end of a growing list is never blank.
    latest: Vec<EventRow>,
    /// Those that are known.
    timings: Vec<TimingView>,
    findings: Vec<FindingView>,
    trouble: Option<Trouble>,
    strip: Strip,
}

#[derive(Serialize, JsonSchema)]
struct TimingView {
    name: &'static str,
    value: String,
    is_slow: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct FindingView {
    rule: &'static str,
    severity: String,
    tone: Tone,
    message: String,
    count: u32,
    /// The one that first shows it, then any that explain it.
    events: Vec<u32>,
    excerpts: Vec<ExcerptView>,
    notes: Vec<Note>,
}

#[derive(Serialize, JsonSchema)]
struct ExcerptView {
    before: String,
    marked: String,
    after: String,
    label: String,
}

#[derive(Serialize, JsonSchema)]
struct Note {
    name: &'static str,
    text: String,
}

impl RunDetail {
    pub fn of(played: &Played) -> Self {
        let run: &Run = played.playback.run();
        let trouble = run.error.clone().map(|failure| Trouble {
            message: failure.message,
            help: failure.help,
        });
        let events = run.details.entries.len();
        Self {
            version: played.version,
            speech: run.spoken().map(|speech| speech.to_string()),
            state: run.state.clone(),
            events,
            latest: EventRow::list(run, events.saturating_sub(LATEST_ROWS), LATEST_ROWS),
            timings: run
                .timings()
                .into_iter()
                .filter_map(TimingView::of)
                .collect(),
            findings: run.findings.iter().map(FindingView::of).collect(),
            trouble,
            strip: Strip::of(run),
        }
    }
}

impl TimingView {
    fn of(Timing { name, value, good }: Timing) -> Option<Self> {
        Some(Self {
            name,
            value: seconds(value?),
            is_slow: good.is_some() && value > good,
        })
    }
}

impl FindingView {
    pub fn of(finding: &Finding) -> Self {
        let mut events: Vec<_> = finding
            .event
            .into_iter()
            .chain(finding.excerpts.iter().filter_map(|it| it.event))
            .collect();
        events.dedup();
        let excerpt = |(index, excerpt): (usize, &Excerpt)| {
            let part = |range: Range<usize>| excerpt.text.get(range).unwrap_or_default().to_owned();
            ExcerptView {
                before: part(0..excerpt.highlight.start),
                marked: part(excerpt.highlight.clone()),
                after: part(excerpt.highlight.end..excerpt.text.len()),
                label: excerpt.described(index > 0),
            }
        };
        Self {
            rule: finding.rule,
            severity: finding.severity.to_string(),
            tone: finding.severity.into(),
            message: finding.message.clone(),
            count: finding.count,
            events,
            excerpts: finding.excerpts.iter().enumerate().map(excerpt).collect(),
            notes: finding
                .notes()
                .map(|(name, text)| Note { name, text })
                .collect(),
        }
    }
}
