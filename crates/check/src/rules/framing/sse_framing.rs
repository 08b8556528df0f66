use a2alab_wire::frames::Carrier;
use a2alab_wire::protocols::Framing;

use crate::rules::prelude::*;

declare_rule! {
    /// The events are not framed as Server-Sent Events.
    ///
    /// Fires when JSON lies outside a `data` field (JSON Lines, or continuation lines with no
    /// prefix), when events have no blank line between them, or when the prefix is doubled.
    ///
    /// Comments, a byte order mark, CRLF or CR line ends, multi-line data and the `event`, `id` and
    /// `retry` fields are all valid. The layout of a file that a tool wrote, such as `jq`, is not judged.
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
        if event.carrier != Carrier::Bare || context.detected.framing() == Framing::SseOrJson {
            return;
        }
        self.unframed.add(|| {
            Draft::new("JSON lies outside a `data:` field").at(
                event,
                event.span,
                "no prefix on this line",
            )
        });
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
                let message = format!("the stream holds text but no events: {}", quoted(text));
                context.known_mistake().unwrap_or(Draft::new(message))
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
    fn a_plain_reply_is_fine() {
        empty().message("Hi").edit("data: ", "").passes();
    }
}
