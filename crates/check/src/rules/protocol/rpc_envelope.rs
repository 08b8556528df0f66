use a2alab_wire::a2a::Binding;
use a2alab_wire::frames::Carrier;

use crate::rules::prelude::*;

declare_rule! {
    /// An event of a JSON-RPC stream is not a valid JSON-RPC response.
    ///
    /// Fires when the envelope is missing, when `jsonrpc` is not "2.0", or when there is not exactly
    /// one of `result` and `error`.
    ///
    /// HTTP+JSON streams have no envelope. There, it is an envelope that is the fault.
    id: "rpc-envelope",
    level: Severity::Error,
    group: Group::Protocol,
    scope: Scope::A2a,
    harm: Harm::Loss,
    effect: "the official clients reject the event and end the stream with an error",
    fix: "wrap every event as {\"jsonrpc\": \"2.0\", \"id\": <the request's id>, \"result\": <the event>}",
    spec: Some(Spec::A2a("A2A 1.0 §9.4.2")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    /// Events with no envelope. They count only if the binding turns out to be JSON-RPC.
    bare: Occurrences,
}

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        context.report_defects(DefectKind::Envelope, &RULE, findings);
        let Some((event, a2a)) = context.a2a() else {
            return;
        };
        if !event.kind.is_reply() {
            return;
        }
        let requested = context
            .detected
            .a2a
            .requested
            .map(|variant| variant.binding);
        // A Task in a file of its own was most likely taken out of its envelope by hand.
        let is_extract = event.carrier == Carrier::Bare && requested.is_none() && event.number == 1;
        match (a2a.envelope, requested) {
            (None, _) if !is_extract => {
                self.bare.add(|| {
                    Draft::new("an event has no JSON-RPC envelope").at(event, event.span, "")
                });
            }
            (Some(_), Some(Binding::Rest)) => findings.report(&RULE, || {
                Draft::new("an HTTP+JSON event has a JSON-RPC envelope")
                    .at(event, event.span, "")
                    .fix("send the event alone, or list this address as JSONRPC in the card")
            }),
            _ => {}
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        if context.detected.a2a.binding() == Some(Binding::JsonRpc) {
            findings.report_all(&RULE, &mut self.bare);
        }
    }
}

#[cfg(test)]
mod tests {
    use a2alab_wire::a2a::Version;

    use super::*;
    use crate::testing::*;

    #[test]
    fn a_wrong_or_missing_envelope_is_reported() {
        answer("Hi").edit(r#""2.0""#, "2.0").fires(&RULE);
        stream()
            .speaking(Version::V10, Binding::Rest)
            .artifact("a", "Hi")
            .done()
            .fires(&RULE);
    }

    #[test]
    fn http_json_has_none() {
        empty()
            .speaking(Version::V03, Binding::Rest)
            .live()
            .snapshot(Working, &[("a", "Hi")])
            .done()
            .passes();
    }
}
