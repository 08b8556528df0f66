use a2alab_capture::Ending;

use crate::rules::delivery::connection_cut;
use crate::rules::prelude::*;

declare_rule! {
    /// The body ends inside an event.
    ///
    /// A last event that is whole but lacks its blank line is read. It is a warning when the response
    /// head is known, and a note in a bare file, which an editor may have trimmed.
    ///
    /// A close between events is not this fault.
    id: "truncated-stream",
    level: Severity::Error,
    group: Group::Framing,
    scope: Scope::Any,
    harm: Harm::Ending,
    inherited: Inherited::Failure,
    effect: "the last event is dropped, so the reply stops short or never finishes",
    fix: "look for a crash, a proxy timeout or a missing flush just before the connection closes",
    spec: Some(Spec::General("WHATWG HTML §9.2.6")),
    hidden_by: &[&connection_cut::RULE],
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        // An event that we ourselves broke off is not the agent's doing.
        if context.event.defects.is_empty()
            || matches!(
                context.exchange.ending(),
                Some(Ending::Interrupted | Ending::TimedOut | Ending::Undecodable)
            )
        {
            return;
        }
        context.report_defects(DefectKind::Truncated, &RULE, findings);
        for defect in context.event.defects_of(DefectKind::Unterminated) {
            let ceiling = if context.exchange.response.is_some() {
                Severity::Warning
            } else {
                Severity::Note
            };
            findings.report_at_most(ceiling, &RULE, || {
                Draft::new(&defect.message)
                    .at(context.event, defect.span, "")
                    .effect("a strict SSE reader drops this event")
                    .fix("end every event with a blank line, the last one too")
            });
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let exchange = context.exchange;
        let is_grpc = exchange
            .response
            .as_ref()
            .is_some_and(|response| response.is_grpc());
        if is_grpc && exchange.grpc_status.is_none() && exchange.ending() == Some(Ending::Closed) {
            findings.report(&RULE, || {
                Draft::new("the call ended with no `grpc-status`")
                    .effect("gRPC clients raise an error at the end")
                    .fix("look for a proxy that drops HTTP/2 trailers")
            });
        }
        // Where a last event is specified, `no-terminal-state` reports a cut.
        let is_cut = exchange.ending() == Some(Ending::Cut)
            && !context.transcript.state().is_some_and(State::is_terminal);
        if !Scope::Specified.includes(context.detected.other()) && is_cut && !findings.has(&RULE) {
            let mut draft = Draft::new("the connection was cut before the reply was over");
            if let Some(end) = &exchange.end
                && let Some(cause) = &end.detail
            {
                draft = draft.with_cause(cause);
            }
            findings.report(&RULE, || draft);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_cut_event_is_reported_as_the_one_cause() {
        stream()
            .artifact("a", "Hi")
            .raw(r#"data: {"jsonrpc":"2."#)
            .fires(&RULE);
        stream().artifact("a", "Hi").raw("da").fires(&RULE);
    }

    #[test]
    fn a_whole_last_event_is_read() {
        assert_eq!(
            answer("Hi").edit("\n\n", "\n").fires(&RULE).severity,
            Severity::Note
        );
        answer("Hi").raw(": bye").passes();
    }
}
