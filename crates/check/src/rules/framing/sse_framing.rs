use a2alab_wire::a2a::JsonEncoding;
use a2alab_wire::frames::Carrier;

use crate::rules::prelude::*;

declare_rule! {
    /// The events are not framed as Server-Sent Events.
    ///
    /// Fires when JSON lies outside a `data` field (JSON Lines, or continuation lines with no
    /// prefix), when events have no blank line between them, or when the prefix is doubled.
    ///
    /// Comments, a byte order mark, CRLF or CR line ends, multi-line data and the `event`, `id` and
    /// `retry` fields are all valid. So is a saved file of 1.0 JSON Lines, as the official CLI prints.
    id: "sse-framing",
    level: Severity::Error,
    group: Group::Framing,
    scope: Scope::Any,
    harm: Harm::Loss,
    effect: "an SSE reader drops these events or merges them, so the screen stays empty",
    fix: "write each event as `data: `, one line of JSON, and a blank line",
    spec: Some(Spec::General("WHATWG HTML §9.2.6")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    /// Events that came as bare JSON. They count only if a stream was expected.
    unframed: Occurrences,
    /// Some event came in a response of its own.
    was_polled: bool,
}

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        context.report_defects(DefectKind::Framing, &RULE, findings);
        let event = context.event;
        self.was_polled |= event.carrier == Carrier::Separate;
        if event.carrier != Carrier::Bare {
            return;
        }
        // A command-line client saves a stream as one bare event a line, which is no fault.
        let is_cli_line = context.exchange.response.is_none()
            && event.a2a.is_none_or(|a2a| a2a.envelope.is_none())
            && context.detected.a2a.encoding() != Some(JsonEncoding::Tagged)
            && !context.before.is_sse;
        if !is_cli_line {
            self.unframed.add(|| {
                Draft::new("JSON lies outside a `data:` field").at(
                    event,
                    event.span,
                    "no prefix on this line",
                )
            });
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let claims_sse = context
            .exchange
            .response
            .as_ref()
            .is_some_and(|response| response.is_event_stream());
        if claims_sse || (context.transcript.events > 1 && !self.was_polled) {
            findings.report_all(&RULE, &mut self.unframed);
        }
        if claims_sse
            && context.transcript.events == 0
            && let Some(text) = context.stray_text
        {
            findings.report(&RULE, || {
                Draft::new(format!(
                    "the stream holds text but no events: {}",
                    quoted(text)
                ))
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn json_lines_and_merged_events_are_reported() {
        stream()
            .edit("data: ", "")
            .artifact("a", "Hi")
            .edit("data: ", "")
            .done()
            .edit("data: ", "")
            .fires(&RULE);
        stream()
            .edit("\n\n", "\n")
            .artifact("a", "Hi")
            .done()
            .fires(&RULE);
    }

    #[test]
    fn a_plain_reply_and_the_clis_json_lines_are_fine() {
        use a2alab_wire::a2a::{Binding, Version};
        empty().message("Hi").edit("data: ", "").passes();
        let task = empty()
            .speaking(Version::V10, Binding::Rest)
            .snapshot(Working, &[("a", "Hi")]);
        task.edit("data: ", "").done().edit("data: ", "").passes();
    }
}
