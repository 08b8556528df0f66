//! Follows a task by asking for it, for a protocol whose stream may miss the end or not work at
//! all.

use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::{End, Ending, Record};
use a2alab_check::Reader;
use a2alab_http::TransportError;
use a2alab_wire::a2a::request::{A2aRequest, ListQuery, Outgoing, Waiting};
use a2alab_wire::frames::DEFAULT_MAX_EVENT_SIZE;
use a2alab_wire::json::parse_within_limit;
use a2alab_wire::protocols::Protocol;
use a2alab_wire::state::State;

use super::{ExchangeRecorder, Request, UpdateSink};

/// How long a stream may be silent before the task is asked for.
pub(super) const MAX_SILENCE: Duration = Duration::from_millis(500);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
/// How many tasks are searched for the one that a refused stream left behind.
const MAX_TASKS_SEARCHED: u32 = 10_000;

/// Tracks the id and state of a task from the responses so far.
pub(super) struct PolledTask {
    protocol: Protocol,
    reader: Reader,
}

impl PolledTask {
    pub fn new(protocol: Protocol) -> Self {
        Self {
            protocol,
            reader: Reader::expecting(protocol, Arc::default()),
        }
    }

    pub fn feed(&mut self, record: &Record) {
        self.reader.feed(record, |_| {});
    }

    /// Returns the id of the task, if it is known and not over.
    fn unfinished_id(&self) -> Option<String> {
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

impl<S: UpdateSink> ExchangeRecorder<S> {
    /// Returns the request to make in place of a stream that the server has refused.
    ///
    /// The server starts the task before it finds that it cannot stream, so sending the message
    /// again would run it twice.
    pub(super) async fn without_streaming(&self, request: Request) -> Request {
        let Request::A2a(A2aRequest::Send(outgoing)) = request else {
            return request;
        };
        let list = self
            .fetch(A2aRequest::List(ListQuery {
                page_size: Some(MAX_TASKS_SEARCHED),
                ..ListQuery::default()
            }))
            .await;
        let list = list
            .ok()
            .and_then(|body| parse_within_limit(&body))
            .unwrap_or_default();
        let driver = self.endpoint.borrow().protocol.driver();
        let started = driver.and_then(|driver| driver.task_started_by(&outgoing.message.id, &list));
        Request::A2a(match started {
            Some(id) => A2aRequest::Get(id.to_owned()),
            None => A2aRequest::Send(Outgoing {
                waiting: Waiting::Block,
                ..outgoing
            }),
        })
    }

    /// Polls until the task is over. It is called once the response has ended.
    pub(super) async fn poll_to_the_end(
        &mut self,
        task: &mut PolledTask,
    ) -> Result<(), TransportError> {
        self.release_held_chunks();
        task.feed(&Record::End(End::new(None, Ending::Closed)));
        let mut pause = FIRST_PAUSE;
        while task.unfinished_id().is_some() {
            self.flush().await;
            tokio::time::sleep(pause).await;
            pause = MAX_SILENCE.min(pause * 2);
            self.poll(task, |_| true).await?;
        }
        Ok(())
    }

    /// Records the task if its state has changed to a `wanted` one.
    pub(super) async fn poll(
        &mut self,
        task: &mut PolledTask,
        wanted: fn(State) -> bool,
    ) -> Result<(), TransportError> {
        let Some(id) = task.unfinished_id() else {
            return Ok(());
        };
        let body = self.fetch(A2aRequest::Get(id)).await?;
        let record = self.tap.poll(self.elapsed(), body);
        let mut polled = PolledTask::new(task.protocol);
        polled.feed(&record);
        let state = polled.reader.task_state();
        if state != task.reader.task_state() && state.is_some_and(wanted) {
            task.feed(&record);
            self.release_held_chunks();
            self.emit(record);
        }
        Ok(())
    }

    async fn fetch(&self, request: A2aRequest) -> Result<Vec<u8>, TransportError> {
        let failed = |cause: String| {
            TransportError::new(Ending::Cut, format!("polling the task failed: {cause}"))
        };
        let outgoing = Request::A2a(request).to_http(&self.endpoint.borrow());
        match self
            .http
            .download(outgoing.ok_or(Ending::Cut)?, DEFAULT_MAX_EVENT_SIZE)
            .await
        {
            Ok((status, body)) if status.is_success() => Ok(body),
            Ok((status, _)) => Err(failed(format!("HTTP {status}"))),
            Err(error) => Err(failed(error.to_string())),
        }
    }
}
