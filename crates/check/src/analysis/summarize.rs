//! Makes the summary of a finished call.

use a2alab_capture::{Ending, Request};
use a2alab_wire::a2a::error_code::Code;
use a2alab_wire::a2a::event::Message as EventMessage;
use a2alab_wire::a2a::request::{ParsedRequest, Waiting};
use a2alab_wire::a2a::types::{FileContent, Message, Part};
use a2alab_wire::caller::{hash_of_caller, names_the_caller};
use a2alab_wire::decoder::Event;
use a2alab_wire::event::Kind;
use a2alab_wire::state::State;
use serde_json::Value;

use super::links;
use crate::exchange::ExchangeInfo;
use crate::hops::tool_result;
use crate::reader::AgentError;
use crate::report::Run;
use crate::summary::{
    CallOutcome, CallSummary, Digest, History, RecordedBy, ReplySummary, RequestHead,
    RequestSummary, SentMessage, TaskId, TaskItem,
};
use crate::text::safe;
use crate::text::secrets::masked;
use crate::text::words::words;
use crate::transcript::{Transcript, TurnEnd};

/// The most messages, artifacts or references that a summary holds.
const MAX_ITEMS: usize = 100;
const QUOTE_COLUMNS: usize = 60;
const ID_COLUMNS: usize = 40;
/// A message of fewer words is one that people rightly say again.
const FEWEST_WORDS: usize = 3;

/// What the summary needs of the events, beyond what the transcript keeps.
#[derive(Default)]
pub(super) struct Summarizer {
    history: Option<History>,
    is_task_unknown: bool,
}

impl Summarizer {
    #[inline]
    pub fn observe(&mut self, event: &Event<'_>, transcript: &Transcript) {
        match event.kind {
            Kind::Task if transcript.is_about_its_task(event) => self.history = history_in(event),
            Kind::Error => self.is_task_unknown = says_task_not_found(event),
            _ => {}
        }
    }

    /// Returns `None` for a bare body, which does not say what was asked or of whom.
    pub fn finish(
        &mut self,
        run: &Run,
        exchange: &ExchangeInfo,
        transcript: &Transcript,
        is_unfinished: bool,
    ) -> Option<CallSummary> {
        let request = exchange.request.as_ref()?;
        let endpoint = request.url.split('?').next().unwrap_or_default();
        let host = endpoint.split('/').nth(2);
        let service = Digest::of(host);
        let started = request.start_time();
        // A caller may act on an error status without waiting for the body.
        let refusal = exchange.response.as_ref().filter(|head| head.status >= 400);
        let duration = refusal.and_then(|head| head.at);
        let duration = duration.or(transcript.turn.should_close_since);
        let duration = duration.or(exchange.ended_at());
        let call = exchange.call.as_ref();
        let has_answer = !run.answer.trim().is_empty() || transcript.has_attachment();
        Some(CallSummary {
            recorder: RecordedBy::of(request),
            protocol: exchange.protocol,
            head: RequestHead::of(request),
            started,
            ended: started
                .zip(duration)
                .and_then(|(started, duration)| started.checked_add(duration).ok()),
            service,
            host: host.filter(|_| request.relayed).map(masked),
            trace: links::trace_id(request),
            session: links::session(exchange),
            endpoint: Digest::of(endpoint),
            caller: caller_of(request, call),
            has_skipped_calls: false,
            request: call
                .map(|call| request_summary(call, service, run))
                .unwrap_or_default(),
            reply: ReplySummary {
                outcome: self.outcome(run, exchange, transcript),
                is_unfinished,
                task: transcript.task_id.as_ref().map(|id| task_id(service, id)),
                context: transcript.context_id.as_ref().map(Digest::of),
                state: transcript.state(),
                answer: has_answer.then(|| Digest::of(&run.answer)),
                data_text: tool_result::text_in(&transcript.artifacts.latest_data),
                history: self.history.take(),
                artifacts: artifacts_of(transcript),
            },
        })
    }

    fn outcome(&self, run: &Run, exchange: &ExchangeInfo, transcript: &Transcript) -> CallOutcome {
        let is_refused = transcript.turn.end == Some(TurnEnd::Error)
            || matches!(exchange.status(), Some(400..500));
        let is_broken = run.error.is_some()
            || exchange.is_error_page()
            || transcript.lost_events > 0
            || (exchange.expects_events() && transcript.reply_events == 0)
            || (exchange.ending() == Some(Ending::Cut) && !transcript.turn.is_answered());
        if self.is_task_unknown {
            CallOutcome::TaskNotFound
        } else if is_refused {
            CallOutcome::Refused
        } else if is_broken || run.details.past_limit {
            CallOutcome::Broken
        } else {
            CallOutcome::Replied
        }
    }
}

fn task_id(service: Digest, id: &str) -> TaskId {
    TaskId {
        key: Digest::of((service, id)),
        shown: safe::start(id, ID_COLUMNS),
    }
}

fn request_summary(call: &ParsedRequest, service: Digest, run: &Run) -> RequestSummary {
    let params = &call.params;
    let configuration = &params["configuration"];
    let references = ["referenceTaskIds", "reference_task_ids"]
        .iter()
        .filter_map(|key| params["message"][key].as_array())
        .flatten()
        .filter_map(Value::as_str);
    let webhook_keys = [
        "pushNotification",
        "pushNotificationConfig",
        "taskPushNotificationConfig",
    ];
    let masked_text = run.message.as_deref().unwrap_or_default();
    RequestSummary {
        operation: Some(call.operation),
        message: call
            .message
            .as_ref()
            .map(|message| sent_message(message, masked_text)),
        task: call.ids.task.as_ref().map(|id| task_id(service, id)),
        context: call.ids.context.as_ref().map(Digest::of),
        references: references
            .take(MAX_ITEMS)
            .map(|id| task_id(service, id).key)
            .collect(),
        may_return_at_once: call.may_return_at_once(),
        asks_to_return_at_once: call.waiting() == Waiting::ReturnAtOnce,
        has_webhook: webhook_keys
            .iter()
            .any(|key| configuration[key].is_object()),
        limits_history: [params, configuration]
            .iter()
            .any(|fields| !fields["historyLength"].is_null()),
        omits_artifacts: params["includeArtifacts"] == false
            || params["includeArtifacts"] == "false",
    }
}

fn sent_message(message: &Message, masked_text: &str) -> SentMessage {
    let parts: Vec<_> = message.parts.iter().map(digest_of_part).collect();
    let is_only_text = message
        .parts
        .iter()
        .all(|part| matches!(part, Part::Text(_)));
    SentMessage {
        id: (!message.id.is_empty()).then(|| Digest::of(&message.id)),
        content: Digest::of(parts),
        quote: format!("\"{}\"", safe::start(masked_text.trim(), QUOTE_COLUMNS)),
        is_short: is_only_text && words(masked_text).nth(FEWEST_WORDS - 1).is_none(),
        parts: links::sent_parts(&message.parts),
    }
}

fn digest_of_part(part: &Part) -> Digest {
    match part {
        Part::Text(text) => Digest::of(text.trim()),
        Part::Data(data) => Digest::of(data.to_string()),
        Part::RawData(data) => Digest::of(data.as_str()),
        Part::File(file) => match &file.content {
            FileContent::Bytes(bytes) => Digest::of((&file.name, bytes)),
            FileContent::Url(url) => Digest::of((&file.name, url)),
            FileContent::Unreadable => Digest::of(&file.name),
        },
    }
}

/// Sums up the headers and metadata that name the caller. The credentials among them are masked.
fn caller_of(request: &Request, call: Option<&ParsedRequest>) -> Digest {
    let fields = call.into_iter().flat_map(|call| {
        let params = &call.params;
        [params, &params["metadata"], &params["message"]["metadata"]]
    });
    let fields = fields
        .filter_map(Value::as_object)
        .flatten()
        .filter(|(name, _)| names_the_caller(name))
        .map(|(name, value)| Digest::of((name, value.to_string())));
    let headers = hash_of_caller(&request.headers);
    Digest::of((headers, request.client_tag, fields.collect::<Vec<_>>()))
}

fn says_task_not_found(event: &Event<'_>) -> bool {
    let code = event
        .error()
        .and_then(|error| Code::of(&AgentError::from(error).json));
    code == Some(Code::TaskNotFound)
}

fn history_in(event: &Event<'_>) -> Option<History> {
    let task = event.a2a.filter(|task| task.history.len() <= MAX_ITEMS)?;
    let is_turn_over = event.state().is_some_and(State::ends_turn);
    let item = |message: &EventMessage<'_>| {
        let text: String = message
            .parts
            .iter()
            .filter_map(|part| part.text())
            .collect();
        TaskItem {
            id: message.id.as_ref().map(|id| Digest::of(&id.value)),
            name: None,
            text: (!text.is_empty()).then(|| Digest::of((message.from_user, &text))),
            is_lasting: message.from_user || is_turn_over,
        }
    };
    Some(History {
        messages: task.history.iter().map(item).collect(),
        status_message: task.message.as_ref().map(item),
    })
}

fn artifacts_of(transcript: &Transcript) -> Option<Vec<TaskItem>> {
    let artifacts = transcript.artifacts.with_ids().take(MAX_ITEMS + 1);
    let items: Vec<_> = artifacts
        .map(|(id, artifact)| {
            let has_text = !artifact.text.is_blank();
            TaskItem {
                id: Some(Digest::of(id)),
                name: artifact.name.as_ref().map(Digest::of),
                text: has_text.then(|| Digest::of(artifact.text.as_str())),
                is_lasting: has_text || artifact.has_attachment,
            }
        })
        .collect();
    (items.len() <= MAX_ITEMS).then_some(items)
}
