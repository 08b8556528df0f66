//! An exchange that runs on a task of its own, and hands its updates over a queue.

use std::collections::VecDeque;
use std::time::Duration;

use a2alab_capture::Ending;
use a2alab_http::client::HttpClient;
use tokio::sync::{mpsc, oneshot, watch};

use super::{ExchangeUpdate, Recorder, Request, UpdateSink};
use crate::endpoint::Endpoint;

/// How many updates may wait for a slow consumer before reading from the agent pauses.
const QUEUE_LENGTH: usize = 256;

/// An exchange under way. Its last record is always [`Record::End`].
#[derive(Debug)]
pub struct Recording {
    updates: mpsc::Receiver<ExchangeUpdate>,
    /// A batch from the queue, the latest first. Taking them singly would wake the recorder each
    /// time.
    taken: Vec<ExchangeUpdate>,
    stop: Option<oneshot::Sender<Ending>>,
}

impl Recording {
    pub(crate) fn start(
        http: HttpClient,
        endpoint: watch::Sender<Endpoint>,
        request: Request,
        timeout: Duration,
    ) -> Self {
        let (updates, receiver) = mpsc::channel(QUEUE_LENGTH);
        let (stop, stopped) = oneshot::channel();
        let mut recorder = Recorder::new(http, endpoint, None, updates);
        let ending = async move {
            let stopped = tokio::time::timeout(timeout, stopped).await;
            stopped.map_or(Ending::TimedOut, |how| how.unwrap_or(Ending::Interrupted))
        };
        tokio::spawn(async move { recorder.record_until(Box::new(request), ending).await });
        Self {
            updates: receiver,
            taken: Vec::new(),
            stop: Some(stop),
        }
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

impl UpdateSink for mpsc::Sender<ExchangeUpdate> {
    async fn drain(&mut self, outbox: &mut VecDeque<ExchangeUpdate>) {
        while !outbox.is_empty() {
            let Ok(permit) = self.reserve().await else {
                return outbox.clear();
            };
            if let Some(update) = outbox.pop_front() {
                permit.send(update);
            }
        }
    }
}
