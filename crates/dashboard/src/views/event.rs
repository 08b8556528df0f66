//! One event: its row in a timeline, and its bytes.

use a2alab_capture::Record;
use a2alab_check::playback::Playback;
use a2alab_check::report::Run;
use a2alab_check::safe;
use a2alab_check::timeline::{Piece, TimelineRow};
use a2alab_http::Address;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{LONGEST_TEXT, clipped, millis};

const PREVIEW_COLUMNS: usize = 120;

/// What an event is mostly about.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Lane {
    State,
    Text,
    /// Text that is flagged as something other than the answer.
    Aside,
    Tool,
    Error,
}

#[derive(Serialize, JsonSchema)]
pub struct EventRow {
    number: u32,
    at_ms: Option<f64>,
    /// Since the event before, or since the request.
    gap_ms: Option<f64>,
    lane: Lane,
    kind: String,
    /// Its state, or its artifact.
    subject: Option<String>,
    flags: Vec<&'static str>,
    preview: String,
}

/// Number 0 is the request, with the head of the response.
#[derive(Serialize, JsonSchema)]
pub struct EventDetail {
    number: u32,
    at_ms: Option<f64>,
    /// Where it stands in the body, such as "bytes 120–388".
    place: Option<String>,
    raw: String,
    /// The JSON in it, indented.
    json: Option<String>,
}

impl Lane {
    pub fn of(entry: &TimelineRow) -> Self {
        let mut spoken = entry
            .pieces
            .iter()
            .filter(|piece| piece.parts > 0 && !piece.flags.contains(&"user"));
        if !entry.kind.is_reply() {
            Self::Error
        } else if entry.approval.is_some()
            || entry.pieces.iter().any(|piece| !piece.tools.is_empty())
        {
            Self::Tool
        } else {
            spoken.next_back().map_or(Self::State, |piece| {
                if piece.flags.iter().all(|flag| *flag == "answer") {
                    Self::Text
                } else {
                    Self::Aside
                }
            })
        }
    }
}

impl EventRow {
    pub fn list(run: &Run, skip: usize, take: usize) -> Vec<Self> {
        let entries = &run.details.entries;
        let before = |index: usize| {
            index
                .checked_sub(1)
                .map_or(Some(Default::default()), |it| entries[it].at)
        };
        let rows = entries
            .iter()
            .enumerate()
            .skip(skip)
            .take(take)
            .map(|(index, entry)| {
                let flags = [
                    (entry.append, "append"),
                    (entry.last_chunk, "last"),
                    (entry.is_final, "final"),
                ];
                let own = entry
                    .pieces
                    .iter()
                    .filter(|piece| piece.tools.is_empty())
                    .flat_map(|piece| &piece.flags);
                let subject = entry
                    .state
                    .as_deref()
                    .or(entry.pieces.first().and_then(Piece::artifact));
                Self {
                    number: entry.number,
                    at_ms: entry.at.map(millis),
                    gap_ms: entry
                        .at
                        .zip(before(index))
                        .map(|(at, before)| millis(at.saturating_sub(before))),
                    lane: Lane::of(entry),
                    kind: entry.kind.to_string(),
                    subject: subject.map(|text| safe::start(text, PREVIEW_COLUMNS)),
                    flags: flags
                        .into_iter()
                        .filter_map(|(is_set, name)| is_set.then_some(name))
                        .chain(own.copied())
                        .collect(),
                    preview: entry.pieces.last().map(preview).unwrap_or_default(),
                }
            });
        rows.collect()
    }
}

fn preview(piece: &Piece) -> String {
    let tools = piece
        .tools
        .iter()
        .map(|tool| format!("{} {}", if tool.is_result { "←" } else { "→" }, tool.name));
    let text = Some(&piece.text).filter(|text| !text.is_empty());
    let content = text
        .into_iter()
        .chain(&piece.files)
        .chain(&piece.data)
        .filter(|_| piece.tools.is_empty());
    let all: Vec<_> = tools
        .chain(content.map(|text| a2alab_check::masked(&clipped(text))))
        .collect();
    safe::start(&all.join(", "), PREVIEW_COLUMNS)
}

impl EventDetail {
    pub fn of(playback: &Playback, number: u32) -> Self {
        let Some(raw) = playback.raw(number) else {
            return Self::of_head(playback);
        };
        let entry = playback.run().details.entries.get(number as usize - 1);
        Self {
            number,
            at_ms: entry.and_then(|entry| entry.at).map(millis),
            place: raw
                .range
                .map(|range| format!("bytes {}–{}", range.start, range.end)),
            json: indented(&raw.text),
            raw: clipped(&raw.text),
        }
    }

    /// Headers are left out: those of a HAR file hold credentials and cookies.
    fn of_head(playback: &Playback) -> Self {
        let (mut parts, mut json) = (Vec::new(), None);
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
                    json = indented(&request.body);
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
        parts.extend(playback.unread_body().as_deref().map(clipped));
        Self {
            number: 0,
            at_ms: None,
            place: None,
            raw: parts.join("\n\n"),
            json,
        }
    }
}

fn indented(raw: &str) -> Option<String> {
    let json = &raw[raw.find('{').filter(|_| raw.len() <= LONGEST_TEXT)?..];
    let json = serde_json::Deserializer::from_str(json)
        .into_iter::<Value>()
        .next()?
        .ok()?;
    Some(clipped(&format!("{json:#}")))
}
