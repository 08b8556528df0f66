//! Gets a response body out of a HAR entry, with the times of its events where Chrome kept them.

use std::time::Duration;

use a2alab_capture::{Response, from_base64};
use encoding_rs::WINDOWS_1252;
use serde_json::Value;

use super::{millis, start_of};
use crate::frames::{FrameDecoder, LARGEST_MAX_EVENT_SIZE, write};
use crate::import::seconds;

const NO_BODY: &str = "it was saved without the response body";
const SANITIZED: &str = "it was saved without the response body, and Chrome leaves the events' \
                         data out of a sanitized export";

/// The body of one entry.
#[derive(Default)]
pub(super) struct Body {
    pub bytes: Vec<u8>,
    /// Where each chunk ends, and when it came.
    pub borders: Vec<(usize, Option<Duration>)>,
    pub notes: Vec<String>,
}

impl Body {
    /// The error says why the entry has no body.
    pub fn of(entry: &Value, response: &Response, creator: &str) -> Result<Self, &'static str> {
        let content = &entry["response"]["content"];
        let messages = entry["_eventSourceMessages"]
            .as_array()
            .map_or(&[][..], Vec::as_slice);
        let mut body = Self::default();
        let text = content["text"].as_str();
        let ends = match text.filter(|text| !text.is_empty()) {
            Some(text) => {
                body.decode(text, content, response, creator);
                body.event_ends(messages.len())
            }
            None if !messages.is_empty() => body.rebuild(messages).ok_or(SANITIZED)?,
            None if text.is_some() && content["size"].as_i64().unwrap_or(0) <= 0 => Vec::new(),
            None => return Err(NO_BODY),
        };
        if !ends.is_empty() {
            let times = body.arrival_times(entry, messages);
            body.borders = ends.into_iter().zip(times).collect();
        }
        match body.borders.last_mut() {
            Some((end, _)) => *end = body.bytes.len(),
            None => body.borders.push((body.bytes.len(), None)),
        }
        Ok(body)
    }

    fn decode(&mut self, text: &str, content: &Value, response: &Response, creator: &str) {
        if content["encoding"] == "base64"
            && let Some(bytes) = from_base64(text)
        {
            self.bytes = bytes;
            return;
        }
        // With no charset, Chrome takes each byte for a character. Its own export shows that in the
        // size, which Playwright counts anew.
        let content_type = response.header("content-type").unwrap_or_default();
        let may_be_misread = !text.is_ascii()
            && !content_type.to_ascii_lowercase().contains("charset")
            && (content["size"] == text.chars().count() || creator == "Playwright");
        if may_be_misread
            && let (bytes, _, false) = WINDOWS_1252.encode(text)
            && str::from_utf8(&bytes).is_ok()
        {
            let note = "the browser saved the body as Windows-1252, and it was read as UTF-8 again";
            self.notes.push(note.to_owned());
            self.bytes = bytes.into_owned();
        } else {
            self.bytes = text.as_bytes().to_vec();
        }
    }

    /// Where each event ends, if the body has as many events as Chrome has times for.
    fn event_ends(&self, expected: usize) -> Vec<usize> {
        let mut ends = Vec::new();
        if expected == 0 {
            return ends;
        }
        let mut decoder = FrameDecoder::new(LARGEST_MAX_EVENT_SIZE);
        let mut length = 0;
        for line in self.bytes.split_inclusive(|byte| *byte == b'\n') {
            length += line.len();
            decoder.feed(line, None, &mut |_| ends.push(length));
        }
        if ends.len() != expected {
            ends.clear();
        }
        ends
    }

    /// Writes Chrome's list of events as a stream. Returns where each ends, or `None` if one has
    /// no data.
    fn rebuild(&mut self, messages: &[Value]) -> Option<Vec<usize>> {
        let mut ends = Vec::new();
        let mut last_id = "";
        for message in messages {
            // A browser carries an id over to the events that have none.
            let id = message["eventId"].as_str().unwrap_or_default();
            if id != std::mem::replace(&mut last_id, id) {
                self.bytes.extend(format!("id: {id}\n").bytes());
            }
            let data = message["data"].as_str()?;
            let event = match message["eventName"].as_str() {
                None | Some("" | "message") => write::event(data),
                Some(name) => write::named_event(name, data),
            };
            self.bytes.extend(event.bytes());
            ends.push(self.bytes.len());
        }
        let note = "read from the browser's list of events, so the framing is not judged";
        self.notes.push(note.to_owned());
        Some(ends)
    }

    /// The time of each event from the start of the request. Chrome gives them as wall-clock times.
    fn arrival_times(&mut self, entry: &Value, messages: &[Value]) -> Vec<Option<Duration>> {
        let time_of = |message: &Value| message["time"].as_f64();
        let Some(first) = messages.first().and_then(time_of) else {
            return vec![None; messages.len()];
        };
        let total = millis(&entry["time"]).unwrap_or_default().as_secs_f64();
        let start = start_of(entry)
            .map(|start| start.as_duration().as_secs_f64())
            .filter(|start| (-1.0..total + 1.0).contains(&(first - start)));
        let start = start.unwrap_or_else(|| {
            let note = "the entry does not say when it began, so times count from its first event";
            self.notes.push(note.to_owned());
            first
        });
        messages
            .iter()
            .map(|message| seconds((time_of(message)? - start).max(0.0)))
            .collect()
    }
}
