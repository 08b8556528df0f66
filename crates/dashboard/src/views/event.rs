//! The views of one event: its row in the timeline, and its raw bytes.

use std::time::Duration;

use a2alab_capture::Record;
use a2alab_check::playback::Playback;
use a2alab_check::report::Run;
use a2alab_check::timeline::{RowContent, TimelineRow};
use a2alab_check::{masked, safe};
use a2alab_http::Address;
use a2alab_report::facts::event_flags;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::clip::{MAX_TEXT_LENGTH, clipped};
use crate::time::millis;

const PREVIEW_COLUMNS: usize = 120;

/// What an event is mostly about.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Lane")]
pub(crate) enum EventLane {
    State,
    Text,
    /// Text that is flagged as something other than the answer.
    Aside,
    Tool,
    Error,
}

/// One event's row in the timeline.
#[derive(Serialize, JsonSchema)]
pub(crate) struct EventRow {
    number: u32,
    at_ms: Option<f64>,
    /// Since the event before, or since the request.
    gap_ms: Option<f64>,
    lane: EventLane,
    kind: String,
    /// Its state, or its artifact.
    subject: Option<String>,
    flags: Vec<&'static str>,
    preview: String,
}

/// Number 0 is the request, with the head of the response.
#[derive(Serialize, JsonSchema)]
pub(crate) struct EventDetail {
    number: u32,
    at_ms: Option<f64>,
    /// Where it stands in the body, such as "bytes 120–388".
    place: Option<String>,
    raw: String,
    /// The JSON in it, indented.
    json: Option<String>,
}

impl EventLane {
    pub fn of(row: &TimelineRow) -> Self {
        if !row.kind.is_reply() {
            return Self::Error;
        }
        if row.approval.is_some() || row.pieces.iter().any(|piece| !piece.tools.is_empty()) {
            return Self::Tool;
        }
        let last_from_agent = row
            .pieces
            .iter()
            .rfind(|piece| piece.parts > 0 && !piece.flags.contains(&"user"));
        match last_from_agent {
            None => Self::State,
            Some(piece) if piece.flags.iter().all(|flag| *flag == "answer") => Self::Text,
            Some(_) => Self::Aside,
        }
    }
}

impl EventRow {
    /// Returns the rows of up to `take` events, after the first `skip`.
    pub(crate) fn list(run: &Run, skip: usize, take: usize) -> Vec<Self> {
        let timeline = &run.details.timeline;
        let mut rows = Vec::new();
        for (index, row) in timeline.iter().enumerate().skip(skip).take(take) {
            let previous_at = match index {
                0 => Some(Duration::ZERO),
                _ => timeline[index - 1].at,
            };
            rows.push(Self::of(row, previous_at));
        }
        rows
    }

    fn of(row: &TimelineRow, previous_at: Option<Duration>) -> Self {
        let gap = row
            .at
            .zip(previous_at)
            .map(|(at, previous)| at.saturating_sub(previous));
        let artifact = row.pieces.first().and_then(RowContent::artifact);
        let subject = row.state.as_deref().or(artifact);
        let mut flags = event_flags(row);
        for piece in &row.pieces {
            if piece.tools.is_empty() {
                flags.extend(&piece.flags);
            }
        }
        Self {
            number: row.number,
            at_ms: row.at.map(millis),
            gap_ms: gap.map(millis),
            lane: EventLane::of(row),
            kind: row.kind.to_string(),
            subject: subject.map(|text| safe::start(text, PREVIEW_COLUMNS)),
            flags,
            preview: preview(row),
        }
    }
}

/// Returns the start of what an event brings: its tool calls and results, text, files and data.
fn preview(row: &TimelineRow) -> String {
    let mut items = Vec::new();
    for tool in row.pieces.iter().flat_map(|piece| &piece.tools) {
        let arrow = if tool.is_result { "←" } else { "→" };
        items.push(format!("{arrow} {}", tool.name));
    }
    if let Some(piece) = row.main_piece() {
        if !piece.text.is_empty() {
            items.push(masked(&clipped(&piece.text)));
        }
        // The data of a tool call is the call itself.
        let data = piece.data.iter().filter(|_| piece.tools.is_empty());
        for attachment in piece.files.iter().chain(data) {
            items.push(masked(&clipped(attachment)));
        }
    }
    safe::start(&items.join(", "), PREVIEW_COLUMNS)
}

impl EventDetail {
    /// Describes event `number`, or the request and the head of the response if there is none.
    pub(crate) fn of(playback: &Playback, number: u32) -> Self {
        let Some(raw) = playback.raw(number) else {
            return Self::of_head(playback);
        };
        let row = playback.run().details.timeline.get(number as usize - 1);
        Self {
            number,
            at_ms: row.and_then(|row| row.at).map(millis),
            place: raw
                .range
                .map(|range| format!("bytes {}–{}", range.start, range.end)),
            json: indented_json(&raw.text),
            // Line ends are a part of what the bytes show.
            raw: safe::block(&clipped(&raw.text)),
        }
    }

    /// Describes the request and the head of the response.
    ///
    /// Headers are left out, because those of a HAR file hold credentials and cookies.
    fn of_head(playback: &Playback) -> Self {
        let mut parts = Vec::new();
        let mut json = None;
        for record in playback.records().iter().take(3) {
            match record {
                Record::Request(request) => {
                    let url = request
                        .url
                        .parse::<Address>()
                        .map(|url| url.to_string())
                        .unwrap_or_default();
                    parts.push(format!(
                        "{} {url}\n{}",
                        request.method,
                        clipped(&request.body)
                    ));
                    json = indented_json(&request.body);
                }
                Record::Response(response) => {
                    let media_type = response.header("content-type").unwrap_or("none");
                    parts.push(format!(
                        "{} {}\ncontent-type: {media_type}",
                        response.http_version, response.status
                    ));
                }
                _ => {}
            }
        }
        if let Some(body) = playback.unread_body() {
            parts.push(clipped(&body));
        }
        Self {
            number: 0,
            at_ms: None,
            place: None,
            raw: parts.join("\n\n"),
            json,
        }
    }
}

/// Returns the first JSON object in `raw`, indented, unless `raw` is too long to show whole.
fn indented_json(raw: &str) -> Option<String> {
    if raw.len() > MAX_TEXT_LENGTH {
        return None;
    }
    let start = raw.find('{')?;
    let json = serde_json::Deserializer::from_str(&raw[start..])
        .into_iter::<Value>()
        .next()?
        .ok()?;
    Some(clipped(&format!("{json:#}")))
}
