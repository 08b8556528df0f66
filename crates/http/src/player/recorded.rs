//! Plans a recorded response again, with its chunk borders and its times.

use std::ops::Range;
use std::time::Duration;

use a2alab_capture::{Chunk, End, Ending, Headers, Response};
use bytes::Bytes;
use futures_util::stream;
use http::{HeaderMap, HeaderName, StatusCode};
use memchr::memmem;

use super::plan::{Piece, PlannedHead, ResponsePlan};

/// The headers that are not replayed. They describe the recorded connection, or an encoding that
/// the capture has undone.
const DROPPED_HEADERS: [&str; 7] = [
    "content-length",
    "transfer-encoding",
    "content-encoding",
    "connection",
    "keep-alive",
    "date",
    "set-cookie",
];

/// A range of a body, and the text that replaces it.
pub type BodyEdit = (Range<usize>, String);

/// A body, with the places at which it was cut into chunks.
#[derive(Clone, Debug, Default)]
pub struct RecordedBody {
    pub bytes: Vec<u8>,
    /// Where each chunk ends, and when it came.
    borders: Vec<(usize, Duration)>,
}

/// The parts of a recorded response.
pub struct RecordedResponse<'a> {
    pub head: &'a Response,
    pub body: &'a RecordedBody,
    pub trailers: Option<&'a Headers>,
    pub end: &'a End,
}

impl RecordedBody {
    pub fn push(&mut self, chunk: &Chunk) {
        self.bytes.extend_from_slice(&chunk.bytes);
        self.borders
            .push((self.bytes.len(), chunk.at.unwrap_or_default()));
    }

    /// Returns each chunk with the `edits` made, and when it came.
    pub fn chunks(&self, mut edits: Vec<BodyEdit>) -> Vec<(Duration, Bytes)> {
        edits.sort_by_key(|(range, _)| range.start);
        let mut edits = edits.into_iter().peekable();
        let mut copied = 0;
        let chunk = |&(border, at): &(usize, Duration)| {
            let mut bytes = Vec::new();
            let is_in_chunk =
                |(range, _): &BodyEdit| range.start < border || border == self.bytes.len();
            while let Some((range, text)) = edits.next_if(is_in_chunk) {
                bytes.extend(self.bytes.get(copied..range.start).unwrap_or_default());
                bytes.extend(text.as_bytes());
                copied = copied.max(range.end);
            }
            bytes.extend(self.bytes.get(copied..border).unwrap_or_default());
            copied = copied.max(border);
            (at, bytes.into())
        };
        self.borders.iter().map(chunk).collect()
    }

    /// Returns where the JSON text `value` stands under one of the `keys`.
    pub fn find_values(&self, value: &str, keys: &[&str]) -> Vec<Range<usize>> {
        let is_under_a_key = |at: &usize| {
            let before = self.bytes[..*at].trim_ascii_end();
            let before = before.strip_suffix(b":").unwrap_or_default();
            let before = before.trim_ascii_end().strip_suffix(b"\"");
            keys.iter().any(|key| {
                let start = before.and_then(|before| before.strip_suffix(key.as_bytes()));
                start.is_some_and(|start| start.ends_with(b"\""))
            })
        };
        let is_whole = |at: &usize| {
            let next = self.bytes.get(at + value.len());
            !next.is_some_and(u8::is_ascii_digit)
        };
        memmem::find_iter(&self.bytes, value)
            .filter(is_under_a_key)
            .filter(is_whole)
            .map(|at| at..at + value.len())
            .collect()
    }
}

impl RecordedResponse<'_> {
    /// Plans the response with the `edits` made, at `speed` times its pace.
    pub fn plan(&self, edits: Vec<BodyEdit>, speed: f64) -> ResponsePlan {
        // A speed of 0 gives no finite time, and so no pause.
        let scaled = move |at: Duration| {
            Duration::try_from_secs_f64(at.as_secs_f64() / speed).unwrap_or_default()
        };
        let head = PlannedHead {
            at: scaled(self.head.at.unwrap_or_default()),
            status: StatusCode::from_u16(self.head.status).unwrap_or_default(),
            headers: replayed_headers(&self.head.headers),
        };
        let chunks = self.body.chunks(edits).into_iter();
        let chunks = chunks.map(move |(at, bytes)| Piece::Data(bytes).at(scaled(at)));
        let ending = self.ending().at(scaled(self.end.at.unwrap_or_default()));
        ResponsePlan::new(head, stream::iter(chunks.chain([ending])))
    }

    fn ending(&self) -> Piece {
        match (self.end.how, self.trailers) {
            (Ending::Closed, Some(trailers)) => {
                Piece::Trailers(Box::new(replayed_headers(trailers)))
            }
            (Ending::Closed, None) => Piece::End,
            (Ending::Cut, _) => Piece::Cut,
            // It was the client that hung up.
            _ => Piece::Hang,
        }
    }
}

/// Returns those of the recorded headers that hold for a replay too.
pub fn replayed_headers(headers: &Headers) -> HeaderMap {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        if let Ok(name) = name.parse::<HeaderName>()
            && let Ok(value) = value.parse()
            && !DROPPED_HEADERS.contains(&name.as_str())
        {
            map.entry(name).or_insert(value);
        }
    }
    map
}
