//! Passes a reply's body on as it comes, and each side's going away to the other.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use a2alab_http::serve::cut;
use a2alab_wire::MIB;
use axum::body::Body;
use futures_util::{StreamExt, stream};
use http_body::{Body as _, Frame};
use http_body_util::{BodyExt, StreamBody};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::Instant;

use crate::Shared;
use crate::network::{Arrival, Piece};
use crate::queue::Witness;

/// How far the agent may be ahead of a slow client before it is made to wait.
const LEAD: u32 = 256 * 1024;
/// A slowness of our own making should not show in the agent's times.
const LEAD_ON_A_POOR_NETWORK: u32 = 8 * MIB as u32;

type Outlet = mpsc::UnboundedSender<(Arrival, Option<OwnedSemaphorePermit>)>;

/// `number` is the call's. Only calls get the poor network, and then this returns once the head is due.
pub(crate) async fn relayed(
    shared: &Arc<Shared>,
    witness: Witness,
    body: reqwest::Body,
    number: Option<u64>,
) -> Body {
    let link = number.and_then(|number| Some((number, shared.network.link(number)?)));
    let (outlet, mut arrivals) = mpsc::unbounded_channel();
    let is_dropped = Arc::new(AtomicBool::default());
    let lead = if link.is_some() {
        LEAD_ON_A_POOR_NETWORK
    } else {
        LEAD
    };
    tokio::spawn(pump(
        shared.clone(),
        witness,
        body,
        outlet,
        lead,
        is_dropped.clone(),
    ));

    let arrivals =
        stream::poll_fn(move |context| arrivals.poll_recv(context)).map(|(arrival, _)| arrival);
    let pieces = match link {
        Some((_, link)) => link.carry(arrivals).await.boxed(),
        None => arrivals.map(|arrival| arrival.piece).boxed(),
    };
    let queue = shared.queue.clone();
    Body::new(StreamBody::new(pieces.then(move |piece| {
        if let (Piece::Dropped { after }, Some(number)) = (&piece, number) {
            is_dropped.store(true, Ordering::Relaxed);
            queue.note(format!(
                "dropped the connection of call {number} after {after} bytes"
            ));
        }
        async {
            match piece {
                Piece::Data(bytes) => Ok(Frame::data(bytes)),
                Piece::Broken | Piece::Dropped { .. } => Err(cut().await),
            }
        }
    })))
}

/// Returning drops `body`, which closes the connection to the agent.
async fn pump(
    shared: Arc<Shared>,
    mut witness: Witness,
    mut body: reqwest::Body,
    outlet: Outlet,
    lead: u32,
    is_dropped: Arc<AtomicBool>,
) {
    let room = Arc::new(Semaphore::new(lead as usize));
    let send = |piece, share| {
        _ = outlet.send((
            Arrival {
                at: Instant::now(),
                piece,
            },
            share,
        ))
    };
    // With a known length, the client may have it all and be gone before the end is read.
    while !body.is_end_stream() {
        let frame = tokio::select! {
            biased;
            frame = body.frame(), if !outlet.is_closed() => frame,
            () = outlet.closed() => {
                if is_dropped.load(Ordering::Relaxed) {
                    witness.interrupt("--drop-after dropped the connection");
                }
                return;
            }
        };
        let at = witness.request.elapsed();
        match frame.map(|frame| frame.map(Frame::into_data)) {
            Some(Ok(Ok(bytes))) => {
                let weight = u32::try_from(bytes.len()).map_or(lead, |size| size.min(lead));
                send(
                    Piece::Data(bytes.clone()),
                    room.clone().acquire_many_owned(weight).await.ok(),
                );
                witness.body(at, &bytes);
            }
            Some(Err(error)) => {
                send(Piece::Broken, None);
                return witness.end(shared.relay.broken(&witness.request, error));
            }
            Some(Ok(Err(_))) | None => break,
        }
    }
    witness.close();
}
