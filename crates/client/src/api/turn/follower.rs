//! Sends the requests of one turn and reads their responses. The sibling modules add reconnecting,
//! approvals, canceling and events.

use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::Ending;
use a2alab_check::report::Run;
use a2alab_check::{EarlierArtifact, Options, Reader};
use a2alab_wire::a2a::request::{A2aRequest, Waiting};
use a2alab_wire::a2a::types::FileContent;
use a2alab_wire::a2a::{A2aVariant, JsonEncoding, types};
use futures_util::FutureExt;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

use super::clock::TurnClock;
use super::options::{Receipt, RecordCallback, TurnOptions};
use crate::api::agent::Agent;
use crate::api::call::{is_invalid_message, is_unknown_task};
use crate::api::error::{Error, ErrorKind};
use crate::api::event::Event;
use crate::api::message::{Message, require_parts};
use crate::api::task::State;
use crate::api::verdict::Finding;
use crate::exchange::Exchange;
use crate::recorder::ExchangeUpdate;

/// How long a turn waits for an agent that is unreachable, or that has answered and closed the
/// stream but leaves its task open.
pub(super) const GIVE_UP_AFTER: Duration = Duration::from_secs(10);

/// What a turn starts from: a message to send, or the id of a task to follow.
pub(super) enum TurnRequest {
    Message(Box<Message>, Waiting),
    Task(String),
}

/// Follows a turn to its end, over as many connections as that takes.
pub(super) struct TurnFollower {
    pub agent: Agent,
    pub exchange: Exchange,
    /// The artifacts that the task had before this turn.
    pub earlier_artifacts: Vec<EarlierArtifact>,
    /// Whether the last event was a tool call that waits for approval.
    pub is_awaiting_approval: bool,
    /// The state that a cancel left the task in. It overrides the last state that was read.
    pub state_after_cancel: Option<State>,
    pub events: mpsc::Sender<Event>,
    awaits_decisions: bool,
    on_record: Option<RecordCallback>,
    on_receipt: Option<oneshot::Sender<Receipt>>,
    pub is_attended: bool,
    pub clock: TurnClock,
    /// How many events had come when the clock was stopped for a decision within the stream.
    pub stopped_at_event: Option<u32>,
    /// The answer as far as the events have reported it.
    pub emitted_answer: String,
    /// No text event is emitted before this time. Each one rebuilds the whole answer, so long
    /// answers are throttled.
    pub throttled_until: Option<Instant>,
    pub findings: Vec<Finding>,
}

impl TurnFollower {
    pub fn new(agent: Agent, options: TurnOptions, events: mpsc::Sender<Event>) -> Self {
        let rules = Options {
            keep_turn_events: true,
            ..agent.reader_options()
        };
        Self {
            exchange: Exchange::new(&agent.client, Arc::new(rules)),
            clock: TurnClock::start(agent.client.timeout()),
            agent,
            earlier_artifacts: Vec::new(),
            is_awaiting_approval: false,
            state_after_cancel: None,
            events,
            awaits_decisions: options.awaits_decisions,
            on_record: options.on_record,
            on_receipt: options.on_receipt,
            is_attended: options.is_attended,
            stopped_at_event: None,
            emitted_answer: String::new(),
            throttled_until: None,
            findings: Vec::new(),
        }
    }

    pub async fn run(&mut self, start: TurnRequest) -> Result<(), Error> {
        match start {
            TurnRequest::Message(message, waiting) => self.send(*message, waiting).await?,
            TurnRequest::Task(id) => {
                self.agent.require_tasks()?;
                self.follow(&id, false).await?;
            }
        }
        if self.awaits_decisions {
            self.await_decisions().await?;
        }
        Ok(())
    }

    async fn send(&mut self, message: Message, waiting: Waiting) -> Result<(), Error> {
        let Message {
            prompt,
            earlier_artifacts,
        } = message;
        require_parts(&prompt.parts, self.agent.wire_protocol())?;
        self.warn_of_misread_files(&prompt.parts).await;
        let continued_task = prompt.ids.task.clone();
        self.earlier_artifacts = earlier_artifacts;

        let request = A2aRequest::Send(prompt.into_outgoing(waiting));
        let run = self.request(request).await;
        self.findings = Finding::all_in(&run);
        self.report_task();
        if is_invalid_message(&run, self.reader().error())
            && let Some(on_receipt) = self.on_receipt.take()
        {
            _ = on_receipt.send(Receipt::Invalid);
        }
        if let Some(id) = continued_task
            && is_unknown_task(&run, self.reader().error())
        {
            return Err(Error::unknown_task(&id));
        }
        if self.reader().is_answered() && !run.details.past_limit {
            return Ok(());
        }
        if let Some(error) = Error::from_run(&run) {
            return Err(error);
        }
        self.resume(run.details.was_cut).await
    }

    /// Sends the receipt, if one is still wanted and the agent has named its task.
    fn report_task(&mut self) {
        if self.on_receipt.is_some()
            && self.reader().ids().task.is_some()
            && let Some(on_receipt) = self.on_receipt.take()
        {
            _ = on_receipt.send(Receipt::Task(self.reader().ids()));
        }
    }

    /// Emits a notice if a file's bytes are about to go out in a form that an SDK misreads.
    async fn warn_of_misread_files(&self, parts: &[types::Part]) {
        let has_bytes = |part: &types::Part| match part {
            types::Part::File(file) => matches!(file.content, FileContent::Bytes(_)),
            _ => false,
        };
        let encoding = self.agent.wire_protocol().a2a().map(A2aVariant::encoding);
        if encoding == Some(JsonEncoding::Proto03) && parts.iter().any(has_bytes) {
            let notice = "the Python SDK misreads files on HTTP+JSON before 1.0; \
                --transport jsonrpc avoids that";
            self.notify(notice).await;
        }
    }

    /// Makes a request about the task `id` as part of the turn, and turns a refusal into an error.
    pub async fn request_on_task(&mut self, request: A2aRequest, id: &str) -> Result<(), Error> {
        let run = self.request(request).await;
        if is_unknown_task(&run, self.reader().error()) {
            return Err(Error::unknown_task(id));
        }
        match Error::from_run(&run) {
            Some(error) if error.kind() == ErrorKind::TimedOut => Err(Error::new(
                ErrorKind::TimedOut,
                format_args!("timed out with the task {id} still going"),
                "raise --timeout, or go on with `a2alab task subscribe`",
            )),
            Some(error) => Err(error),
            None => Ok(()),
        }
    }

    /// Gets the stored task, which brings the turn's answer and state up to date.
    pub async fn refresh_task(&mut self, id: &str) -> Result<(), Error> {
        self.request_on_task(A2aRequest::Get(id.to_owned()), id)
            .await
    }

    pub fn reader(&self) -> &Reader {
        self.exchange.reader()
    }

    /// Sends one request of the turn, and emits its events until its response is over.
    async fn request(&mut self, request: A2aRequest) -> Run {
        let is_subscription = matches!(request, A2aRequest::Subscribe(_));
        let time_left = self.clock.time_left();
        self.exchange.send(&self.agent.client, request, time_left);
        while self.read_next().await {
            // A subscription may stay open while its task waits for input or approval. We close
            // it, since the answer may be ours to give.
            if is_subscription && self.reader().is_answered() && self.waits_for_the_user() {
                self.exchange.stop(Ending::LeftOpen);
            }
        }
        self.exchange.finish().await
    }

    fn waits_for_the_user(&self) -> bool {
        self.reader().task_state() == Some(State::InputRequired.to_wire())
            || !self.waiting_calls().is_empty()
    }

    /// Reads one record or notice, and returns false if the response is over. Events are emitted
    /// only when reading would have to wait, so a fast stream comes as fewer, longer events.
    pub async fn read_next(&mut self) -> bool {
        let mut update = self.exchange.next().now_or_never().flatten();
        if update.is_none()
            && let Some(deadline) = self.throttled_until
            && Instant::now() < deadline
        {
            let in_time = timeout_at(deadline, self.exchange.next()).await;
            update = in_time.ok().flatten();
        }
        if update.is_none() {
            self.emit_events().await;
            update = self.exchange.next().await;
        }
        match update {
            Some(ExchangeUpdate::Notice(notice)) => self.notify(notice).await,
            Some(ExchangeUpdate::Record(record)) => {
                if let Some(on_record) = &mut self.on_record {
                    on_record(&record);
                }
                self.report_task();
                self.resume_clock_in_stream();
            }
            None => return false,
        }
        true
    }
}
