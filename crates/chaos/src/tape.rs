//! The calls of the untouched runs, which trials break and replay.

use std::collections::HashMap;
use std::sync::Arc;

use a2alab_http::player::ResponsePlan;
use a2alab_replay::{CallKind, Matching, Miss, ReadRequest, RecordedCall, Replayer, RequestKey};

use crate::fault::Fault;
use crate::injector::{FaultInjector, Target};
use crate::replies;

/// The calls that passed a system's taps, in the order in which they began.
pub struct Tape {
    calls: Vec<Arc<RecordedCall>>,
    /// How the requests to each service are compared.
    matching: HashMap<String, Matching>,
}

/// A call of an untouched run that a trial can break.
pub struct BreakableCall {
    pub recorded: Arc<RecordedCall>,
    /// Its number among the case's calls to its service, from 1.
    pub number: usize,
    target: Target,
    matching: Matching,
}

/// Answers in the place of one service.
pub(crate) struct ServiceReplay {
    exact: Replayer,
    /// Knows a model's request whose system prompt or history has changed by itself.
    by_turn: Replayer,
}

impl Tape {
    pub fn new(calls: Vec<RecordedCall>, matching: HashMap<String, Matching>) -> Self {
        let answered = calls.into_iter().filter(RecordedCall::has_response);
        Self {
            calls: answered.map(Arc::new).collect(),
            matching,
        }
    }

    fn matching_of(&self, service: &str) -> Matching {
        self.matching.get(service).cloned().unwrap_or_default()
    }

    /// Lists the calls of a case to models, tools and peers.
    pub fn breakable_calls(&self, case: &str) -> Vec<BreakableCall> {
        let mut numbers = HashMap::<_, usize>::new();
        let mut occurrences = HashMap::<_, usize>::new();
        let mut breakable = Vec::new();
        for call in self.calls.iter().filter(|call| call.case() == case) {
            let request = ReadRequest::new(&call.request);
            if request.kind() == CallKind::Other {
                continue;
            }
            let matching = self.matching_of(call.service());
            let key = RequestKey::of_turn(&request, &matching).text;
            let number = numbers.entry(call.service()).or_default();
            let occurrence = occurrences
                .entry((call.service(), key.clone()))
                .or_default();
            *number += 1;
            *occurrence += 1;
            breakable.push(BreakableCall {
                recorded: call.clone(),
                number: *number,
                target: Target::Turn {
                    key,
                    occurrence: *occurrence,
                },
                matching,
            });
        }
        breakable
    }

    pub(crate) fn replay_of(&self, service: &str) -> ServiceReplay {
        let calls = self.calls.iter().filter(|call| call.service() == service);
        let calls: Vec<_> = calls.cloned().collect();
        ServiceReplay {
            exact: Replayer::new(calls.clone(), self.matching_of(service)),
            by_turn: Replayer::by_turn(calls, self.matching_of(service)),
        }
    }
}

impl BreakableCall {
    pub fn service(&self) -> &str {
        self.recorded.service()
    }

    /// Describes the request in a few words, with credentials masked.
    pub fn described(&self) -> String {
        self.matching
            .secrets
            .text(&ReadRequest::new(&self.recorded.request).described())
    }

    /// Lists the faults that fit this call and its reply.
    pub fn faults(&self) -> Vec<Fault> {
        let request = ReadRequest::new(&self.recorded.request);
        let fits = |fault: &Fault| {
            let plan = || {
                if fault.needs_the_reply() {
                    replies::from_the_reply(*fault, &self.recorded)
                } else {
                    replies::in_place_of_the_reply(*fault, &request)
                }
            };
            fault.suits(request.kind()) && plan().is_some()
        };
        Fault::ALL.into_iter().filter(fits).collect()
    }

    pub fn injector(&self, fault: Fault) -> FaultInjector {
        let service = Some(self.service().to_owned());
        FaultInjector::new(fault, service, self.target.clone(), self.matching.clone())
    }
}

impl ServiceReplay {
    pub fn switch_case(&self, earlier: &str, next: &str) {
        for replayer in [&self.exact, &self.by_turn] {
            replayer.end_case(earlier);
            replayer.begin_case(next);
        }
    }

    /// Plans the reply that the untouched run got to such a request.
    pub fn recorded(&self, request: &ReadRequest<'_>) -> Option<ResponsePlan> {
        let exact = self.exact.answer(request, 0.0);
        let found = exact.or_else(|| self.by_turn.answer(request, 0.0));
        found.or_else(|| match request.kind() {
            CallKind::Other if request.is_optional() => Some(request.stock_reply()),
            CallKind::Other => self.exact.answer_alike(request),
            _ => None,
        })
    }

    /// Plans a stand-in's reply to a request that is new, and says how it is new.
    pub fn stand_in(&self, request: &ReadRequest<'_>) -> (ResponsePlan, Miss) {
        let plan = replies::stand_in(request, self.lacks_arguments(request));
        let refusal = || request.refusal("a2alab has no stand-in for this request");
        (plan.unwrap_or_else(refusal), self.exact.miss(request))
    }

    /// Returns whether a tool is called without an argument that all its untouched calls had. The
    /// real tool would most likely refuse that.
    fn lacks_arguments(&self, request: &ReadRequest<'_>) -> bool {
        let tool_call = |request: &ReadRequest<'_>| request.asked.as_ref()?.tool_call.clone();
        let Some(sent) = tool_call(request) else {
            return false;
        };
        let recorded = self
            .exact
            .calls()
            .filter_map(|call| tool_call(&ReadRequest::new(&call.request)));
        let recorded: Vec<_> = recorded.filter(|call| call.name == sent.name).collect();
        let first = recorded.first().and_then(|call| call.arguments.as_object());
        first.into_iter().flatten().any(|(name, _)| {
            sent.arguments.get(name).is_none()
                && recorded
                    .iter()
                    .all(|call| call.arguments.get(name).is_some())
        })
    }
}
