//! Closes an exchange: assembles the answer, runs the last rules and writes the run.

use std::sync::Arc;

use a2alab_capture::Ending;
use a2alab_wire::decoder::Decoder;
use a2alab_wire::event::StopReason;
use a2alab_wire::protocols::{Expectation, ProtocolId, Role};

use super::rule_runner::RuleRunner;
use super::{Analysis, failure, metrics, other_protocol, probed, redact};
use crate::channel::Channel;
use crate::exchange::ExchangeInfo;
use crate::reader::ReaderState;
use crate::report::{
    AnswerChunks, Details, Metrics, ProtocolName, Provenance, Run, ToolCallReport,
};
use crate::rule::Refuses;
use crate::rules::delivery::connection_cut;
use crate::rules::lifecycle::no_terminal_state;
use crate::rules::{self, Check, FinishContext, TextContext};
use crate::text::prompt::Prompt;
use crate::text::secrets;
use crate::transcript::{Answer, AnswerSource, TurnEnd};

impl Analysis {
    /// Judges the exchange that has just ended. If it only carried on a turn, the findings are
    /// just those that say why a response is no reply.
    pub fn verdict(&mut self) -> Run {
        let state = &self.reader.state;
        let ReaderState {
            transcript,
            exchange,
            conventions,
            options,
            ..
        } = state;
        let detected = self.reader.decoder.detected();
        let rules = &mut self.rules;

        let answer = Answer::assemble(transcript);
        let metrics = metrics::measure(transcript, exchange, answer.first_seen);
        if !exchange.is_unanswered() {
            run_last_rules(rules, state, &self.reader.decoder, &answer, metrics);
        }
        if !exchange.expects_events() {
            rules.findings.retain(|rule| rule.judges_any_reply);
        }
        if self.is_resumed {
            rules.findings.retain(|rule| rule.refuses != Refuses::Never);
        }

        let mut details = details(rules, state, &self.reader.decoder);
        details.chunks = chunks_of(&answer, exchange);
        let is_unfinished = rules.findings.has(&no_terminal_state::RULE)
            || rules.findings.has(&connection_cut::RULE);
        let closing = transcript.closing.as_str();
        let has_status_message = !closing.is_empty() && answer.source != AnswerSource::Closing;
        let request = exchange.request.as_ref();
        let tool_names = transcript.tools.names.iter();
        let mut run = Run {
            source: request
                .map(|request| request.url.clone())
                .unwrap_or_default(),
            source_notes: Vec::new(),
            service: request.and_then(|request| request.service.clone()),
            caller: request.and_then(|request| request.caller.clone()),
            message: exchange.prompt.clone().or(transcript.prompt.clone()),
            request: exchange.asked.clone(),
            protocol: detected
                .other()
                .map(ProtocolName::Other)
                .or(detected.a2a.version().map(ProtocolName::A2a)),
            binding: detected.a2a.binding(),
            http_status: exchange.response.as_ref().map(|response| response.status),
            injected: (exchange.response.as_ref()).and_then(|response| response.injected.clone()),
            task_id: transcript.task_id.clone(),
            context_id: transcript.context_id.clone(),
            state: transcript.status.as_ref().map(|status| status.name.clone()),
            status_message: has_status_message.then(|| closing.to_owned()),
            stop_reason: stop_reason(state, detected.other()),
            answer: answer.text.as_str().to_owned(),
            text_before_failure: transcript
                .text_before_failure(answer.text.as_str())
                .map(str::to_owned),
            events: transcript.events,
            tools: tool_names.map(|name| secrets::masked(name)).collect(),
            tool_calls: ToolCallReport::of_all(&transcript.tools.calls),
            usage: transcript.usage,
            conventions: conventions.names(),
            metrics,
            parent: None,
            link: None,
            self_time: None,
            findings: rules
                .findings
                .resolve(conventions, options, detected.other()),
            clients: None,
            error: failure::describe(exchange, transcript),
            details,
        };
        if let Some(call) = exchange
            .asked
            .as_ref()
            .and_then(|asked| asked.tool_call.as_ref())
        {
            let answered_at = transcript.stop_reason.and(transcript.timing.last_event);
            let report = ToolCallReport::of_request(call, answered_at);
            run.tools.push(report.name.clone());
            run.tool_calls.push(report);
        }
        probed::excuse(&mut run, exchange);
        other_protocol::suggest(&mut run, exchange, transcript);
        redact::mask_before_mirrors(&mut run, rules);
        rules
            .mirrors
            .add_to(&mut run, exchange, transcript, &answer, detected);
        redact::redact(&mut run, &rules.findings.secrets);
        redact::mask_pieces_in_findings(&mut run.findings, &state.echoed.confirmed);
        if !transcript.has_final_state() && !transcript.is_only_messages() {
            redact::mask_unfinished(&mut run);
        }
        // A probe writes to finished tasks on purpose, so the rules on several calls must not see it.
        if probed::special_purpose(exchange).is_none() {
            let summary = rules
                .summarizer
                .finish(&run, exchange, transcript, is_unfinished);
            run.details.summary = summary.map(Arc::new);
        }

        if self.keeps_provenance {
            let pieces = answer
                .text
                .pieces()
                .map(|(text, place)| (text.len(), place.event))
                .collect();
            let secrets = std::mem::take(&mut rules.findings.secrets);
            run.details.provenance = Some(Arc::new(Provenance { pieces, secrets }));
        }
        run
    }
}

/// Why a model stopped. A tool that has given its result needs no reason.
fn stop_reason(state: &ReaderState, protocol: Option<ProtocolId>) -> Option<StopReason> {
    let transcript = &state.transcript;
    let has_failed = transcript.turn.end == Some(TurnEnd::Error) && !state.exchange.is_error_page();
    let reason = transcript
        .stop_reason
        .or(has_failed.then_some(StopReason::Error));
    match protocol?.role() {
        _ if protocol?.is_a_model_api() => reason,
        Role::Tool => reason.filter(|reason| *reason == StopReason::Error),
        _ => transcript.stop_reason,
    }
}

fn run_last_rules(
    rules: &mut RuleRunner,
    state: &ReaderState,
    decoder: &Decoder,
    answer: &Answer<'_>,
    metrics: Metrics,
) {
    let ReaderState {
        transcript,
        exchange,
        conventions,
        options,
        ..
    } = state;
    let prompt = Prompt::new(exchange.prompt.as_deref(), transcript.prompt.as_deref());
    let source_files: Vec<_> = answer
        .artifact_ranges()
        .filter_map(|(artifact, range)| artifact.is_source_file().then_some(range))
        .collect();
    for sourced_text in answer.everything_seen() {
        let is_answer = sourced_text.as_str() == answer.text.as_str();
        let context = TextContext {
            sourced_text,
            prompt: &prompt,
            source_files: if is_answer { &source_files } else { &[] },
            answer: is_answer.then_some(answer),
            conventions,
            tool_events: &transcript.tools.events,
        };
        rules.checks.text(&context, &mut rules.findings);
    }
    let context = FinishContext {
        transcript,
        answer,
        prompt: &prompt,
        exchange,
        detected: decoder.detected(),
        metrics,
        limits: &options.limits,
        conventions,
        stray_text: decoder.stray_text(),
        keep_alives: decoder.keep_alives(),
    };
    rules.checks.finish(&context, &mut rules.findings);
}

/// Keeps the borders of the chunks only where a service is the caller, and may have lost some.
fn chunks_of(answer: &Answer<'_>, exchange: &ExchangeInfo) -> AnswerChunks {
    let text = answer
        .streamed
        .as_ref()
        .filter(|streamed| streamed.as_str() == answer.text.as_str());
    let text = text.unwrap_or(&answer.text);
    let is_relayed = exchange.is_relayed();
    let borders = (1..text.piece_count()).take_while(|_| is_relayed);
    AnswerChunks {
        borders: borders
            .map(|index| text.piece_range(index).start as u32)
            .collect(),
        last_at: text
            .place_of(text.as_str().len())
            .and_then(|place| place.at()),
    }
}

fn details(rules: &mut RuleRunner, state: &ReaderState, decoder: &Decoder) -> Details {
    let ReaderState {
        transcript,
        exchange,
        conventions,
        options,
        ..
    } = state;
    let detected = decoder.detected();

    let has_content = transcript.events > 0 || decoder.stray_text().is_some();
    let is_known_exchange = exchange.request.is_some() || exchange.response.is_some();
    let is_other_file =
        has_content && !rules.saw_traffic && !is_known_exchange && !decoder.is_past_limit();

    let non_answer = Channel::ALL
        .into_iter()
        .filter(|channel| !transcript.non_answer(*channel).is_blank());
    let rules_off = rules::ALL.iter().filter(|rule| {
        !rule.scope.includes(detected.other())
            || rule.group.needs_several_calls()
            || options.severity(rule, conventions.severity(rule)).is_none()
    });
    let (timeline, whole_profile) = std::mem::take(&mut rules.timeline).finish();
    Details {
        limits: options.limits,
        tools_ran: !transcript.tools.events.is_empty(),
        summary: None,
        place: None,
        chunks: AnswerChunks::default(),
        is_standing: exchange.expectation == Expectation::Nothing,
        is_excused: false,
        non_answer: non_answer
            .map(|channel| {
                (
                    channel.name(),
                    transcript.non_answer(channel).as_str().to_owned(),
                )
            })
            .collect(),
        has_attachment: transcript.has_attachment(),
        timeline,
        whole_profile: whole_profile.map(Arc::new),
        lines: None,
        is_reframed: false,
        rules_off: rules_off.map(|rule| rule.id).collect(),
        past_limit: decoder.is_past_limit(),
        is_message: exchange.prompt.is_some(),
        is_probe: exchange.probe().is_some(),
        was_cut: exchange.ending() == Some(Ending::Cut),
        final_silence: metrics::final_silence(transcript, exchange),
        refusal: rules.findings.refusal(transcript.events),
        refuses_credentials: (matches!(exchange.status(), Some(401 | 403))
            && !exchange.refuses_host())
            || exchange.ending() == Some(Ending::CredentialsRefused),
        not_traffic: is_other_file
            .then(|| String::from_utf8_lossy(&exchange.body_sample).into_owned()),
        earlier_turn: None,
        provenance: None,
    }
}
