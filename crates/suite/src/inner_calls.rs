//! The calls that services make to each other during one attempt at a case.

use std::sync::Arc;

use a2alab_capture::Request;
use a2alab_check::Options;
use a2alab_check::report::{ProtocolName, Run};
use a2alab_replay::{CallKind, ReadRequest};
use a2alab_runner::Tracer;
use a2alab_services::{CallLog, TappedCall};
use a2alab_wire::event::Usage;
use a2alab_wire::protocols::{Role, http};
use serde_json::Value;

use crate::file::ReceivedCheck;
use crate::received::ReceivedRequest;
use crate::services::all_text;

/// What a request costs that was refused, or never reached its service.
const NO_TOKENS: Usage = Usage {
    input_tokens: Some(0),
    output_tokens: Some(0),
};

/// Takes an attempt's calls from the taps, and remembers what each service received.
pub(crate) struct InnerCalls<'a> {
    /// `None` while other cases run too.
    log: Option<&'a CallLog>,
    /// The requests of the calls that are over.
    received: Vec<RequestBetween>,
    /// In a trial, a service was still at work when a turn was over.
    pub had_open_calls: bool,
}

#[derive(Clone)]
struct RequestBetween {
    caller: String,
    service: String,
    request: ReceivedRequest,
}

impl<'a> InnerCalls<'a> {
    pub fn new(log: Option<&'a CallLog>) -> Self {
        Self {
            log,
            received: Vec::new(),
            had_open_calls: false,
        }
    }

    /// Forgets the calls that were made before the attempt.
    pub async fn clear(&self) {
        if let Some(log) = self.log {
            log.clear().await;
        }
    }

    /// Saves the calls that have ended since the last time, in the order of their start. Returns
    /// their runs in the order of their end, each with its place among the saved ones.
    ///
    /// In a trial, a call that is still open is taken too, since it may be the one that got the fault.
    pub async fn collect(
        &mut self,
        tracer: &mut Tracer,
        options: &Arc<Options>,
        is_trial: bool,
    ) -> Vec<(u64, Run)> {
        let Some(log) = self.log else {
            return Vec::new();
        };
        log.settle().await;
        self.had_open_calls |= is_trial && log.end_open_calls(does_work);
        let mut calls: Vec<_> = log.take_finished().into_iter().enumerate().collect();
        calls.sort_by_key(|(_, call)| call.started());
        let mut runs = Vec::new();
        for (place, (end_order, call)) in (1..).zip(calls) {
            tracer.save_tapped(call.records());
            let run = call.judge(options);
            self.received.extend(RequestBetween::of(&call, &run));
            runs.push((end_order, place, run));
        }
        runs.sort_by_key(|(end_order, ..)| *end_order);
        runs.into_iter()
            .map(|(_, place, run)| (place, run))
            .collect()
    }

    /// Returns the requests that `check` is about, also those that have no whole reply yet.
    pub fn requests(&self, check: &ReceivedCheck, options: &Arc<Options>) -> Vec<ReceivedRequest> {
        let mut all = self.received.clone();
        if let Some(log) = self.log {
            log.visit_untaken(|call| all.extend(RequestBetween::of(call, &call.judge(options))));
        }
        all.retain(|between| check.is_about(&between.caller, &between.service));
        all.into_iter().map(|between| between.request).collect()
    }

    /// Takes what the taps have to tell the user.
    pub fn take_notes(&self) -> Vec<String> {
        self.log.map(CallLog::take_notes).unwrap_or_default()
    }
}

impl RequestBetween {
    /// Returns `None` for a call that only keeps a protocol going, such as a poll or a handshake.
    fn of(call: &TappedCall, run: &Run) -> Option<Self> {
        let body: Option<Value> = serde_json::from_str(&call.request.body).ok();
        let counts = match run.protocol {
            Some(ProtocolName::Other(protocol)) if protocol.role() == Role::Tool => {
                does_work(&call.request)
            }
            // Only a call that is taken for A2A has no protocol named in its request.
            _ if call.request.protocol.is_none() => run.details.is_message,
            _ => true,
        };
        let is_refused = run
            .http_status
            .map_or(call.is_over(), |status| status >= 400);
        counts.then(|| Self {
            caller: run.caller.clone().unwrap_or_default(),
            service: run.service.clone().unwrap_or_default(),
            request: ReceivedRequest {
                text: text_of(&call.request, body.as_ref()),
                lacks_body: run.protocol == Some(ProtocolName::Other(http::ID))
                    && call.request.method != "GET",
                usage: if is_refused {
                    Some(NO_TOKENS)
                } else {
                    run.usage
                },
            },
        })
    }
}

/// Returns whether a request asks a model, a tool or a peer for an answer.
pub(crate) fn does_work(request: &Request) -> bool {
    ReadRequest::new(request).kind() != CallKind::Other
}

/// Returns every string and number of a JSON body. Any other request gives its URL and its body.
fn text_of(request: &Request, body: Option<&Value>) -> String {
    body.map_or_else(|| format!("{}\n{}", request.url, request.body), all_text)
}
