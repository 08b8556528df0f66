//! One exchange, judged as its bytes arrive. Live streams and saved ones take this same path.

mod mirrors;
mod redact;
mod verdict;

use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::{Chunk, End, Record, Request, Response, header};
use a2alab_wire::a2a::card::Card;
use a2alab_wire::a2a::read::{Decoder, DetectedVersion};
use a2alab_wire::event::{Event, Kind};
use a2alab_wire::frames::Carrier;
use a2alab_wire::state::State;
use mirrors::Mirrors;

use crate::content::ClassifiedEvent;
use crate::conventions::ActiveConventions;
use crate::exchange::{BODY_SAMPLE_SIZE, Exchange};
use crate::findings::Findings;
use crate::options::Options;
use crate::report::{Finding, Run};
use crate::rules::{AllChecks, Check, EventContext, RequestContext, Rule, TextContext};
use crate::timeline::TimelineRow;
use crate::transcript::{Budget, Transcript};

#[derive(Debug)]
pub struct Analysis {
    decoder: Decoder,
    judge: Judge,
}

/// Everything downstream of the decoder.
#[derive(Debug)]
struct Judge {
    options: Arc<Options>,
    conventions: ActiveConventions,
    exchange: Exchange,
    transcript: Transcript,
    budget: Budget,
    checks: AllChecks,
    findings: Findings,
    entries: Vec<TimelineRow>,
    mirrors: Mirrors,
    settled_at: Option<Duration>,
    saw_traffic: bool,
    keeps_provenance: bool,
}

impl Analysis {
    pub(crate) fn new(options: Arc<Options>, card: Option<Arc<Card>>) -> Self {
        let decoder = Decoder::new(options.limits.event_size, None, None);
        let judge = Judge {
            conventions: options.conventions.clone(),
            mirrors: Mirrors::new(&options),
            options,
            exchange: Exchange {
                card,
                ..Exchange::default()
            },
            transcript: Transcript::default(),
            budget: Budget::default(),
            checks: AllChecks::default(),
            findings: Findings::default(),
            entries: Vec::new(),
            settled_at: None,
            saw_traffic: false,
            keeps_provenance: false,
        };
        Self { decoder, judge }
    }

    pub(crate) fn with_request(mut self, request: Request) -> Self {
        self.judge.exchange = Exchange::of(request, self.judge.exchange.card.take());
        self.decoder = self
            .judge
            .exchange
            .decoder(self.judge.options.limits.event_size);
        let Judge {
            exchange,
            checks,
            findings,
            ..
        } = &mut self.judge;
        if let Some(request) = exchange.relayed_request() {
            checks.request(
                &RequestContext {
                    request,
                    call: exchange.call.as_ref(),
                },
                findings,
            );
        }
        self
    }

    /// Any record but a chunk, and those that open and close the exchange.
    pub(crate) fn other(&mut self, record: Record) {
        let exchange = &mut self.judge.exchange;
        match &record {
            Record::Response(response) => exchange.response = Some(response.clone()),
            Record::Poll(reply) if !reply.masked.is_empty() => {
                exchange
                    .credential_echoed_in
                    .get_or_insert(self.judge.transcript.events + 1);
            }
            _ => {}
        }
        if let Record::Response(Response { headers, .. }) | Record::Trailers { headers, .. } =
            &record
        {
            exchange.grpc_status = header(headers, "grpc-status")
                .and_then(|number| number.parse().ok())
                .or(exchange.grpc_status);
        }
        self.decoder
            .record(&record, &mut |event, form| self.judge.event(event, form));
    }

    pub(crate) fn chunk(&mut self, chunk: &Chunk) {
        let sample = &mut self.judge.exchange.body_sample;
        sample.extend(chunk.bytes.iter().take(BODY_SAMPLE_SIZE - sample.len()));
        self.judge.mirrors.keep(&chunk.bytes);
        let mut bytes = &chunk.bytes[..];
        if let Some(mask) = chunk.masked.first() {
            let before;
            (before, bytes) = bytes.split_at(mask.start.min(bytes.len()));
            self.decode(before, chunk.at);
            self.judge
                .exchange
                .credential_echoed_in
                .get_or_insert(self.judge.transcript.events + 1);
        }
        self.decode(bytes, chunk.at);
    }

    fn decode(&mut self, bytes: &[u8], at: Option<Duration>) {
        self.decoder
            .feed(bytes, at, &mut |event, form| self.judge.event(event, form));
        if self.judge.exchange.overflow.is_some() {
            self.decoder.give_up();
        }
    }

    pub(crate) fn finish(mut self, end: End) -> Run {
        self.judge.exchange.end = Some(end);
        self.decoder
            .finish(&mut |event, form| self.judge.event(event, form));
        self.judge.verdict(&self.decoder)
    }

    pub(crate) fn keep_provenance(&mut self) {
        self.judge.keeps_provenance = true;
    }

    /// When the stream reached a state at which the agent should close it.
    pub fn settled_at(&self) -> Option<Duration> {
        self.judge.settled_at
    }

    pub fn events(&self) -> u32 {
        self.judge.transcript.events
    }

    pub fn first_content(&self) -> Option<Duration> {
        self.judge.transcript.timing.first_content?.at()
    }

    pub fn task_id(&self) -> Option<&str> {
        self.judge.transcript.task_id.as_deref()
    }

    /// An open stream of another conversation has the same task id, which no record of this one shows.
    pub fn shares_its_task(&mut self) {
        self.judge.exchange.shares_its_task = true;
    }

    /// The client has all that it waited for: a settled task, or a message with no task.
    pub fn is_answered(&self) -> bool {
        let transcript = &self.judge.transcript;
        self.judge.settled_at.is_some() || (transcript.a2a_events > 0 && !transcript.has_task)
    }

    /// What is known to be wrong before the exchange is over. The verdict may add to it.
    pub fn findings_so_far(&self) -> Vec<Finding> {
        let Judge {
            findings,
            exchange,
            conventions,
            options,
            ..
        } = &self.judge;
        let mut early = findings.so_far();
        if !exchange.expects_events()
            || exchange
                .response
                .as_ref()
                .is_some_and(|it| !it.is_success())
        {
            early.retain(Rule::applies_without_events);
        }
        let mut settled = early.settle(conventions, options, self.decoder.form().dialect());
        redact::redact_findings(&mut settled, &findings.secrets);
        settled
    }

    /// Nothing more is read after this.
    pub fn is_past_limit(&self) -> bool {
        self.decoder.is_past_limit()
    }

    /// The entries so far. A caller that shows them live may drain them, to keep memory flat.
    pub fn entries(&mut self) -> &mut Vec<TimelineRow> {
        &mut self.judge.entries
    }
}

impl Judge {
    fn event(&mut self, event: &Event<'_>, form: &DetectedVersion) {
        if self.exchange.overflow.is_some()
            || (event.error.is_none() && !self.exchange.expects_events())
        {
            return;
        }
        self.saw_traffic = self.saw_traffic || is_traffic(event);
        self.conventions.detect(event);
        let sorted = ClassifiedEvent::new(event, &self.conventions);
        let Self {
            checks,
            findings,
            conventions,
            exchange,
            transcript,
            options,
            ..
        } = self;
        checks.event(
            &EventContext {
                event,
                form,
                content: &sorted,
                before: transcript,
                exchange,
                limits: &options.limits,
            },
            findings,
        );
        transcript.apply(event, &sorted, conventions, |replacement| {
            checks.replaced(replacement, findings);
            if !replacement.keeps_old_text() {
                checks.text(
                    &TextContext {
                        passage: &replacement.old.text,
                        conventions,
                        tool_events: &[],
                    },
                    findings,
                );
            }
        });
        exchange.overflow =
            self.budget
                .spend(event.text.len(), transcript, options.limits.event_size);
        self.note_settling(event);
        if self.options.keep_entries
            && self
                .exchange
                .response
                .as_ref()
                .is_none_or(Response::is_success)
        {
            self.entries
                .push(TimelineRow::new(event, &sorted, &self.transcript));
        }
    }

    fn note_settling(&mut self, event: &Event<'_>) {
        let Some(state) = event.state() else { return };
        let resumes = self
            .exchange
            .call
            .as_ref()
            .is_some_and(|call| call.ids.task.is_some());
        let is_stale = resumes && event.is_opening_task();
        if self.transcript.is_about_its_task(event) {
            // A stream stays open while a tool call waits for its decision.
            let asks = state == State::InputRequired && !is_stale && event.approval.is_none();
            let is_settled = state.is_terminal() || asks;
            self.settled_at = self.settled_at.or(event.at).filter(|_| is_settled);
        }
    }
}

/// Whether this could have come from an agent, however broken, rather than from some other file.
fn is_traffic(event: &Event<'_>) -> bool {
    let has_protocol_word = || {
        ["jsonrpc", "taskId", "contextId", "messageId"]
            .iter()
            .any(|word| event.text.contains(word))
    };
    match event.kind {
        Kind::Foreign => event.carrier == Carrier::Sse || has_protocol_word(),
        Kind::Unreadable => {
            (event.carrier == Carrier::Sse && event.line == 1) || has_protocol_word()
        }
        _ => true,
    }
}
