//! Closes an exchange: assembles the answer, runs the last rules and writes the run.

use std::sync::Arc;

use a2alab_capture::Ending;
use a2alab_wire::a2a::read::Decoder;

use super::{Judge, redact};
use crate::content::Channel;
use crate::playback::Provenance;
use crate::report::{Details, ProtocolName, Run};
use crate::rules::{Check, FinishContext, Rule, TextContext};
use crate::transcript::{Answer, Source};
use crate::{failure, rules};

impl Judge {
    pub(super) fn verdict(mut self, decoder: &Decoder) -> Run {
        let Self {
            transcript,
            exchange,
            conventions,
            options,
            checks,
            findings,
            entries,
            mirrors,
            settled_at,
            saw_traffic,
            keeps_provenance,
            budget: _,
        } = &mut self;
        let answer = Answer::assemble(transcript);
        let metrics = transcript
            .timing
            .metrics(exchange, *settled_at, answer.first_seen);
        if !exchange.is_unanswered() {
            for passage in answer.everything_seen() {
                checks.text(
                    &TextContext {
                        passage,
                        conventions,
                        tool_events: &transcript.tool_events,
                    },
                    findings,
                );
            }
            let outcome = FinishContext {
                transcript,
                answer: &answer,
                exchange,
                form: decoder.form(),
                metrics,
                settled_at: *settled_at,
                limits: &options.limits,
                conventions,
                stray_text: decoder.stray_text(),
            };
            checks.finish(&outcome, findings);
        }

        if !exchange.expects_events() {
            findings.retain(Rule::applies_without_events);
        }

        let has_content = transcript.events > 0 || decoder.stray_text().is_some();
        let is_known_exchange = exchange.request.is_some() || exchange.response.is_some();
        let is_other_file =
            has_content && !*saw_traffic && !is_known_exchange && !decoder.is_past_limit();
        let asides = Channel::ALL.iter().map(|channel| {
            (
                channel.name(),
                transcript.aside(*channel).as_str().to_owned(),
            )
        });
        let closing = Some(transcript.closing.as_str())
            .filter(|text| !text.is_empty() && answer.source != Source::Closing);
        let dialect = decoder.form().dialect();
        let is_off = |rule: &&&Rule| {
            !rule.applies_to(dialect)
                || options.severity(rule, conventions.severity(rule)).is_none()
        };
        let mut run = Run {
            source: exchange
                .request
                .as_ref()
                .map(|request| request.url.clone())
                .unwrap_or_default(),
            message: exchange.prompt.clone().or(transcript.prompt.clone()),
            protocol: dialect
                .map(ProtocolName::Dialect)
                .or(decoder.form().version().map(ProtocolName::A2a)),
            binding: decoder.form().binding(),
            http_status: exchange.response.as_ref().map(|response| response.status),
            task_id: transcript.task_id.clone(),
            context_id: transcript.context_id.clone(),
            state: transcript.status.as_ref().map(|status| status.name.clone()),
            status_message: closing.map(str::to_owned),
            answer: answer.text.as_str().to_owned(),
            events: transcript.events,
            tools: transcript.tools.iter().cloned().collect(),
            conventions: conventions.names(),
            metrics,
            findings: findings.settle(conventions, options, dialect),
            clients: None,
            error: failure::describe(exchange),
            details: Details {
                limits: options.limits,
                tools_ran: !transcript.tool_events.is_empty(),
                asides: asides.filter(|(_, text)| !text.trim().is_empty()).collect(),
                has_attachment: transcript.has_attachment(),
                entries: std::mem::take(entries),
                line_offset: None,
                rules_off: rules::ALL
                    .iter()
                    .filter(is_off)
                    .map(|rule| rule.id)
                    .collect(),
                past_limit: decoder.is_past_limit(),
                is_message: exchange.prompt.is_some(),
                was_cut: exchange.ending() == Some(Ending::Cut),
                refuses_credentials: matches!(exchange.status(), Some(401 | 403))
                    || exchange.ending() == Some(Ending::CredentialsRefused),
                not_traffic: is_other_file
                    .then(|| String::from_utf8_lossy(&exchange.body_sample).into_owned()),
                provenance: None,
            },
        };
        mirrors.add_to(&mut run, exchange, transcript, decoder.form());
        redact::redact(&mut run, &findings.secrets);
        run.details.provenance = keeps_provenance.then(|| {
            let pieces = answer
                .text
                .pieces()
                .map(|(text, place)| (text.len(), place.event))
                .collect();
            Arc::new(Provenance {
                pieces,
                secrets: std::mem::take(&mut findings.secrets),
            })
        });
        run
    }
}
