use crate::rules::prelude::*;

declare_rule! {
    /// A bare Message is not the stream's only event.
    ///
    /// A Message is a whole reply. Tokens sent as a run of Messages, or a Message among a task's
    /// updates, end the stream early for clients that follow the specification. That of 0.3 has no such
    /// rule, but its Python client raises all the same.
    ///
    /// Messages inside statuses or history are fine.
    id: "stray-message",
    level: Severity::Error,
    group: Group::Lifecycle,
    scope: Scope::A2a,
    harm: Harm::Loss,
    effect: "a client that takes the first Message for the whole reply misses the rest",
    fix: then_the_whole_text!("put progress notes in a status update's `message`, and stream the answer as an artifact"),
    spec: Some(Spec::A2a("A2A 1.0 §3.1.2")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    /// The bare Messages. They count only if the stream has more than one event.
    messages: Occurrences,
}

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, _: &mut Findings) {
        let event = context.event;
        if event.kind == Kind::Message {
            self.messages.add(|| {
                Draft::new("a bare Message is not the only event").at(
                    event,
                    event.span,
                    "clients stop here",
                )
            });
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        if context.transcript.reply_events > 1 {
            findings.report_all(&RULE, &mut self.messages);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn tokens_as_messages_are_reported() {
        assert_eq!(
            empty()
                .message("Hello")
                .message(" there")
                .fires(&RULE)
                .count,
            2
        );
    }

    #[test]
    fn one_message_is_a_reply() {
        empty().message("Hello there").passes();
    }
}
