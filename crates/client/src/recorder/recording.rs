//! An exchange that runs on a task of its own, and hands its updates over a queue.

use std::collections::VecDeque;
use std::time::Duration;

use a2alab_capture::{Ending, Record};
use a2alab_http::client::HttpClient;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;

use super::{ExchangeRecorder, ExchangeUpdate, Request, UpdateSink};
use crate::endpoint::Endpoint;

/// How many updates may wait for a slow consumer before reading from the agent pauses.
const QUEUE_LENGTH: usize = 256;
/// How many may wait in front of a large chunk. A whole queue of those could take 100 MB.
const SHORT_QUEUE_LENGTH: usize = 8;
const LARGE_CHUNK: usize = 16 * 1024;

/// An exchange under way. Its last record is always [`Record::End`].
#[derive(Debug)]
pub struct LiveExchange {
    updates: mpsc::Receiver<ExchangeUpdate>,
    /// A batch from the queue, the latest first. Taking them singly would wake the recorder each
    /// time.
    taken: Vec<ExchangeUpdate>,
    stop: Option<oneshot::Sender<Ending>>,
    time_left: watch::Sender<Duration>,
}

impl LiveExchange {
    pub(crate) fn start(
        http: HttpClient,
        endpoint: watch::Sender<Endpoint>,
        request: Request,
        time_left: Duration,
    ) -> Self {
        let (updates, receiver) = mpsc::channel(QUEUE_LENGTH);
        let (stop, stopped) = oneshot::channel();
        let mut recorder = ExchangeRecorder::new(http, endpoint, None, updates);
        let (time_left, times_left) = watch::channel(time_left);
        let ending = async move {
            tokio::select! {
                biased;
                how = stopped => how.unwrap_or(Ending::Interrupted),
                () = run_out(times_left) => Ending::TimedOut,
            }
        };
        tokio::spawn(async move { recorder.record_until(Box::new(request), ending).await });
        Self {
            updates: receiver,
            taken: Vec::new(),
            stop: Some(stop),
            time_left,
        }
    }

    /// Replaces the timeout with one that counts from now.
    pub fn set_time_left(&self, time_left: Duration) {
        self.time_left.send_replace(time_left);
    }

    /// Waits for the next update. Nothing is lost if this future is dropped.
    pub async fn next(&mut self) -> Option<ExchangeUpdate> {
        if self.taken.is_empty() {
            self.updates.recv_many(&mut self.taken, QUEUE_LENGTH).await;
            self.taken.reverse();
        }
        self.taken.pop()
    }

    /// Closes the connection. What had arrived still comes, and then the end.
    pub fn stop(&mut self, how: Ending) {
        if let Some(stop) = self.stop.take() {
            _ = stop.send(how);
        }
    }
}

/// Waits until a time that is left passes without being replaced.
async fn run_out(mut times_left: watch::Receiver<Duration>) {
    loop {
        let time_left = *times_left.borrow_and_update();
        match timeout(time_left, times_left.changed()).await {
            Ok(Ok(())) => {}
            // The recording was dropped, which stops the exchange.
            Ok(Err(_)) => std::future::pending().await,
            Err(_) => return,
        }
    }
}

impl UpdateSink for mpsc::Sender<ExchangeUpdate> {
    async fn drain(&mut self, outbox: &mut VecDeque<ExchangeUpdate>) {
        while let Some(next) = outbox.front() {
            let free_places = match next {
                ExchangeUpdate::Record(Record::Chunk(chunk))
                    if chunk.bytes.len() >= LARGE_CHUNK =>
                {
                    QUEUE_LENGTH - SHORT_QUEUE_LENGTH
                }
                _ => 1,
            };
            let Ok(mut permits) = self.reserve_many(free_places).await else {
                return outbox.clear();
            };
            if let Some(permit) = permits.next()
                && let Some(update) = outbox.pop_front()
            {
                permit.send(update);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use a2alab_capture::Chunk;
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn fewer_large_chunks_than_small_ones_wait_for_the_consumer() {
        let queued = |size: usize| {
            let (mut sender, receiver) = mpsc::channel(QUEUE_LENGTH);
            let chunk = || ExchangeUpdate::Record(Record::Chunk(Chunk::new(None, vec![0; size])));
            let mut outbox = std::iter::repeat_with(chunk).take(100).collect();
            sender.drain(&mut outbox).now_or_never();
            assert_eq!(receiver.len() + outbox.len(), 100);
            receiver.len()
        };
        assert_eq!(queued(LARGE_CHUNK - 1), 100);
        assert_eq!(queued(LARGE_CHUNK), SHORT_QUEUE_LENGTH + 1);
    }
}
