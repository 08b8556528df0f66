use a2alab_wire::a2a::JsonEncoding;
use a2alab_wire::a2a::request::Operation;
use a2alab_wire::decoder::Detected;

use crate::rules::prelude::*;

declare_rule! {
    /// An event's data is not exactly one strict JSON value.
    ///
    /// Typical causes are a printed Python dict, `NaN`, a control byte in front of the JSON, and the
    /// `[DONE]` marker of chat-completion APIs. Where the JSON can be recovered, the event still counts.
    ///
    /// An event with no data at all, as some servers send to keep a connection alive, is only a note.
    /// The official clients skip it, but a browser's `EventSource` delivers it. It is a warning in a
    /// 0.3 subscription, where the Python SDK does not skip it, and an error in AG-UI and the AI SDK.
    ///
    /// Indented JSON is fine, and so is SSE syntax inside a string.
    id: "invalid-json",
    level: Severity::Error,
    group: Group::Framing,
    scope: Scope::Any,
    harm: Harm::Loss,
    effect: "the official clients raise a parse error here and stop reading",
    fix: "serialise every event with a JSON library, and send nothing else as data",
    spec: Some(Spec::A2a("A2A 1.0 §9.4.2")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

const KEEP_ALIVE_FIX: &str = "keep the connection alive with a comment, such as `: ping`";

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        let event = context.event;
        // Bad framing breaks the JSON too, and is the cause.
        if event.defects.is_empty() || event.has_defect(DefectKind::Framing) {
            return;
        }
        for defect in event.defects_of(DefectKind::Json) {
            findings.report(&RULE, || {
                Draft::new(with_the_error(&defect.message, context.detected)).at(
                    event,
                    defect.span,
                    "",
                )
            });
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        if context.keep_alives == 0 || context.is_resumable() {
            return;
        }
        if context.detected.is_for_a_front_end() {
            let message = with_the_error("an event has no data", context.detected);
            return findings.report(&RULE, || Draft::new(message).fix(KEEP_ALIVE_FIX));
        }
        let encoding = context.detected.a2a.encoding();
        let is_old_subscription = context.exchange.operation() == Some(Operation::Subscribe)
            && encoding.is_some_and(|encoding| encoding != JsonEncoding::Proto10);
        let (ceiling, effect) = if is_old_subscription {
            (
                Severity::Warning,
                "the Python SDK 0.3 raises a parse error here, in a subscription",
            )
        } else {
            (
                Severity::Note,
                "nothing with the official clients, but a client that parses every event fails",
            )
        };
        findings.report_at_most(ceiling, &RULE, || {
            let events = count_of(context.keep_alives, "event");
            Draft::new(format!("the stream has {events} with no data"))
                .effect(effect)
                .fix(KEEP_ALIVE_FIX)
        });
    }
}

/// Adds the error that a page's client throws, if the protocol has such a client.
fn with_the_error(message: &str, detected: &Detected) -> String {
    match detected
        .other()
        .and_then(|protocol| protocol.official_clients().first())
    {
        Some(client) => format!(
            "{message}, so the official client throws \"{}\"",
            client.parse_error
        ),
        None => message.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_sentinel_or_a_stray_byte_is_reported_and_the_answer_survives() {
        answer("Hi").raw("data: [DONE]\n\n").fires(&RULE);
        let stray = || {
            stream()
                .artifact("a", "Hi")
                .edit("data: ", "data: \u{1e}")
                .done()
        };
        stray().fires(&RULE);
        assert_eq!(stray().run().answer, "Hi");
    }

    #[test]
    fn an_event_with_no_data_is_a_note_and_is_not_counted() {
        for ping in [
            "data:\n\n",
            "data: \r\n\r\n",
            "data\n\n",
            "event: ping\ndata: \n\n",
        ] {
            let run = empty().raw(ping).message("Hi").raw(ping).run();
            let levels: Vec<_> = run.findings.iter().map(|found| found.severity).collect();
            assert_eq!((run.events, levels), (1, vec![Severity::Note]), "{ping:?}");
        }
    }

    #[test]
    fn blank_data_is_an_error_since_clients_parse_it() {
        for blank in ["data:  \n\n", "data:\ndata:\n\n", "data: ping\n\n"] {
            let finding = stream().raw(blank).artifact("a", "Hi").done().fires(&RULE);
            assert_eq!(finding.severity, Severity::Error, "{blank:?}");
        }
    }

    #[test]
    fn sse_syntax_in_a_string_is_fine() {
        answer("one\n\ndata: two\n\n").passes();
    }
}
