use crate::rules::prelude::*;

declare_rule! {
    /// An event's `contextId` differs from the stream's first.
    ///
    /// An empty string counts as different. An optional `contextId` that is absent does not.
    id: "context-id-changed",
    level: Severity::Error,
    group: Group::Lifecycle,
    scope: Scope::A2a,
    effect: "the next message may go to the wrong conversation, so the agent seems to forget",
    fix: "put the task's contextId in every event",
    spec: Some(Spec::A2a("A2A 1.0 §3.4.1")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        let event = context.event;
        let context_id = event.a2a.and_then(|a2a| a2a.context_id.as_ref());
        let (Some(first), Some(context_id)) = (&context.before.context_id, context_id) else {
            return;
        };
        if context_id.value != *first {
            let what = if context_id.value.is_empty() {
                "an empty"
            } else {
                "another"
            };
            findings.report(&RULE, || {
                let message = format!("{} has {what} contextId", event.kind.described());
                Draft::new(message).at(
                    event,
                    context_id.span,
                    format!("the stream began with {}", quoted(first)),
                )
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn an_empty_context_is_reported() {
        answer("Hi").edit("c1", "").fires(&RULE);
    }

    #[test]
    fn a_1_0_task_may_leave_it_out() {
        stream()
            .edit(r#""contextId":"c1","#, "")
            .artifact("a", "Hi")
            .done()
            .passes();
    }
}
