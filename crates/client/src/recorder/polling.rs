//! Follows a task by asking for it, for a protocol whose stream may miss the end or not work at all.

use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::{Chunk, End, Ending, Record};
use a2alab_check::Reader;
use a2alab_http::client::{Broken, elapsed};
use a2alab_wire::a2a::request::{A2aRequest, ListQuery, Outgoing, Waiting};
use a2alab_wire::frames::DEFAULT_MAX_EVENT_SIZE;
use a2alab_wire::protocols::Protocol;
use a2alab_wire::state::State;
use serde_json::Value;

use super::{Recorder, Request, Sink, Update};

/// How long a stream may be silent before the task is asked for.
pub(super) const SILENCE: Duration = Duration::from_millis(500);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
/// How many tasks are searched for the one that a refused stream left behind.
const SEARCHED: u32 = 10_000;

/// What the replies so far say of the task.
pub(super) struct Watched {
    protocol: Protocol,
    reader: Reader,
}

impl Watched {
    pub fn new(protocol: Protocol) -> Self {
        Self {
            protocol,
            reader: Reader::expecting(protocol, Arc::default()),
        }
    }

    pub fn feed(&mut self, record: &Record) {
        self.reader.feed(record, |_| {});
    }

    /// The id of the task, if it is known and not over.
    fn unfinished(&self) -> Option<String> {
        if self.is_over() {
            None
        } else {
            self.reader.task_id().map(str::to_owned)
        }
    }

    pub fn is_over(&self) -> bool {
        self.reader.task_state().is_some_and(State::is_terminal)
    }
}

impl<S: Sink> Recorder<S> {
    /// The server starts the task before it finds that it cannot stream. Sending again would run it twice.
    pub(super) async fn without_streaming(&self, request: Request) -> Request {
        let Request::A2a(A2aRequest::Send(outgoing)) = request else {
            return request;
        };
        let list = self
            .fetch(A2aRequest::List(ListQuery {
                page_size: Some(SEARCHED),
                ..ListQuery::default()
            }))
            .await;
        let list: Value = list
            .ok()
            .and_then(|body| serde_json::from_slice(&body).ok())
            .unwrap_or_default();
        let driver = self.endpoint.borrow().speech.driver();
        let started = driver.and_then(|driver| driver.task_started_by(&outgoing.message.id, &list));
        Request::A2a(match started {
            Some(id) => A2aRequest::Get(id.to_owned()),
            None => A2aRequest::Send(Outgoing {
                waiting: Waiting::Block,
                ..outgoing
            }),
        })
    }

    /// Once the response is over.
    pub(super) async fn poll_to_the_end(&mut self, watched: &mut Watched) -> Result<(), Broken> {
        self.release_held_chunks();
        watched.feed(&Record::End(End::new(None, Ending::Closed)));
        let mut pause = FIRST_PAUSE;
        while watched.unfinished().is_some() {
            self.flush().await;
            tokio::time::sleep(pause).await;
            pause = SILENCE.min(pause * 2);
            self.poll(watched, |_| true).await?;
        }
        Ok(())
    }

    /// Records the task if its state has changed to a `wanted` one.
    pub(super) async fn poll(
        &mut self,
        watched: &mut Watched,
        wanted: fn(State) -> bool,
    ) -> Result<(), Broken> {
        let Some(id) = watched.unfinished() else {
            return Ok(());
        };
        let body = self.fetch(A2aRequest::Get(id)).await?;
        let reply = Record::Poll(
            self.http
                .mask
                .whole(Chunk::new(Some(elapsed(self.started)), body), false),
        );
        let mut polled = Watched::new(watched.protocol);
        polled.feed(&reply);
        let state = polled.reader.task_state();
        if state != watched.reader.task_state() && state.is_some_and(wanted) {
            watched.feed(&reply);
            self.release_held_chunks();
            self.outbox.push_back(Update::Record(reply));
        }
        Ok(())
    }

    async fn fetch(&self, ask: A2aRequest) -> Result<Vec<u8>, Broken> {
        let failed = |cause| Broken {
            how: Ending::Cut,
            detail: Some(format!("polling the task failed: {cause}")),
        };
        let outbound = Request::A2a(ask).outbound(&self.endpoint.borrow());
        match self
            .http
            .download(outbound.ok_or(Ending::Cut)?, DEFAULT_MAX_EVENT_SIZE)
            .await
        {
            Ok((status, body)) if status.is_success() => Ok(body),
            Ok((status, _)) => Err(failed(format!("HTTP {status}"))),
            Err(broken) => Err(failed(broken.detail.unwrap_or_default())),
        }
    }
}
