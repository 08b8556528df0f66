//! Runs one exchange, and hands out its records as they happen.

mod opening;
mod polling;
mod request;

use std::collections::VecDeque;
use std::io::Write;
use std::time::{Duration, Instant};

use a2alab_wire::MIB;
use a2alab_wire::capture::{self, Chunk, End, Ending, Record};
use a2alab_wire::dialect::Speech;
use a2alab_wire::frames::DEFAULT_MAX_EVENT_SIZE;
use a2alab_wire::request::Ask;
use a2alab_wire::state::State;
use bytes::Bytes;
use flate2::write::MultiGzDecoder;
use http_body_util::BodyExt;
use polling::Watched;
pub use request::Request;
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

    /// The whole of a reply that is no stream. Notices are dropped.
    pub async fn collect(mut self) -> Vec<Record> {
        let (mut records, mut size) = (Vec::new(), 0);
        while let Some(update) = self.next().await {
            let Update::Record(mut record) = update else { continue };
            match &mut record {
                Record::Chunk(chunk) => size += chunk.bytes.len(),
                Record::End(end) if size > DEFAULT_MAX_EVENT_SIZE => {
                    let detail = Some(format!("a reply may be {} MiB", DEFAULT_MAX_EVENT_SIZE / MIB));
                    (end.how, end.detail) = (Ending::TooLarge, detail);
                }
                _ => {}
            }
            if size > DEFAULT_MAX_EVENT_SIZE {
                self.stop(Ending::TooLarge);
            }
            records.push(record);
        }
        records
    }

    /// The next update, if it has already come.
    pub fn try_next(&mut self) -> Option<Update> {
        self.updates.try_recv().ok()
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
    request: Option<capture::Request>,
    masker: BodyMasker,
    watched: Option<Watched>,
    /// Kept here until sent, so that stopping in mid-send loses nothing.
    outbox: VecDeque<Update>,
    updates: mpsc::Sender<Update>,
}

impl Recorder {
    pub fn start(
        http: Http,
        endpoint: watch::Sender<Endpoint>,
        request: Request,
        timeout: Duration,
    ) -> Recording {
        let (updates, receiver) = mpsc::channel(QUEUE_LENGTH);
        let (stop, stopped) = oneshot::channel();
        let masker = http.mask.body(false);
        let mut recorder = Self {
            http,
            endpoint,
            started: Instant::now(),
            request: None,
            masker,
            watched: None,
            outbox: VecDeque::new(),
            updates,
        };
        tokio::spawn(async move {
            let outcome = tokio::select! {
                biased;
                outcome = tokio::time::timeout(timeout, recorder.run(request)) => outcome.unwrap_or(Err(Ending::TimedOut.into())),
                how = stopped => Err(how.unwrap_or(Ending::Interrupted).into()),
            };
            recorder.finish(outcome.err().unwrap_or(Ending::Closed.into())).await;
        });
        Recording { updates: receiver, stop: Some(stop) }
    }

    async fn run(&mut self, request: Request) -> Result<(), Broken> {
        let is_send = matches!(request, Request::Ask(Ask::Send(_)));
        let opening::Opened { head, mut first_chunk, response } = self.open(request).await?;
        let mut response = reqwest::Body::from(response);
        // Made only now, since opening may have brought a new token.
        self.masker = self.http.mask.body(head.is_grpc());
        let needs_polling = is_send && head.is_success() && self.endpoint.borrow().speech == Speech::SHAKER;
        self.watched = needs_polling.then(Watched::new);
        // Compression is undone before recording: credentials could not be masked otherwise.
        let is_gzip = head.header("content-encoding").is_some_and(|name| name.eq_ignore_ascii_case("gzip"));
        let mut gzip = is_gzip.then(|| MultiGzDecoder::new(Vec::new()));
        self.commit_request();
        self.outbox.push_back(Update::Record(Record::Response(head)));
        while let Some(chunk) = match first_chunk.take() {
            Some(chunk) => Some(chunk),
            None => self.next_chunk(&mut response).await?,
        } {
            let Some(gzip) = &mut gzip else {
                self.record(chunk.at, chunk.bytes);
                continue;
            };
            for slice in chunk.bytes.chunks(GZIP_SLICE) {
                gzip.write_all(slice).and_then(|()| gzip.flush()).map_err(|error| Broken {
                    how: Ending::Cut,
                    detail: Some(format!("the body is not valid gzip: {error}")),
                })?;
                self.record(chunk.at, std::mem::take(gzip.get_mut()).into());
                self.flush().await;
            }
        }
        match self.watched.take() {
            Some(mut watched) => self.poll_to_the_end(&mut watched).await,
            None => Ok(()),
        }
    }

    /// `None` at the end of the body, or once a poll has found the task over.
    async fn next_chunk(&mut self, body: &mut reqwest::Body) -> Result<Option<Chunk>, Broken> {
        self.flush().await;
        let frame = loop {
            let Some(mut watched) = self.watched.take_if(|watched| !watched.is_over()) else {
                break body.frame().await;
            };
            let Ok(frame) = tokio::time::timeout(polling::SILENCE, body.frame()).await else {
                // The stream may still tell, so a poll that fails ends nothing.
                _ = self.poll(&mut watched, State::is_terminal).await;
                if self.watched.insert(watched).is_over() {
                    return Ok(None);
                }
                continue;
            };
            self.watched = Some(watched);
            break frame;
        };
        let frame = frame.transpose().map_err(|error| self.http.broken(error))?;
        let at = Some(elapsed(self.started));
        match frame.map(|frame| frame.into_data().map_err(|frame| frame.into_trailers())) {
            Some(Ok(bytes)) => return Ok(Some(Chunk::new(at, bytes))),
            Some(Err(Ok(trailers))) => {
                self.release_held_chunks();
                let headers = self.http.mask.headers(&trailers);
                self.outbox.push_back(Update::Record(Record::Trailers { at, headers }));
            }
            _ => {}
        }
        Ok(None)
    }

    fn release_held_chunks(&mut self) {
        self.masker.finish(|chunk| self.outbox.push_back(Update::Record(Record::Chunk(chunk))));
    }

    fn record(&mut self, at: Option<Duration>, bytes: Bytes) {
        self.watched.iter_mut().for_each(|watched| watched.feed(&bytes));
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
        self.release_held_chunks();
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
