//! Turns a recorded exchange into a response plan.

use std::time::Duration;

use a2alab_capture::{Ending, Headers};
use a2alab_http::player::{Piece, PlannedHead, ResponsePlan};
use a2alab_wire::a2a::request::ParsedRequest;
use axum::http::{HeaderMap, HeaderName, StatusCode};
use futures_util::stream;

use super::exchange::RecordedExchange;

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

impl RecordedExchange {
    /// Plans the recorded response, with the ids of `call` in it, at `speed` times its pace.
    pub fn plan(&self, call: Option<&ParsedRequest>, speed: f64) -> ResponsePlan {
        // A speed of 0 gives no finite time, and so no pause.
        let scaled = move |at: Duration| {
            Duration::try_from_secs_f64(at.as_secs_f64() / speed).unwrap_or_default()
        };
        let head = PlannedHead {
            at: scaled(self.head.at.unwrap_or_default()),
            status: StatusCode::from_u16(self.head.status).unwrap_or_default(),
            headers: header_map(&self.head.headers),
        };
        let chunks = self.chunks_for(call).into_iter();
        let chunks = chunks.map(move |(at, bytes)| Piece::Data(bytes).at(scaled(at)));
        let ending = self.ending().at(scaled(self.end.at.unwrap_or_default()));
        ResponsePlan {
            separate_writes: true,
            ..ResponsePlan::new(head, stream::iter(chunks.chain([ending])))
        }
    }

    fn ending(&self) -> Piece {
        match (self.end.how, &self.trailers) {
            (Ending::Closed, Some(trailers)) => Piece::Trailers(Box::new(header_map(trailers))),
            (Ending::Closed, None) => Piece::End,
            (Ending::Cut, _) => Piece::Cut,
            // It was the client that hung up.
            _ => Piece::Hang,
        }
    }
}

fn header_map(headers: &Headers) -> HeaderMap {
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
