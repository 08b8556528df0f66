//! One request, read as far as a probe wants.

use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::{Ending, Record, Request, Response};
use a2alab_check::report::Run;
use a2alab_check::{Limits, Listener, Options, Session};
use a2alab_client::{Connection, Recording, Update};
use a2alab_wire::a2a::types::{Item, text_of};
use a2alab_wire::event::Kind;
use a2alab_wire::frames::DEFAULT_MAX_EVENT_SIZE;
use a2alab_wire::state::State;

use crate::bench::Started;

pub(crate) struct Exchange {
    pub request: Request,
    pub response: Option<Response>,
    pub listener: Listener,
    pub first_kind: Option<Kind>,
    /// The state or text of each status and artifact update.
    pub updates: Vec<String>,
    pub body: Vec<u8>,
    /// From the first event to the latest.
    pub span: Duration,
    /// Set once it is over.
    pub run: Option<Run>,
    first_event_at: Option<Duration>,
    recording: Recording,
    session: Session,
    started: Started,
}

impl Exchange {
    pub fn new(agent: &Connection, recording: Recording, started: Started) -> Self {
        let mut session = Session::new(Arc::new(Options::default()));
        agent
            .card
            .clone()
            .map(|card| session.feed(Record::Card(card.json)));
        Self {
            request: Request::default(),
            response: None,
            listener: Listener::default(),
            first_kind: None,
            updates: Vec::new(),
            body: Vec::new(),
            span: Duration::ZERO,
            run: None,
            first_event_at: None,
            recording,
            session,
            started,
        }
    }

    /// Reads until `is_enough`, or to the end. Nothing is lost if this future is dropped.
    pub async fn until(&mut self, is_enough: impl Fn(&Self) -> bool) {
        while self.run.is_none() && !is_enough(self) {
            match self.recording.next().await {
                Some(Update::Record(record)) => self.take(record),
                Some(Update::Notice(_)) => {}
                None => return,
            }
        }
    }

    /// Reads to the end, and hangs up on a stream that stays open after its task.
    pub async fn finish(&mut self) {
        self.until(|exchange| {
            exchange.listener.is_settled() || exchange.listener.error().is_some()
        })
        .await;
        if tokio::time::timeout(Limits::CLOSE_GRACE, self.until(|_| false))
            .await
            .is_err()
        {
            self.hang_up(Ending::LeftOpen).await;
        }
    }

    pub async fn hang_up(&mut self, how: Ending) {
        self.recording.stop(how);
        self.until(|_| false).await;
    }

    fn take(&mut self, record: Record) {
        self.listener.feed_and(&record, |event| {
            self.first_kind.get_or_insert(event.kind);
            if let Some(at) = event.at {
                self.span = at.saturating_sub(*self.first_event_at.get_or_insert(at));
            }
            self.updates.extend(match event.to_item() {
                Some(Item::Status(status)) => Some(status.state.to_string()),
                Some(Item::Artifact { artifact, .. }) => Some(text_of(&artifact.parts)),
                _ => None,
            });
        });
        match &record {
            Record::Request(request) => self.request = request.clone(),
            Record::Response(response) => self.response = Some(response.clone()),
            Record::Chunk(_) if self.body.len() > DEFAULT_MAX_EVENT_SIZE => {
                self.recording.stop(Ending::TooLarge)
            }
            Record::Chunk(chunk) => self.body.extend_from_slice(&chunk.bytes),
            _ => {}
        }
        if let Some((id, state)) = self.task_id().zip(self.state()) {
            self.started.note(id, state);
        }
        self.run = self.session.feed(record);
    }

    pub fn task_id(&self) -> Option<&str> {
        self.listener.ids().task.as_deref()
    }

    pub fn state(&self) -> Option<State> {
        self.listener.state()
    }

    /// What the task's artifacts say, end to end.
    pub fn artifact_text(&self) -> String {
        self.listener
            .task()
            .artifacts
            .iter()
            .map(|artifact| text_of(&artifact.parts))
            .collect()
    }

    pub fn has_finding(&self, rule: &str) -> bool {
        self.run
            .iter()
            .flat_map(|run| &run.findings)
            .any(|finding| finding.rule == rule)
    }

    pub fn refuses_credentials(&self) -> bool {
        self.run
            .as_ref()
            .is_some_and(|run| run.details.refuses_credentials)
    }

    /// It brought a task or a message, and no error.
    pub fn was_served(&self) -> bool {
        self.listener.has_heard_an_event() && self.listener.error().is_none()
    }

    /// What came back, to follow "got".
    pub fn described(&self) -> String {
        let status = self
            .response
            .as_ref()
            .filter(|it| !it.is_success())
            .map(|it| format!("HTTP {}", it.status));
        let failure = self.run.as_ref().and_then(|run| run.error.as_ref());
        match (self.listener.error(), status, failure) {
            (Some(error), status, _) => {
                let code = status
                    .unwrap_or_else(|| format!("error {}", error.json["code"]).replace('"', ""));
                format!(
                    "{code} (\"{}\")",
                    error.message.chars().take(100).collect::<String>()
                )
            }
            (_, Some(status), _) => status,
            (.., Some(failure)) => format!("no whole reply ({})", failure.message),
            _ if self.body.is_empty() => "an empty reply".to_owned(),
            _ if !self.listener.has_heard_an_event() => "a reply that is no A2A".to_owned(),
            _ => self.state().map_or("a Message".to_owned(), |state| {
                format!("a task that is {state}")
            }),
        }
    }
}
