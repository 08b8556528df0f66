//! Runs one exchange, and hands out its records as they happen.

mod opening;
mod polling;
mod recording;
mod request;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use a2alab_capture as capture;
use a2alab_capture::mask::BodyMasker;
use a2alab_capture::{Chunk, End, Ending, Record};
use a2alab_http::client::{Broken, Http, elapsed};
use a2alab_http::inflate::Inflater;
use a2alab_wire::a2a::request::A2aRequest;
use a2alab_wire::state::State;
use bytes::Bytes;
use http_body_util::BodyExt;
use polling::Watched;
pub use recording::Recording;
pub use request::Request;
use tokio::sync::watch;

use crate::endpoint::Endpoint;

#[derive(Debug)]
pub enum Update {
    Record(Record),
    /// Something that the user should know about how the agent was reached.
    Notice(String),
}

/// Where the updates of an exchange go.
pub trait Sink {
    /// Takes every update out of `outbox`. Nothing more is read until it returns, and it may be dropped early.
    fn drain(&mut self, outbox: &mut VecDeque<Update>) -> impl Future<Output = ()>;
}

pub(crate) struct Recorder<S> {
    http: Http,
    endpoint: watch::Sender<Endpoint>,
    /// Times run from here, and not from when the request goes out.
    due: Option<Instant>,
    started: Instant,
    /// The request being tried. It is recorded once no fallback can replace it.
    request: Option<capture::Request>,
    masker: BodyMasker,
    watched: Option<Box<Watched>>,
    /// Kept here until sent, so that stopping in mid-send loses nothing.
    outbox: VecDeque<Update>,
    sink: S,
}

impl<S: Sink> Recorder<S> {
    pub fn new(
        http: Http,
        endpoint: watch::Sender<Endpoint>,
        due: Option<Instant>,
        sink: S,
    ) -> Self {
        let (masker, started) = (http.mask.body(false), due.unwrap_or_else(Instant::now));
        Self {
            http,
            endpoint,
            due,
            started,
            request: None,
            masker,
            watched: None,
            outbox: VecDeque::new(),
            sink,
        }
    }

    /// Runs the exchange until it ends, or until `stop` says how it does.
    pub async fn record_until(
        &mut self,
        request: Box<Request>,
        stop: impl Future<Output = Ending>,
    ) {
        let outcome = tokio::select! {
            biased;
            outcome = self.run(request) => outcome,
            how = stop => Err(how.into()),
        };
        self.finish(outcome.err().unwrap_or(Ending::Closed.into()))
            .await;
    }

    async fn run(&mut self, request: Box<Request>) -> Result<(), Broken> {
        let is_send = matches!(*request, Request::A2a(A2aRequest::Send(_)));
        // Opening and polling are boxed, or every open stream would keep room for their state.
        let opening::Opened {
            head,
            mut first_chunk,
            response,
        } = Box::pin(self.open(*request)).await?;
        let mut response = reqwest::Body::from(response);
        // Made only now, since opening may have brought a new token.
        self.masker = self.http.mask.body(head.is_grpc());
        let protocol = self.endpoint.borrow().speech;
        if is_send && head.is_success() && protocol.abilities().needs_polling {
            self.watched = Some(Box::new(Watched::new(protocol)));
        }
        let mut gzip = Inflater::of(head.header("content-encoding"));
        self.commit_request();
        self.outbox
            .push_back(Update::Record(Record::Response(head)));
        while let Some(chunk) = match first_chunk.take() {
            Some(chunk) => Some(chunk),
            None => self.next_chunk(&mut response).await?,
        } {
            let Some(gzip) = &mut gzip else {
                self.record(chunk.at, chunk.bytes);
                continue;
            };
            for piece in gzip.feed(&chunk.bytes) {
                self.record(chunk.at, piece?);
                self.flush().await;
            }
        }
        match self.watched.take() {
            Some(mut watched) => Box::pin(self.poll_to_the_end(&mut watched)).await,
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
                _ = Box::pin(self.poll(&mut watched, State::is_terminal)).await;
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
                self.outbox
                    .push_back(Update::Record(Record::Trailers { at, headers }));
            }
            _ => {}
        }
        Ok(None)
    }

    fn release_held_chunks(&mut self) {
        self.masker
            .finish(|chunk| self.outbox.push_back(Update::Record(Record::Chunk(chunk))));
    }

    fn record(&mut self, at: Option<Duration>, bytes: Bytes) {
        if let Some(watched) = &mut self.watched {
            watched.feed(&Record::Chunk(Chunk::new(at, bytes.clone())));
        }
        if !bytes.is_empty() {
            self.masker.feed(Chunk::new(at, bytes), |chunk| {
                self.outbox.push_back(Update::Record(Record::Chunk(chunk)))
            });
        }
    }

    fn commit_request(&mut self) {
        self.outbox.extend(
            self.request
                .take()
                .map(|request| Update::Record(Record::Request(request))),
        );
    }

    async fn finish(&mut self, Broken { how, detail }: Broken) {
        let end = End {
            at: Some(elapsed(self.started)),
            how,
            detail,
        };
        self.commit_request();
        self.release_held_chunks();
        self.outbox.push_back(Update::Record(Record::End(end)));
        self.flush().await;
    }

    async fn flush(&mut self) {
        self.sink.drain(&mut self.outbox).await;
    }
}
