//! Keeps a body for the client mirrors, and asks them once the exchange is over.

use a2alab_capture::mask::Mask;
use a2alab_capture::mask::pieces::mask_in_bytes;
use a2alab_capture::{Chunk, Ending, SecretPiece};
use a2alab_wire::a2a::{Binding, JsonEncoding};
use a2alab_wire::decoder::Detected;
use a2alab_wire::masking::json_format;
use a2alab_wire::state::State;

use crate::clients;
use crate::clients::{Delivery, Reading, ReceivedResponse, SMALL_BODY};
use crate::exchange::ExchangeInfo;
use crate::options::Options;
use crate::report::Run;
use crate::transcript::{Answer, Transcript};

const MAX_GROWTH: usize = 32 * a2alab_wire::MIB;

/// The body so far, if the client mirrors are to read it.
#[derive(Debug)]
pub struct Mirrors {
    are_wanted: bool,
    /// The body so far. `None` once it is larger than what is kept without `--clients`.
    body: Option<Vec<u8>>,
}

impl Mirrors {
    pub fn new(options: &Options) -> Self {
        Self {
            are_wanted: options.mirror_clients,
            body: (!options.keep_no_body).then(Vec::new),
        }
    }

    pub fn keep(&mut self, bytes: &[u8]) {
        let Some(body) = &mut self.body else { return };
        if self.are_wanted || body.len() + bytes.len() <= SMALL_BODY {
            // Doubling would reserve as much again as a body that is near its limit.
            if body.capacity() - body.len() < bytes.len() {
                body.reserve_exact(bytes.len() + body.len().min(MAX_GROWTH));
            }
            body.extend_from_slice(bytes);
        } else {
            self.give_up();
        }
    }

    /// Masks the pieces of a credential that have been kept in the clear.
    pub fn mask_pieces(&mut self, pieces: &[SecretPiece]) {
        if let Some(body) = &mut self.body {
            mask_in_bytes(body, 0, pieces);
        }
    }

    /// Masks credentials in the body. A client may tear one apart, so its text cannot be masked later.
    pub fn mask(&mut self, mask: &Mask) {
        if let Some(body) = &mut self.body {
            let whole = Chunk::new(None, std::mem::take(body));
            *body = mask.whole(whole, json_format()).bytes.into();
        }
    }

    /// Drops the body, so that there is no prediction.
    pub fn give_up(&mut self) {
        self.body = None;
    }

    pub fn add_to(
        &self,
        run: &mut Run,
        exchange: &ExchangeInfo,
        transcript: &Transcript,
        answer: &Answer<'_>,
        detected: &Detected,
    ) {
        let form = &detected.a2a;
        let has_nothing_to_show = exchange.is_unanswered()
            || !exchange.expects_events()
            || run.details.past_limit
            || exchange.ending() == Some(Ending::Undecodable)
            || (detected.other().is_some() && !detected.is_for_a_front_end())
            || form.binding() == Some(Binding::Grpc)
            || (run.findings.is_empty() && !self.are_wanted);
        let body = match &self.body {
            Some(body) if !has_nothing_to_show => body,
            _ => {
                run.clients = self.are_wanted.then(Vec::new);
                return;
            }
        };
        let binding = form.binding().unwrap_or(Binding::JsonRpc);
        let unknown = if binding == Binding::Rest {
            JsonEncoding::Proto10
        } else {
            JsonEncoding::Tagged
        };
        let response = ReceivedResponse {
            body,
            encoding: form
                .requested
                .map(|protocol| protocol.encoding())
                .or(form.encoding())
                .unwrap_or(unknown),
            binding,
            delivery: delivery(exchange, transcript, binding),
            rpc_id: exchange
                .call
                .as_ref()
                .and_then(|call| Some(call.rpc_id.as_ref()?.to_string())),
            was_cut: exchange.ending() == Some(Ending::Cut),
        };
        let sent = exchange
            .request
            .as_ref()
            .map_or("", |request| &request.body);
        let mut views = match detected.other() {
            Some(protocol) => clients::front_end::predict(protocol, sent, &response),
            None => clients::predict(&response),
        };
        let reading = Reading {
            answer: &run.answer,
            is_in_pieces: answer.text.piece_count() > 1,
            is_finished: transcript.has_final_state() || transcript.is_only_messages(),
        };
        clients::attribute(&mut run.findings, &reading, &views);
        if transcript.state().is_some_and(State::is_interrupted) && detected.other().is_none() {
            clients::mark_hidden_question(transcript.closing.as_str(), &mut views);
        }
        run.clients = self.are_wanted.then_some(views);
    }
}

fn delivery(exchange: &ExchangeInfo, transcript: &Transcript, binding: Binding) -> Delivery {
    let asked_for_a_stream = exchange
        .operation()
        .map_or(transcript.is_sse, |operation| operation.streams());
    // Several JSON-RPC responses in a row can only have been meant as a stream.
    let is_unframed_stream =
        transcript.events == 0 || (transcript.events > 1 && binding == Binding::JsonRpc);
    match &exchange.response {
        Some(response) if !response.is_success() => Delivery::Refused(response.status),
        Some(response) if response.is_event_stream() => Delivery::Stream,
        Some(_) if asked_for_a_stream => Delivery::Mislabelled,
        None if transcript.is_sse || is_unframed_stream => Delivery::Stream,
        _ => Delivery::Documents,
    }
}
