//! Runs one exchange, and hands out its records as they happen.

mod opening;

use std::collections::VecDeque;
use std::io::Write;
use std::time::{Duration, Instant};

use a2alab_wire::capture::{Chunk, End, Ending, Record, Request};
use a2alab_wire::request::Outgoing;
use bytes::Bytes;
use flate2::write::MultiGzDecoder;
use tokio::sync::{mpsc, oneshot, watch};

use crate::endpoint::Endpoint;
use crate::http::{Broken, Http, elapsed};
use crate::mask::BodyMasker;

/// Chunks that may wait for a slow consumer before the agent is made to.
const QUEUE_LENGTH: usize = 256;
/// Compressed input is taken in slices this small, since each can grow a thousandfold.
const GZIP_SLICE: usize = 512;

#[derive(Debug)]
pub enum Update {
    Record(Record),
    /// Something that the user should know about how the agent was reached.
    Notice(String),
}

/// An exchange under way. Its last record is always [`Record::End`].
#[derive(Debug)]
pub struct Recording {
    updates: mpsc::Receiver<Update>,
    stop: Option<oneshot::Sender<Ending>>,
}

impl Recording {
    /// Nothing is lost if this future is dropped.
    pub async fn next(&mut self) -> Option<Update> {
        self.updates.recv().await
    }

    /// Closes the connection. What had arrived still comes, and then the end.
    pub fn stop(&mut self, how: Ending) {
        if let Some(stop) = self.stop.take() {
            _ = stop.send(how);
        }
    }
}

pub(crate) struct Recorder {
    http: Http,
    endpoint: watch::Sender<Endpoint>,
    started: Instant,
    /// The request being tried. It is recorded once no fallback can replace it.
    request: Option<Request>,
    masker: BodyMasker,
    /// Kept here until sent, so that stopping in mid-send loses nothing.
    outbox: VecDeque<Update>,
    updates: mpsc::Sender<Update>,
}

impl Recorder {
    pub fn start(
        http: Http,
        endpoint: watch::Sender<Endpoint>,
        outgoing: Outgoing,
        timeout: Duration,
    ) -> Recording {
        let (updates, receiver) = mpsc::channel(QUEUE_LENGTH);
        let (stop, stopped) = oneshot::channel();
        let masker = http.mask.body();
        let mut recorder = Self {
            http,
            endpoint,
            started: Instant::now(),
            request: None,
            masker,
            outbox: VecDeque::new(),
            updates,
        };
        tokio::spawn(async move {
            let outcome = tokio::select! {
                biased;
                outcome = tokio::time::timeout(timeout, recorder.run(&outgoing)) => outcome.unwrap_or(Err(Ending::TimedOut.into())),
                how = stopped => Err(how.unwrap_or(Ending::Interrupted).into()),
            };
            recorder.finish(outcome.err().unwrap_or(Ending::Closed.into())).await;
        });
        Recording { updates: receiver, stop: Some(stop) }
    }

    async fn run(&mut self, outgoing: &Outgoing) -> Result<(), Broken> {
        let opening::Opened { head, mut first_chunk, mut response } = self.open(outgoing).await?;
        // Compression is undone before recording: credentials could not be masked otherwise.
        let is_gzip = head.header("content-encoding").is_some_and(|name| name.eq_ignore_ascii_case("gzip"));
        let mut gzip = is_gzip.then(|| MultiGzDecoder::new(Vec::new()));
        self.commit_request();
        self.outbox.push_back(Update::Record(Record::Response(head)));
        loop {
            self.flush().await;
            let chunk = match first_chunk.take() {
                Some(chunk) => chunk,
                None => match response.chunk().await.map_err(|error| self.http.broken(error))? {
                    Some(bytes) => Chunk::new(Some(elapsed(self.started)), bytes),
                    None => return Ok(()),
                },
            };
            match &mut gzip {
                None => self.record(chunk.at, chunk.bytes),
                Some(gzip) => {
                    for slice in chunk.bytes.chunks(GZIP_SLICE) {
                        gzip.write_all(slice).and_then(|()| gzip.flush()).map_err(|error| Broken {
                            how: Ending::Cut,
                            detail: Some(format!("the body is not valid gzip: {error}")),
                        })?;
                        self.record(chunk.at, std::mem::take(gzip.get_mut()).into());
                        self.flush().await;
                    }
                }
            }
        }
    }

    fn record(&mut self, at: Option<Duration>, bytes: Bytes) {
        if !bytes.is_empty() {
            self.masker.feed(Chunk::new(at, bytes), |chunk| {
                self.outbox.push_back(Update::Record(Record::Chunk(chunk)))
            });
        }
    }

    fn commit_request(&mut self) {
        self.outbox.extend(self.request.take().map(|request| Update::Record(Record::Request(request))));
    }

    async fn finish(mut self, Broken { how, detail }: Broken) {
        let end = End { at: Some(elapsed(self.started)), how, detail };
        self.commit_request();
        self.masker.finish(|chunk| self.outbox.push_back(Update::Record(Record::Chunk(chunk))));
        self.outbox.push_back(Update::Record(Record::End(end)));
        self.flush().await;
    }

    async fn flush(&mut self) {
        while !self.outbox.is_empty() {
            let Ok(permit) = self.updates.reserve().await else { return self.outbox.clear() };
            if let Some(update) = self.outbox.pop_front() {
                permit.send(update);
            }
        }
    }
}
