use a2alab_wire::a2a::JsonEncoding;
use a2alab_wire::a2a::request::Operation;

use crate::rules::prelude::*;

declare_rule! {
    /// The stream does not open with a Task or a Message.
    ///
    /// 1.0 requires it. Earlier versions do not, so there it is a note.
    ///
    /// Comments may come first, and the Task may already be working or finished.
    id: "first-event",
    level: Severity::Error,
    group: Group::Lifecycle,
    scope: Scope::A2a,
    effect: "a client may reject updates for a task that it was never given",
    fix: "send the Task before any update, on later turns too",
    spec: Some(Spec::A2a("A2A 1.0 §3.1.2")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    /// The finding on a wrong first event. Its severity depends on the stream's version.
    opening: Option<Box<Draft>>,
}

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, _: &mut Findings) {
        let event = context.event;
        if event.number == 1 && matches!(event.kind, Kind::Status | Kind::Artifact) {
            let message = format!(
                "the stream opens with {}, not a Task",
                event.kind.described()
            );
            self.opening = Some(Box::new(Draft::new(message).at(event, event.span, "")));
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let Some(draft) = self.opening.take() else {
            return;
        };
        let continues_a_task =
            context.exchange.call.as_ref().is_some_and(|call| {
                call.operation == Operation::Subscribe || call.ids.task.is_some()
            });
        if context.detected.a2a.encoding() == Some(JsonEncoding::Proto10) {
            findings.report(&RULE, || *draft);
        } else if !continues_a_task {
            findings.report_at_most(Severity::Note, &RULE, || {
                draft.effect("nothing on 0.3, but 1.0 clients will require the Task")
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn it_is_an_error_on_1_0_and_a_note_before() {
        assert_eq!(
            empty().say(Completed, "Hi").fires(&RULE).severity,
            Severity::Error
        );
        let old = empty().speaking("0.3".parse().unwrap(), "jsonrpc".parse().unwrap());
        assert_eq!(
            old.say(Completed, "Hi").fires(&RULE).severity,
            Severity::Note
        );
    }

    #[test]
    fn a_comment_and_a_finished_task_are_fine() {
        empty()
            .raw(": hello\n\n")
            .snapshot(Completed, &[("a", "Hi")])
            .passes();
    }
}
