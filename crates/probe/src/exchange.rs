//! One request and its response, read as far as a probe needs.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::{End, Ending, ProbePurpose, ProbeTag, Record, Request, Response};
use a2alab_check::report::{Failure, Run};
use a2alab_check::{Options, Reader, TurnEnd};
use a2alab_client::{Connection, ExchangeUpdate};
use a2alab_wire::a2a::Binding;
use a2alab_wire::a2a::grpc::Codec;
use a2alab_wire::a2a::request::{A2aRequest, Operation};
use a2alab_wire::a2a::types::text_of;
use a2alab_wire::decoder::Event;
use a2alab_wire::event::{Content, Kind};
use a2alab_wire::frames::DEFAULT_MAX_EVENT_SIZE;
use a2alab_wire::state::State;
use serde_json::Value;

use crate::log::ExchangeLog;
use crate::tasks::StartedTasks;

const KEPT_BODY_SIZE: usize = 4 * a2alab_wire::MIB;

/// A client exchange that also keeps what the probes look at: the request, the response's head and
/// body, and a summary of its events.
pub(crate) struct ProbeExchange {
    pub request: Request,
    pub response: Option<Response>,
    pub events: SeenEvents,
    /// The start of the body.
    pub body: Vec<u8>,
    is_listing: bool,
    /// The rules' verdict, which is set once the exchange is over.
    pub run: Option<Run>,
    pub ending: Option<Ending>,
    /// The records so far, if they are to be saved.
    records: Vec<Record>,
    exchange: a2alab_client::Exchange,
    shared: SharedState,
}

/// What an exchange is given by the probe run that it belongs to, and where it reports back.
#[derive(Clone)]
pub(crate) struct SharedState {
    /// The id of the probe that sends the request.
    pub probe: &'static str,
    pub options: Arc<Options>,
    pub keeps_records: bool,
    pub started_tasks: StartedTasks,
    pub log: ExchangeLog,
}

/// A probe may lose interest before the end. What had arrived is still judged and saved.
impl Drop for ProbeExchange {
    fn drop(&mut self) {
        let has_begun = !self.request.url.is_empty();
        if has_begun && self.run.is_none() {
            let end = Record::End(End::new(None, Ending::Interrupted));
            self.exchange.analysis.feed(&end);
            self.keep(end);
        }
    }
}

/// What the probes look at in a response's events.
#[derive(Default)]
pub(crate) struct SeenEvents {
    pub first_kind: Option<Kind>,
    /// A hash of the state or text of each status and artifact update.
    pub updates: Vec<u64>,
    /// The time from the first event to the latest.
    pub span: Duration,
    first_at: Option<Duration>,
}

impl SeenEvents {
    fn add(&mut self, event: &Event<'_>) {
        self.first_kind.get_or_insert(event.kind);
        if let Some(at) = event.at {
            self.span = at.saturating_sub(*self.first_at.get_or_insert(at));
        }
        let update = match event.kind {
            Kind::Status => event.state().map(|state| state.to_string()),
            Kind::Artifact => event.contents().next().map(Content::text),
            _ => None,
        };
        if let Some(update) = update {
            let hasher = BuildHasherDefault::<DefaultHasher>::default();
            self.updates.push(hasher.hash_one(update));
        }
    }
}

impl ProbeExchange {
    pub fn start(
        agent: &Connection,
        request: a2alab_client::Request,
        timeout: Duration,
        purpose: ProbePurpose,
        shared: SharedState,
    ) -> Self {
        let is_listing = matches!(request, a2alab_client::Request::A2a(A2aRequest::List(_)));
        let mut exchange = a2alab_client::Exchange::new(agent, shared.options.clone());
        exchange.probe = Some(ProbeTag {
            id: shared.probe.to_owned(),
            purpose,
        });
        exchange.send(agent, request, timeout);
        Self {
            request: Request::default(),
            response: None,
            events: SeenEvents::default(),
            body: Vec::new(),
            is_listing,
            run: None,
            ending: None,
            records: Vec::new(),
            exchange,
            shared,
        }
    }

    pub fn reader(&self) -> &Reader {
        self.exchange.reader()
    }

    /// Reads until `is_done` holds, or to the end. Nothing is lost if this future is dropped.
    pub async fn read_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        while self.run.is_none() && !is_done(self) {
            let next = self.exchange.next_visiting(|event| self.events.add(event));
            match next.await {
                Some(ExchangeUpdate::Record(record)) => self.keep(record),
                Some(ExchangeUpdate::Notice(_)) => {}
                None => return,
            }
        }
    }

    /// Reads to the end of the turn.
    pub async fn finish(&mut self) {
        self.read_until(|exchange| exchange.reader().turn_end().is_some())
            .await;
        // The stream may stay open while its task waits for the user, so we close it ourselves.
        let may_stay_open = matches!(self.reader().turn_end(), Some(TurnEnd::State(_)))
            && self.reader().hang_up().is_none();
        if may_stay_open {
            self.exchange.stop(Ending::LeftOpen);
        }
        self.read_until(|_| false).await;
    }

    /// Like [`Self::finish`], and returns the exchange.
    pub async fn finished(mut self) -> Self {
        self.finish().await;
        self
    }

    /// Reads until the first event of a reply, or to the end of a refusal.
    pub async fn read_first_reply(&mut self) {
        self.read_until(|exchange| exchange.reader().has_reply())
            .await;
    }

    /// Closes the connection, and reads what had already arrived.
    pub async fn hang_up(&mut self, ending: Ending) {
        self.exchange.stop(ending);
        self.read_until(|_| false).await;
    }

    fn keep(&mut self, record: Record) {
        if self.shared.keeps_records {
            self.records.push(record.clone());
        }
        match record {
            Record::Request(request) => self.request = request,
            Record::Response(response) => self.response = Some(response),
            Record::Chunk(_) if self.body.len() > self.max_body_size() => {}
            Record::Chunk(chunk) => self.body.extend_from_slice(&chunk.bytes),
            Record::End(end) => {
                let run = self.run.insert(self.exchange.analysis.verdict());
                let records = std::mem::take(&mut self.records);
                self.shared.log.add(self.shared.probe, run, records);
                self.ending = Some(end.how);
            }
            _ => {}
        }
        if let Some((id, state)) = self.task_id().zip(self.state()) {
            self.shared.started_tasks.record(id, state);
        }
    }

    /// Returns how much of the body is kept: all of a page of tasks, and the start of any other.
    fn max_body_size(&self) -> usize {
        if self.is_listing {
            DEFAULT_MAX_EVENT_SIZE
        } else {
            KEPT_BODY_SIZE
        }
    }

    pub fn task_id(&self) -> Option<&str> {
        self.reader().task_id()
    }

    /// Returns the task's id if the response had a task, and not just a Message that names one.
    pub fn task_id_with_state(&self) -> Option<&str> {
        self.state().and(self.task_id())
    }

    /// Returns whether the response shows a task that is over.
    pub fn is_terminal(&self) -> bool {
        self.state().is_some_and(State::is_terminal)
    }

    pub fn http_status(&self) -> Option<u16> {
        self.response.as_ref().map(|response| response.status)
    }

    /// Returns why the exchange broke off, if it did.
    pub fn failure(&self) -> Option<&Failure> {
        self.run.as_ref()?.error.as_ref()
    }

    /// Returns how long the exchange took, or zero if that is not known.
    pub fn total_time(&self) -> Duration {
        let total = self.run.as_ref().and_then(|run| run.metrics.total);
        total.map_or(Duration::ZERO, |total| total.0)
    }

    pub fn state(&self) -> Option<State> {
        self.reader().task_state()
    }

    /// Returns the text of the task's artifacts, joined.
    pub fn artifact_text(&self) -> String {
        self.reader()
            .artifacts()
            .map(|(_, _, parts)| text_of(parts))
            .collect()
    }

    /// Returns whether the task is over for this turn: finished, or waiting for the user.
    pub fn ends_turn(&self) -> bool {
        self.state().is_some_and(State::ends_turn)
    }

    pub fn refuses_credentials(&self) -> bool {
        self.run
            .as_ref()
            .is_some_and(|run| run.details.refuses_credentials)
    }

    /// Returns whether the response brought a task or a message, and no error.
    pub fn was_served(&self) -> bool {
        self.reader().has_reply() && self.reader().error().is_none()
    }

    /// Returns whether the agent carried out the request, whatever kind of result that has.
    pub fn succeeded(&self) -> bool {
        self.response.as_ref().is_some_and(Response::is_success)
            && self.reader().error().is_none()
            && self.failure().is_none()
    }

    /// Returns the result of `operation` as JSON, whatever the binding. It is null if there is none.
    pub fn result(&self, operation: Operation, binding: Binding) -> Value {
        let mut json = match binding {
            Binding::Grpc => Codec::of_reply(operation)
                .read(&self.body)
                .unwrap_or_default(),
            _ => a2alab_wire::json::parse_within_limit(&self.body).unwrap_or_default(),
        };
        match binding {
            Binding::JsonRpc => json.get_mut("result").map(Value::take).unwrap_or_default(),
            _ => json,
        }
    }

    /// Describes the response, in words that can follow "got".
    pub fn describe(&self) -> String {
        let bad_status = self
            .response
            .as_ref()
            .filter(|response| !response.is_success())
            .map(|response| format!("HTTP {}", response.status));
        if let Some(error) = self.reader().error() {
            let code = bad_status
                .unwrap_or_else(|| format!("error {}", error.json["code"]).replace('"', ""));
            let message: String = error.message.chars().take(100).collect();
            format!("{code} (\"{message}\")")
        } else if let Some(status) = bad_status {
            status
        } else if let Some(failure) = self.failure() {
            format!("no whole reply ({})", failure.message)
        } else if self.reader().is_past_limit() {
            "a reply that is past a limit on size".to_owned()
        } else if self.body.is_empty() {
            "an empty reply".to_owned()
        } else if !self.reader().has_reply() {
            let is_json = serde_json::from_slice::<serde::de::IgnoredAny>(&self.body).is_ok();
            let is_grpc = self.response.as_ref().is_some_and(Response::is_grpc);
            let what = if is_json || is_grpc {
                "a result that is no task or message"
            } else {
                "a reply that is no A2A"
            };
            what.to_owned()
        } else if let Some(state) = self.state() {
            format!("a task that is {state}")
        } else {
            "a Message".to_owned()
        }
    }
}
