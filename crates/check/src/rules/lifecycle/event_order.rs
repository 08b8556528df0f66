use crate::rules::prelude::*;

declare_rule! {
    /// In AG-UI or the AI SDK's stream, an event comes where the official client cannot take it.
    ///
    /// Fires on text for a message that is not open, on an end with a message or a tool call still
    /// open, and on an event after the run's end or error. The finding quotes the error in the
    /// developer's console. It also fires on the id of an earlier turn's message, to which the client
    /// then adds the answer. It is a warning when a snapshot gives the id of a streamed text to
    /// another message.
    ///
    /// Interleaved messages are fine. So are chunks that open their own message, and a second run in
    /// one response.
    id: "event-order",
    level: Severity::Error,
    group: Group::Lifecycle,
    scope: Scope::FrontEnds,
    harm: Harm::Loss,
    effect: "an error in place of the rest of the answer, or the answer in the wrong place",
    fix: "start each message, tool call and step before its content, end each before the run ends, and send nothing after an error",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        // An event that could not be read may be the one that seems to be missing.
        if context.before.lost_events == 0 {
            context.report_defects(DefectKind::Order, &RULE, findings);
        }
    }
}
