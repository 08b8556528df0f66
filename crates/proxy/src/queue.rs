//! Carries what the forwarding sees to the journal. Adding to it never waits.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use a2alab_capture::{End, Ending};
use a2alab_wire::MIB;
use a2alab_wire::a2a::card::Card;
use axum::http::{HeaderMap, StatusCode, Version};
use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Relayed;

/// How far the journal may fall behind before traffic goes unrecorded.
const BACKLOG: usize = 256 * MIB;
/// What a sighting with headers is taken to weigh beside its body.
const HEAD_WEIGHT: usize = 4096;

/// Nothing in it is masked. The numbers are those of calls.
pub(crate) enum Sighting {
    Request(u64, Arc<Relayed>, Option<Arc<Card>>),
    Head(u64, Option<Duration>, Version, StatusCode, HeaderMap),
    Body(u64, Option<Duration>, Bytes),
    End(u64, End),
    /// A request that is no call, and its status.
    Visit(Arc<Relayed>, StatusCode),
    Note(String),
    Stop,
}

/// A sighting holds its share of the backlog until it is dropped.
pub(crate) type Queued = (Sighting, Option<OwnedSemaphorePermit>);

#[derive(Clone)]
pub(crate) struct Queue {
    sender: mpsc::Sender<Queued>,
    room: Arc<Semaphore>,
    missed: Arc<AtomicU64>,
}

impl Queue {
    pub fn new() -> (Self, mpsc::Receiver<Queued>) {
        Self::with_room(BACKLOG)
    }

    fn with_room(bytes: usize) -> (Self, mpsc::Receiver<Queued>) {
        let (sender, receiver) = mpsc::channel();
        (
            Self {
                sender,
                room: Arc::new(Semaphore::new(bytes)),
                missed: Arc::default(),
            },
            receiver,
        )
    }

    /// False if there is no room. There always is for an end.
    pub fn push(&self, sighting: Sighting) -> bool {
        let weight = match &sighting {
            Sighting::End(..) | Sighting::Stop => {
                return self.sender.send((sighting, None)).is_ok();
            }
            Sighting::Body(.., bytes) => size_of::<Queued>() + bytes.len(),
            Sighting::Request(_, request, _) | Sighting::Visit(request, _) => {
                HEAD_WEIGHT + request.body.len()
            }
            Sighting::Head(..) | Sighting::Note(_) => HEAD_WEIGHT,
        };
        let share = self
            .room
            .clone()
            .try_acquire_many_owned(weight.try_into().unwrap_or(u32::MAX));
        share.is_ok_and(|share| self.sender.send((sighting, Some(share))).is_ok())
    }

    pub fn note(&self, text: String) {
        self.push(Sighting::Note(text));
    }

    /// The calls that found no room since this was last asked.
    pub fn take_missed(&self) -> u64 {
        self.missed.swap(0, Ordering::Relaxed)
    }
}

/// Reports one exchange. If it is dropped before the end, the client has gone away.
pub(crate) struct Witness {
    queue: Queue,
    /// `None` for a request that is no call, and once the recording is over.
    number: Option<u64>,
    pub request: Arc<Relayed>,
}

impl Witness {
    pub fn new(
        queue: &Queue,
        number: Option<u64>,
        request: Arc<Relayed>,
        card: Option<Arc<Card>>,
    ) -> Self {
        let recorded =
            number.filter(|number| queue.push(Sighting::Request(*number, request.clone(), card)));
        if recorded != number {
            queue.missed.fetch_add(1, Ordering::Relaxed);
        }
        Self {
            queue: queue.clone(),
            number: recorded,
            request,
        }
    }

    pub fn head(&mut self, response: &reqwest::Response) {
        let at = self.request.elapsed();
        self.report(|number| {
            Sighting::Head(
                number,
                at,
                response.version(),
                response.status(),
                response.headers().clone(),
            )
        });
    }

    /// A copy, since a slice would keep the connection's whole read buffer.
    pub fn body(&mut self, at: Option<Duration>, bytes: &[u8]) {
        self.report(|number| Sighting::Body(number, at, Bytes::copy_from_slice(bytes)));
    }

    pub fn end(&mut self, end: End) {
        if let Some(number) = self.number.take() {
            self.queue.push(Sighting::End(number, end));
        }
    }

    pub fn close(&mut self) {
        self.end(End::new(self.request.elapsed(), Ending::Closed));
    }

    pub fn interrupt(&mut self, cause: &str) {
        self.end(End {
            at: self.request.elapsed(),
            how: Ending::Interrupted,
            detail: Some(cause.to_owned()),
        });
    }

    fn report(&mut self, sighting: impl FnOnce(u64) -> Sighting) {
        if self
            .number
            .is_some_and(|number| !self.queue.push(sighting(number)))
        {
            self.interrupt("recording fell too far behind, so the rest is forwarded but not read");
        }
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        self.interrupt("the client went away");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_queue_ends_the_recording_and_counts_the_calls_that_it_missed() {
        let (queue, sightings) = Queue::with_room(HEAD_WEIGHT + 1000);
        let request = Arc::new(Relayed {
            method: Default::default(),
            url: "http://agent".parse().unwrap(),
            headers: HeaderMap::new(),
            body: Bytes::new(),
            dialect: None,
            borrows_credentials: false,
            started: std::time::Instant::now(),
            started_at: jiff::Timestamp::now(),
        });
        let mut witness = Witness::new(&queue, Some(1), request.clone(), None);
        [500, 500, 1]
            .iter()
            .for_each(|size| witness.body(None, &vec![0; *size]));
        drop((
            witness,
            Witness::new(&queue, Some(2), request.clone(), None),
        ));

        let seen: Vec<_> = sightings.try_iter().map(|(sighting, _)| sighting).collect();
        let [
            Sighting::Request(1, ..),
            Sighting::Body(..),
            Sighting::End(1, end),
        ] = &seen[..]
        else {
            panic!()
        };
        assert!(end.detail.as_ref().unwrap().contains("too far behind"));
        assert_eq!(queue.take_missed(), 1);
        assert_eq!(Witness::new(&queue, Some(3), request, None).number, Some(3));
    }
}
