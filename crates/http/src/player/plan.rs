//! A response as data: what is to be sent, and when.

use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, stream};
use http::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, StatusCode};

/// The body of a plan. It is read lazily, so nothing queues up behind a slow client.
pub type Pieces = BoxStream<'static, TimedPiece>;

/// A response that has not been sent yet. Its times are those of the clock that plays it.
pub struct ResponsePlan {
    pub head: PlannedHead,
    /// If the pieces run out before one of them ends the body, it ends cleanly.
    pub body: Pieces,
    /// Whether each piece gets a write of its own, even if the next one is already due.
    /// That keeps chunk borders as the client sees them, and costs throughput.
    pub separate_writes: bool,
}

/// The status and headers of a plan, and when they are due.
#[derive(Debug, Default)]
pub struct PlannedHead {
    pub at: Duration,
    pub status: StatusCode,
    pub headers: HeaderMap,
}

/// A piece of a body, and when it is due. A piece that is overdue is sent at once.
#[derive(Debug, PartialEq, Eq)]
pub struct TimedPiece {
    pub at: Duration,
    pub piece: Piece,
}

/// One thing that happens in a body. Everything but `Data` is the last thing that does.
#[derive(Debug, PartialEq, Eq)]
pub enum Piece {
    Data(Bytes),
    /// The body ends cleanly.
    End,
    /// The body ends cleanly, with these trailers.
    Trailers(Box<HeaderMap>),
    /// The connection is dropped because the script, recording or upstream server dropped it.
    Cut,
    /// The connection is dropped by an injected fault, after this many bytes of the body.
    Dropped {
        after: u64,
    },
    /// The connection is dropped without sending what is still buffered, such as the head.
    Reset,
    /// Nothing more is sent, and the connection stays open.
    Hang,
}

impl ResponsePlan {
    pub fn new(head: PlannedHead, body: impl Stream<Item = TimedPiece> + Send + 'static) -> Self {
        Self {
            head,
            body: body.boxed(),
            separate_writes: false,
        }
    }

    /// Plans a response that is one JSON document, and is due at once.
    pub fn of_json(status: StatusCode, body: String) -> Self {
        let headers = HeaderMap::from_iter([
            (CACHE_CONTROL, HeaderValue::from_static("no-cache")),
            (CONTENT_TYPE, HeaderValue::from_static("application/json")),
            (CONTENT_LENGTH, body.len().into()),
        ]);
        let head = PlannedHead {
            at: Duration::ZERO,
            status,
            headers,
        };
        Self::new(head, stream::iter([Piece::Data(body.into()).at_once()]))
    }
}

impl Piece {
    pub fn at(self, at: Duration) -> TimedPiece {
        TimedPiece { at, piece: self }
    }

    /// Makes the piece due as soon as the body yields it.
    pub fn at_once(self) -> TimedPiece {
        self.at(Duration::ZERO)
    }
}
