use a2alab_wire::frames::Carrier;
use a2alab_wire::protocols::Framing;

use crate::rules::prelude::*;

declare_rule! {
    /// Events come under another media type than `text/event-stream`.
    ///
    /// It also fires on an HTML page, and on one plain JSON result in reply to a streaming request.
    ///
    /// Parameters such as `charset` are fine. A plain JSON error is `rpc-error`.
    id: "content-type",
    level: Severity::Error,
    group: Group::Delivery,
    scope: Scope::Any,
    refuses: Refuses::WithoutEvents,
    harm: Harm::Loss,
    effect: "SSE clients refuse the response, and proxies may hold it back",
    fix: "answer streaming requests with `Content-Type: text/event-stream`",
    spec: Some(Spec::A2a("A2A 1.0 §9.4.2 and §11.7")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    /// How many events came as JSON with no framing.
    bare_events: u32,
}

const WRONG_ADDRESS_FIX: &str =
    "this address is a web site, a log-in page or a proxy: give the agent's own URL";

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, _: &mut Findings) {
        self.bare_events += u32::from(context.event.carrier == Carrier::Bare);
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let transcript = context.transcript;
        let Some(response) = &context.exchange.response else {
            return;
        };
        if response.is_event_stream() || response.is_grpc() {
            return;
        }
        let media_type = response.media_type().filter(|name| !name.is_empty());
        let media_type = media_type.map_or("no media type".to_owned(), |name| shortened(&name, 60));
        let asked_for_a_stream = context
            .exchange
            .operation()
            .is_some_and(|operation| operation.streams());
        let draft = match context.stray_text {
            _ if let Some(mistake) = context.known_mistake() => mistake,
            Some(text) if transcript.events == 0 => {
                let what = if text.starts_with('<') {
                    "an HTML page"
                } else {
                    "plain text"
                };
                let expected = context
                    .detected
                    .other()
                    .map_or("A2A", |other| other.title());
                Draft::new(format!(
                    "the reply is {what} ({media_type}), not {expected}"
                ))
                .with_excerpt(Excerpt::of_text(text, 0..text.len(), ""))
                .effect("an error in place of the answer")
                .fix(WRONG_ADDRESS_FIX)
            }
            _ if context.detected.framing() == Framing::SseOrJson => return,
            _ if transcript.is_sse && context.detected.is_for_a_front_end() => {
                return findings.report_at_most(Severity::Warning, &RULE, || {
                    Draft::new(format!("the events come under {media_type}"))
                        .effect("the official client reads them, but proxies may hold them back")
                });
            }
            _ if transcript.is_sse || self.bare_events > 1 => {
                Draft::new(format!("the events come under {media_type}"))
            }
            _ if asked_for_a_stream && transcript.reply_events > 0 => Draft::new(format!(
                "a streaming request was answered with plain JSON ({media_type})"
            ))
            .fix("answer with an event stream, or set `streaming` to false in the card"),
            _ => return,
        };
        findings.report(&RULE, || draft);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_mislabelled_stream_and_a_page_are_reported() {
        answer("Hi")
            .served(200, &[("content-type", "application/json")])
            .fires(&RULE);
        empty()
            .served(200, &[("content-type", "text/html")])
            .raw("<!doctype html>\n<p>Log in")
            .fires(&RULE);
    }

    #[test]
    fn parameters_and_case_are_fine() {
        answer("Hi")
            .served(200, &[("Content-Type", "Text/Event-Stream;charset=UTF-8")])
            .passes();
    }
}
