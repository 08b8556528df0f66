//! Forwards a response's body as it arrives. If either side disconnects, so does the other.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use a2alab_http::player::{Clock, Piece, PlannedHead, ResponsePlan, TimedPiece};
use a2alab_wire::MIB;
use axum::http::HeaderMap;
use axum::response::Response;
use futures_util::{StreamExt, stream};
use http_body::{Body as _, Frame};
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::call_recorder::CallRecorder;
use crate::state::ProxyState;

/// How many bytes the agent may be ahead of a slow client before it is made to wait.
const READ_AHEAD: u32 = 256 * 1024;
/// The same under injected faults. It is larger, so that they do not show in the agent's times.
const READ_AHEAD_WITH_FAULTS: u32 = 8 * MIB as u32;

/// Returns the client's response once its head is due. `call` is the number of the call; other
/// requests have none, and get no faults.
pub(crate) async fn relayed(
    state: &Arc<ProxyState>,
    recorder: CallRecorder,
    upstream: reqwest::Response,
    headers: HeaderMap,
    call: Option<u64>,
) -> Response {
    let faults = call
        .map(|call| state.network.faults(call))
        .unwrap_or_default();
    let head = PlannedHead {
        status: upstream.status(),
        headers,
        ..PlannedHead::default()
    };
    let clock = Clock::start();
    let (sender, mut receiver) = mpsc::unbounded_channel();
    let is_dropped = Arc::new(AtomicBool::default());
    let reader = UpstreamReader {
        clock,
        sender,
        read_ahead: if faults.is_empty() {
            READ_AHEAD
        } else {
            READ_AHEAD_WITH_FAULTS
        },
        is_dropped: is_dropped.clone(),
    };
    tokio::spawn(reader.run(upstream.into(), recorder));

    let arrivals =
        stream::poll_fn(move |context| receiver.poll_recv(context)).map(|(piece, _permit)| piece);
    let mut plan = ResponsePlan::new(head, arrivals).with_faults(faults);
    let state = state.clone();
    let note_a_drop = move |timed: &TimedPiece| {
        if let (Piece::Dropped { after }, Some(call)) = (&timed.piece, call) {
            is_dropped.store(true, Ordering::Relaxed);
            state.note(format!(
                "dropped the connection of call {call} after {after} bytes"
            ));
        }
    };
    plan.body = plan.body.inspect(note_a_drop).boxed();
    plan.play(clock).await
}

/// Reads the agent's body on a task of its own, so that each chunk is timed when it arrives and
/// not when the client takes it.
struct UpstreamReader {
    clock: Clock,
    /// Each chunk holds its share of `read_ahead` until it is taken from the channel.
    sender: mpsc::UnboundedSender<(TimedPiece, Option<OwnedSemaphorePermit>)>,
    read_ahead: u32,
    /// Whether an injected fault, and not the client, closed the connection.
    is_dropped: Arc<AtomicBool>,
}

impl UpstreamReader {
    /// Forwards and records `body`. Returning drops it, which closes the connection to the agent.
    async fn run(self, mut body: reqwest::Body, mut recorder: CallRecorder) {
        let room = Arc::new(Semaphore::new(self.read_ahead as usize));
        // With a known length, the client may have it all and be gone before the end is read.
        while !body.is_end_stream() {
            let frame = tokio::select! {
                biased;
                frame = body.frame(), if !self.sender.is_closed() => frame,
                () = self.sender.closed() => {
                    if self.is_dropped.load(Ordering::Relaxed) {
                        recorder.interrupt("--drop-after dropped the connection");
                    } else {
                        recorder.end_after_disconnect(body).await;
                    }
                    return;
                }
            };
            let at = recorder.request.elapsed();
            match frame.map(|frame| frame.map(Frame::into_data)) {
                Some(Ok(Ok(bytes))) => {
                    let size = u32::try_from(bytes.len()).unwrap_or(u32::MAX);
                    let permit = room
                        .clone()
                        .acquire_many_owned(size.min(self.read_ahead))
                        .await;
                    self.send(Piece::Data(bytes.clone()), permit.ok());
                    recorder.body(at, &bytes);
                }
                Some(Err(error)) => {
                    self.send(Piece::Cut, None);
                    return recorder.end(recorder.request.end_by_error(error));
                }
                Some(Ok(Err(_))) | None => break,
            }
        }
        // The end is recorded first, so that a client that has seen it can count on the record.
        recorder.close();
        self.send(Piece::End, None);
    }

    fn send(&self, piece: Piece, permit: Option<OwnedSemaphorePermit>) {
        _ = self.sender.send((piece.at(self.clock.elapsed()), permit));
    }
}
