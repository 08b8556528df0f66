//! One request, read as far as a probe wants.

use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::{Ending, Record, Request, Response};
use a2alab_check::report::Run;
use a2alab_check::rules::Rule;
use a2alab_check::{Options, Reader, TurnEnd};
use a2alab_client::{Connection, Update};
use a2alab_wire::a2a::types::text_of;
use a2alab_wire::decoder::Event;
use a2alab_wire::event::{Content, Kind};
use a2alab_wire::frames::DEFAULT_MAX_EVENT_SIZE;
use a2alab_wire::state::State;

use crate::bench::Started;

pub(crate) struct Exchange {
    pub request: Request,
    pub response: Option<Response>,
    pub events: SeenEvents,
    pub body: Vec<u8>,
    /// Set once it is over.
    pub run: Option<Run>,
    exchange: a2alab_client::Exchange,
    started: Started,
}

/// What the probes look at in a response's events.
#[derive(Default)]
pub(crate) struct SeenEvents {
    pub first_kind: Option<Kind>,
    /// The state or text of each status and artifact update.
    pub updates: Vec<String>,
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
        self.updates.extend(match event.kind {
            Kind::Status => event.state().map(|state| state.to_string()),
            Kind::Artifact => event.contents().next().map(Content::text),
            _ => None,
        });
    }
}

impl Exchange {
    pub fn start(
        agent: &Connection,
        request: a2alab_client::Request,
        timeout: Duration,
        started: Started,
    ) -> Self {
        let options = Options {
            keep_task: true,
            ..Options::default()
        };
        let mut exchange = a2alab_client::Exchange::new(agent, Arc::new(options));
        exchange.send(agent, request, timeout);
        Self {
            request: Request::default(),
            response: None,
            events: SeenEvents::default(),
            body: Vec::new(),
            run: None,
            exchange,
            started,
        }
    }

    pub fn reader(&self) -> &Reader {
        self.exchange.reader()
    }

    /// Reads until `is_enough`, or to the end. Nothing is lost if this future is dropped.
    pub async fn until(&mut self, is_enough: impl Fn(&Self) -> bool) {
        while self.run.is_none() && !is_enough(self) {
            match self
                .exchange
                .next_visiting(|event| self.events.add(event))
                .await
            {
                Some(Update::Record(record)) => self.take(record),
                Some(Update::Notice(_)) => {}
                None => return,
            }
        }
    }

    /// Reads to the end of the turn.
    pub async fn finish(&mut self) {
        self.until(|exchange| exchange.reader().turn_end().is_some())
            .await;
        // The stream may stay open while its task waits for the user, and a probe has no use for that.
        let may_stay_open = matches!(self.reader().turn_end(), Some(TurnEnd::State(_)))
            && self.reader().hang_up().is_none();
        if may_stay_open {
            self.exchange.stop(Ending::LeftOpen);
        }
        self.until(|_| false).await;
    }

    pub async fn hang_up(&mut self, how: Ending) {
        self.exchange.stop(how);
        self.until(|_| false).await;
    }

    fn take(&mut self, record: Record) {
        match record {
            Record::Request(request) => self.request = request,
            Record::Response(response) => self.response = Some(response),
            Record::Chunk(_) if self.body.len() > DEFAULT_MAX_EVENT_SIZE => {
                self.exchange.stop(Ending::TooLarge)
            }
            Record::Chunk(chunk) => self.body.extend_from_slice(&chunk.bytes),
            Record::End(_) => self.run = Some(self.exchange.analysis.verdict()),
            _ => {}
        }
        if let Some((id, state)) = self.task_id().zip(self.state()) {
            self.started.note(id, state);
        }
    }

    pub fn task_id(&self) -> Option<&str> {
        self.reader().task_id()
    }

    pub fn state(&self) -> Option<State> {
        self.reader().task_state()
    }

    /// What the task's artifacts say, end to end.
    pub fn artifact_text(&self) -> String {
        self.reader()
            .artifacts()
            .map(|(_, _, parts)| text_of(parts))
            .collect()
    }

    pub fn has_finding(&self, rule: &Rule) -> bool {
        self.run
            .iter()
            .flat_map(|run| &run.findings)
            .any(|finding| finding.is(rule))
    }

    pub fn refuses_credentials(&self) -> bool {
        self.run
            .as_ref()
            .is_some_and(|run| run.details.refuses_credentials)
    }

    /// It brought a task or a message, and no error.
    pub fn was_served(&self) -> bool {
        self.reader().has_reply() && self.reader().error().is_none()
    }

    /// What came back, to follow "got".
    pub fn described(&self) -> String {
        let status = self
            .response
            .as_ref()
            .filter(|it| !it.is_success())
            .map(|it| format!("HTTP {}", it.status));
        let failure = self.run.as_ref().and_then(|run| run.error.as_ref());
        match (self.reader().error(), status, failure) {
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
            _ if !self.reader().has_reply() => "a reply that is no A2A".to_owned(),
            _ => self.state().map_or("a Message".to_owned(), |state| {
                format!("a task that is {state}")
            }),
        }
    }
}
