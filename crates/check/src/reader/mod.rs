//! The one reader. It assembles the answer from a turn's records, and says when the turn is over.

mod credentials;
mod queries;
mod updates;

use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::{Chunk, Headers, Record, Request, header};
use a2alab_wire::a2a::card::Card;
use a2alab_wire::decoder::{Decoder, Detected, Event};
use a2alab_wire::protocols::{Expectation, Protocol};
use credentials::EchoedCredentials;
pub use queries::HangUp;
pub use updates::{AgentError, TurnEvent};

use crate::content::ClassifiedEvent;
use crate::conventions::ActiveConventions;
use crate::exchange::{BODY_SAMPLE_SIZE, ExchangeInfo};
use crate::options::Options;
use crate::text::prompt::Prompt;
use crate::transcript::{Budget, Replacement, TaskContent, Transcript};

/// Reads the records of one turn. A turn may take several exchanges, such as a stream and the
/// subscription that resumes it: each further request carries on from what is known.
pub struct Reader {
    pub(crate) decoder: Decoder,
    pub(crate) state: ReaderState,
}

/// Everything that the decoder's events change.
pub(crate) struct ReaderState {
    pub options: Arc<Options>,
    pub conventions: ActiveConventions,
    pub exchange: ExchangeInfo,
    pub transcript: Transcript,
    pub echoed: EchoedCredentials,
    budget: Budget,
    /// The time of the latest record.
    now: Duration,
    /// Kept only if the options ask for the task.
    client: Option<Box<ClientState>>,
}

/// What a client needs of a turn, beyond its text.
#[derive(Default)]
struct ClientState {
    task: TaskContent,
    error: Option<AgentError>,
    events: Vec<TurnEvent>,
}

/// Sees each event while it is read. The rules run here.
pub(crate) trait Hooks {
    /// Called before the transcript takes the event in.
    fn before(&mut self, _: &Event<'_>, _: &ClassifiedEvent<'_>, _: &Detected, _: &ReaderState) {}

    /// Called when an artifact's text is about to be replaced.
    fn replacing(&mut self, _: &Replacement<'_>, _: &Prompt<'_>, _: &ActiveConventions) {}

    /// Called once the transcript has taken the event in.
    fn after(&mut self, event: &Event<'_>, classified: &ClassifiedEvent<'_>, state: &ReaderState);
}

impl<F: FnMut(&Event<'_>)> Hooks for F {
    fn after(&mut self, event: &Event<'_>, _: &ClassifiedEvent<'_>, _: &ReaderState) {
        self(event);
    }
}

impl Reader {
    pub fn new(options: Arc<Options>, card: Option<Arc<Card>>) -> Self {
        let mut transcript = Transcript::default();
        transcript.artifacts.keeps_parts = options.keep_task;
        transcript.artifacts.skips_attachments = options.skip_attachments;
        Self {
            decoder: Decoder::new(options.limits.event_size, None, None),
            state: ReaderState {
                conventions: options.conventions.clone(),
                exchange: ExchangeInfo {
                    card,
                    ..ExchangeInfo::default()
                },
                transcript,
                echoed: EchoedCredentials::default(),
                budget: Budget::default(),
                now: Duration::ZERO,
                client: options.keep_task.then(Box::default),
                options,
            },
        }
    }

    /// A reader for a response in `protocol`, where there is no request to tell it so.
    pub fn expecting(protocol: Protocol, options: Arc<Options>) -> Self {
        let mut reader = Self::new(options, None);
        reader.begin(&Request {
            protocol: Some(protocol.tag()),
            ..Request::default()
        });
        reader
    }

    /// Takes the next record with no rule running. `visit` sees each event that it completes.
    pub fn feed(&mut self, record: &Record, mut visit: impl FnMut(&Event<'_>)) {
        self.feed_with(record, &mut visit);
    }

    pub(crate) fn feed_with(&mut self, record: &Record, hooks: &mut impl Hooks) {
        match record {
            Record::Card(_) => return,
            Record::Request(request) => return self.begin(request),
            Record::Chunk(chunk) => return self.chunk(chunk, hooks),
            Record::Response(response) => {
                self.state.exchange.response = Some(response.clone());
                self.state.note_grpc_status(&response.headers);
            }
            Record::Poll(reply) => {
                self.state.advance(reply.at);
                if !self.has_room_for(reply) {
                    return;
                }
                if !reply.masked.is_empty() {
                    self.state.begin_mask();
                }
            }
            Record::Trailers { headers, .. } => self.state.note_grpc_status(headers),
            Record::End(end) => self.state.exchange.end = Some(end.clone()),
        }
        self.decoder.record(record, &mut |event, detected| {
            self.state.read(event, detected, hooks)
        });
        if let Record::End(_) = record {
            self.state.note_masks_outside_events();
        }
    }

    fn begin(&mut self, request: &Request) {
        let state = &mut self.state;
        state.exchange = ExchangeInfo::of(request.clone(), state.exchange.card.take());
        state.transcript.begin_response(state.exchange.turn_start());
        state.now = Duration::ZERO;
        state.echoed = EchoedCredentials::default();
        state.budget.begin_response();
        if let Some(client) = &mut state.client {
            client.error = None;
        }
        self.decoder = state.exchange.decoder(state.options.limits.event_size);
    }

    fn chunk(&mut self, chunk: &Chunk, hooks: &mut impl Hooks) {
        self.state.advance(chunk.at);
        self.state.exchange.last_chunk_at = chunk.at;
        if !self.has_room_for(chunk) {
            return;
        }
        // The sample explains a body that is no reply, so more of a reply would only take memory.
        if self.state.transcript.reply_events == 0 || self.state.exchange.body_sample.is_empty() {
            let sample = &mut self.state.exchange.body_sample;
            sample.extend(chunk.bytes.iter().take(BODY_SAMPLE_SIZE - sample.len()));
        }

        chunk
            .undecided_pieces()
            .clone_into(&mut self.state.echoed.undecided);

        // The events before a mask are read first, to learn which event holds it.
        let mut position = 0;
        for mask in &chunk.masked {
            let start = mask.start.clamp(position, chunk.bytes.len());
            self.decode(&chunk.bytes[position..start], chunk.at, hooks);
            self.state.mask_confirmed_pieces(chunk);
            self.state.begin_mask();
            position = start;
        }
        self.state.mask_confirmed_pieces(chunk);
        self.decode(&chunk.bytes[position..], chunk.at, hooks);
    }

    /// Counts a chunk against the limit on the response. Nothing is read past any limit.
    fn has_room_for(&mut self, chunk: &Chunk) -> bool {
        if self.decoder.is_past_limit() {
            return false;
        }
        let state = &mut self.state;
        let limits = &state.options.limits;
        if let Some(overflow) = state.budget.receive(chunk.bytes.len(), limits) {
            state.exchange.overflow.get_or_insert(overflow);
            self.decoder.give_up();
            return false;
        }
        true
    }

    fn decode(&mut self, bytes: &[u8], at: Option<Duration>, hooks: &mut impl Hooks) {
        self.decoder.feed(bytes, at, &mut |event, detected| {
            self.state.read(event, detected, hooks)
        });
        if self.state.exchange.overflow.is_some() {
            self.decoder.give_up();
        }
    }
}

impl ReaderState {
    fn read(&mut self, event: &Event<'_>, detected: &Detected, hooks: &mut impl Hooks) {
        if self.exchange.overflow.is_some()
            || self.exchange.expectation == Expectation::Nothing
            || (!self.exchange.expects_events() && event.error().is_none())
        {
            return;
        }
        self.note_masks_in(event);
        self.conventions.detect(event);
        let classified = ClassifiedEvent::new(event, &self.conventions);
        hooks.before(event, &classified, detected, self);

        let earlier_state = self.transcript.state();
        let new_progress = self.transcript.apply(
            event,
            &classified,
            &self.conventions,
            |replacement, in_history| {
                let prompt = Prompt::new(self.exchange.prompt.as_deref(), in_history);
                hooks.replacing(replacement, &prompt, &self.conventions)
            },
        );
        self.exchange.overflow =
            self.budget
                .spend(event.text.len(), &self.transcript, &self.options.limits);

        if let Some(client) = &mut self.client {
            client
                .task
                .observe(event, self.transcript.is_about_its_task(event));
            if let Some(error) = event.error() {
                client.error = Some(AgentError::from(error));
            }
            if self.options.keep_turn_events && !self.exchange.is_error_page() {
                let change = updates::TranscriptChange {
                    event,
                    classified: &classified,
                    earlier_state,
                    new_progress,
                    undecided: &self.echoed.undecided,
                };
                change.report(&self.transcript, &mut client.events);
            }
        }
        hooks.after(event, &classified, self);
    }

    fn advance(&mut self, at: Option<Duration>) {
        self.now = at.unwrap_or(self.now);
    }

    fn note_grpc_status(&mut self, headers: &Headers) {
        if let Some(Ok(status)) = header(headers, "grpc-status").map(str::parse) {
            self.exchange.grpc_status = Some(status);
        }
    }
}

#[cfg(test)]
mod tests;
