//! Runs one exchange, and hands out its records as they happen.

mod opening;
mod polling;
mod recording;
mod request;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use a2alab_capture as capture;
use a2alab_capture::{Chunk, Ending, Record};
use a2alab_http::TransportError;
use a2alab_http::client::HttpClient;
use a2alab_http::tap::{Tap, elapsed, wall_clock_time};
use a2alab_wire::a2a::request::A2aRequest;
use a2alab_wire::state::State;
use bytes::Bytes;
use http_body_util::BodyExt;
use opening::OpenedResponse;
use polling::PolledTask;
pub use recording::LiveExchange;
pub use request::Request;
use tokio::sync::watch;

use crate::endpoint::Endpoint;

/// Something that an exchange reports as it runs.
#[derive(Debug)]
#[expect(
    clippy::large_enum_variant,
    reason = "nearly every update is a record, and a box would cost an allocation for each chunk"
)]
pub enum ExchangeUpdate {
    Record(Record),
    /// Something that the user should know about how the agent was reached.
    Notice(String),
}

/// Receives the updates of an exchange.
pub trait UpdateSink {
    /// Takes every update out of `outbox`.
    ///
    /// Nothing more is read until the future completes, and it may be dropped before that.
    fn drain(&mut self, outbox: &mut VecDeque<ExchangeUpdate>) -> impl Future<Output = ()>;
}

/// Sends one request, and passes the records of its exchange to an [`UpdateSink`].
pub(crate) struct ExchangeRecorder<S> {
    http: HttpClient,
    endpoint: watch::Sender<Endpoint>,
    /// When a load scheduled the request. If set, times count from here and not from its sending.
    due: Option<Instant>,
    /// The instant from which the times of the records count.
    started: Instant,
    /// The request being tried. It is recorded once no fallback can replace it.
    request: Option<capture::Request>,
    tap: Tap,
    /// The task, if the protocol needs it polled.
    polled_task: Option<Box<PolledTask>>,
    /// Updates stay here until they are sent, so that stopping in mid-send loses nothing.
    outbox: VecDeque<ExchangeUpdate>,
    sink: S,
}

impl<S: UpdateSink> ExchangeRecorder<S> {
    pub fn new(
        http: HttpClient,
        endpoint: watch::Sender<Endpoint>,
        due: Option<Instant>,
        sink: S,
    ) -> Self {
        Self {
            tap: Tap::new(http.mask.clone()).with_keys_of(&http),
            http,
            endpoint,
            due,
            started: due.unwrap_or_else(Instant::now),
            request: None,
            polled_task: None,
            // That is room for a request and the head of its response.
            outbox: VecDeque::with_capacity(2),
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
        let cause = outcome.err().unwrap_or(Ending::Closed.into());
        let end = cause.into_end(Some(self.elapsed()));
        self.commit_request();
        self.release_held_chunks();
        self.emit(Record::End(end));
        self.flush().await;
    }

    async fn run(&mut self, request: Box<Request>) -> Result<(), TransportError> {
        let is_send = matches!(*request, Request::A2a(A2aRequest::Send(_)));
        // Opening and polling are boxed, or every open stream would keep room for their state.
        let OpenedResponse {
            head,
            mut first_chunk,
            response,
        } = Box::pin(self.open(*request)).await?;
        let mut body = reqwest::Body::from(response);
        let protocol = self.endpoint.borrow().protocol;
        if is_send && head.is_success() && protocol.abilities().needs_polling {
            self.polled_task = Some(Box::new(PolledTask::new(protocol)));
        }
        self.commit_request();
        self.emit(Record::Response(head));
        loop {
            let next = match first_chunk.take() {
                Some(chunk) => Some(chunk),
                None => self.next_chunk(&mut body).await?,
            };
            let Some(Chunk { at, bytes, .. }) = next else {
                break;
            };
            self.record_chunk(at, bytes);
        }
        match self.polled_task.take() {
            Some(mut task) => Box::pin(self.poll_to_the_end(&mut task)).await,
            None => Ok(()),
        }
    }

    /// Waits for the next chunk. Returns `None` at the end of the body, or once a poll has found
    /// the task over.
    async fn next_chunk(
        &mut self,
        body: &mut reqwest::Body,
    ) -> Result<Option<Chunk>, TransportError> {
        self.flush().await;
        let frame = loop {
            let Some(mut task) = self.polled_task.take_if(|task| !task.is_over()) else {
                break body.frame().await;
            };
            if let Ok(frame) = tokio::time::timeout(polling::MAX_SILENCE, body.frame()).await {
                self.polled_task = Some(task);
                break frame;
            }
            // The stream may still bring the end, so a poll that fails is ignored.
            _ = Box::pin(self.poll(&mut task, State::is_terminal)).await;
            if self.polled_task.insert(task).is_over() {
                return Ok(None);
            }
        };
        let Some(frame) = frame else { return Ok(None) };
        let frame = frame.map_err(|error| self.http.classify(error))?;
        let at = self.elapsed();
        match frame.into_data() {
            Ok(bytes) => Ok(Some(Chunk::new(Some(at), bytes))),
            Err(frame) => {
                if let Some(trailers) = frame.trailers_ref() {
                    self.tap.trailers(at, trailers, |record| {
                        self.outbox.push_back(ExchangeUpdate::Record(record))
                    });
                }
                Ok(None)
            }
        }
    }

    fn record_chunk(&mut self, at: Option<Duration>, decoded: Bytes) {
        if let Some(task) = &mut self.polled_task {
            task.feed(&Record::Chunk(Chunk::new(at, decoded.clone())));
        }
        self.tap.chunk(at, decoded, |record| {
            self.outbox.push_back(ExchangeUpdate::Record(record))
        });
    }

    fn release_held_chunks(&mut self) {
        self.tap
            .flush(|record| self.outbox.push_back(ExchangeUpdate::Record(record)));
    }

    /// Emits the request that was tried last, with the start of its clock.
    fn commit_request(&mut self) {
        if let Some(mut request) = self.request.take() {
            request.started = Some(wall_clock_time(self.started).to_string());
            self.emit(Record::Request(request));
        }
    }

    fn elapsed(&self) -> Duration {
        elapsed(self.started)
    }

    fn emit(&mut self, record: Record) {
        self.outbox.push_back(ExchangeUpdate::Record(record));
    }

    async fn flush(&mut self) {
        self.sink.drain(&mut self.outbox).await;
    }
}
