//! Sends a plan: turns it into an HTTP response whose bytes come at their times.

use std::io;
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body::Frame;
use http_body_util::StreamBody;

use super::clock::Clock;
use super::plan::{Piece, Pieces, ResponsePlan, TimedPiece};

/// The wait before a cut. Dropping a connection discards what has not been flushed yet.
pub(super) const TIME_TO_FLUSH: Duration = Duration::from_millis(20);

impl ResponsePlan {
    /// Waits until the head is due, and returns the response. Its body plays as it is read.
    pub async fn play(self, clock: Clock) -> Response {
        if !clock.has_reached(self.head.at) {
            clock.sleep_until(self.head.at).await;
        }
        self.play_body(clock)
    }

    /// Returns the response without waiting for the head's time.
    pub(crate) fn play_body(self, clock: Clock) -> Response {
        let playback = Playback {
            pieces: self.body,
            clock,
            separate_writes: self.separate_writes,
            has_ended: false,
        };
        let frames = stream::unfold(playback, |mut playback| async move {
            let frame = playback.next_frame().await?;
            Some((frame, playback))
        });
        let mut response = Response::new(Body::new(StreamBody::new(frames.fuse())));
        *response.status_mut() = self.head.status;
        *response.headers_mut() = self.head.headers;
        response
    }
}

struct Playback {
    pieces: Pieces,
    clock: Clock,
    separate_writes: bool,
    has_ended: bool,
}

impl Playback {
    /// An error makes the server drop the connection, or on HTTP/2 reset the stream.
    async fn next_frame(&mut self) -> Option<io::Result<Frame<Bytes>>> {
        if self.has_ended {
            return None;
        }
        let TimedPiece { at, piece } = self.pieces.next().await?;
        if !self.clock.has_reached(at) {
            self.clock.sleep_until(at).await;
        } else if self.separate_writes && piece != Piece::Reset {
            // The server flushes whenever the body is not ready.
            tokio::task::yield_now().await;
        }
        self.has_ended = !matches!(piece, Piece::Data(_));
        match piece {
            Piece::Data(bytes) => Some(Ok(Frame::data(bytes))),
            Piece::End => None,
            Piece::Trailers(trailers) => Some(Ok(Frame::trailers(*trailers))),
            Piece::Cut | Piece::Dropped { .. } => {
                tokio::time::sleep(TIME_TO_FLUSH).await;
                Some(Err(io::ErrorKind::ConnectionAborted.into()))
            }
            Piece::Reset => Some(Err(io::ErrorKind::ConnectionReset.into())),
            Piece::Hang => std::future::pending().await,
        }
    }
}
