//! Shows each event to every rule while the reader takes it in.

use a2alab_wire::decoder::{Detected, Event};
use a2alab_wire::event::Kind;
use a2alab_wire::frames::Carrier;

use super::kept_rows::KeptRows;
use super::mirrors::Mirrors;
use super::rows;
use super::summarize::Summarizer;
use crate::content::ClassifiedEvent;
use crate::conventions::ActiveConventions;
use crate::exchange::ExchangeInfo;
use crate::findings::Findings;
use crate::options::Options;
use crate::reader::{Hooks, ReaderState};
use crate::rules::{AllChecks, Check, EventContext, RequestContext, TextContext};
use crate::text::prompt::Prompt;
use crate::transcript::Replacement;

/// The rules' state for one exchange, and what else its verdict will need.
pub(super) struct RuleRunner {
    pub checks: AllChecks,
    pub findings: Findings,
    pub timeline: KeptRows,
    /// The offsets in the body of the pieces of credentials that have been masked in `timeline`.
    pub masked_in_rows: Vec<u64>,
    pub mirrors: Mirrors,
    pub summarizer: Summarizer,
    /// Some event could have come from an agent.
    pub saw_traffic: bool,
}

/// The rules, and a caller that wants to see each event too.
pub(super) struct RulesAndVisitor<'a> {
    pub rules: &'a mut RuleRunner,
    pub visit: &'a mut dyn FnMut(&Event<'_>),
}

impl RuleRunner {
    pub fn new(options: &Options) -> Self {
        Self {
            checks: AllChecks::default(),
            findings: Findings::default(),
            timeline: KeptRows::default(),
            masked_in_rows: Vec::new(),
            mirrors: Mirrors::new(options),
            summarizer: Summarizer::default(),
            saw_traffic: false,
        }
    }

    /// Judges the request, if another client wrote it.
    pub fn check_request(&mut self, exchange: &ExchangeInfo) {
        if let Some(request) = exchange.relayed_request() {
            let context = RequestContext {
                request,
                call: exchange.call.as_ref(),
            };
            self.checks.request(&context, &mut self.findings);
        }
    }
}

impl Hooks for RulesAndVisitor<'_> {
    fn before(
        &mut self,
        event: &Event<'_>,
        content: &ClassifiedEvent<'_>,
        detected: &Detected,
        state: &ReaderState,
    ) {
        let rules = &mut *self.rules;
        rules.saw_traffic = rules.saw_traffic || is_traffic(event);
        let first_update = content.artifacts.first();
        let context = EventContext {
            event,
            detected,
            content,
            before: &state.transcript,
            exchange: &state.exchange,
            limits: &state.options.limits,
            known_artifact: first_update
                .and_then(|update| state.transcript.artifacts.get(&update.block.id)),
        };
        rules.checks.event(&context, &mut rules.findings);
    }

    fn replacing(
        &mut self,
        replacement: &Replacement<'_>,
        prompt: &Prompt<'_>,
        conventions: &ActiveConventions,
    ) {
        let rules = &mut *self.rules;
        rules.checks.replaced(replacement, &mut rules.findings);
        if !replacement.keeps_old_text() {
            let old = replacement.old;
            let file = old.is_source_file().then(|| 0..old.text.as_str().len());
            let context = TextContext {
                sourced_text: &old.text,
                prompt,
                source_files: file.as_slice(),
                answer: None,
                conventions,
                tool_events: &[],
            };
            rules.checks.text(&context, &mut rules.findings);
        }
    }

    fn after(&mut self, event: &Event<'_>, content: &ClassifiedEvent<'_>, state: &ReaderState) {
        if state.options.keep_timeline && !state.exchange.is_error_page() {
            self.rules
                .timeline
                .push(rows::of_event(event, content, &state.transcript));
        }
        self.rules.summarizer.observe(event, &state.transcript);
        (self.visit)(event);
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
