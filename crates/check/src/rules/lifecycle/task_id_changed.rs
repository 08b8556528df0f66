use crate::rules::prelude::*;

declare_rule! {
    /// An event names another task than the stream's first.
    ///
    /// The usual cause is relaying a sub-agent's events without rewriting their ids.
    ///
    /// A Message need not name a task at all.
    id: "task-id-changed",
    level: Severity::Error,
    group: Group::Lifecycle,
    scope: Scope::A2a,
    effect: "clients reject the event, or file its content under a task that nobody is watching",
    fix: "put the id of the task that opened the stream in every event",
    spec: Some(Spec::A2a("A2A 1.0 §3.1.2")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        let event = context.event;
        if let Some(first) = &context.before.task_id
            && let Some(id) = event.a2a.and_then(|a2a| a2a.task_id.as_ref())
            && id.value != *first
        {
            findings.report(&RULE, || {
                let label = format!("the stream began with {}", quoted(first));
                Draft::new(format!("{} names another task", event.kind.described()))
                    .at(event, id.span, label)
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_relayed_task_is_reported_once() {
        stream()
            .done()
            .edit("t1", "t2")
            .artifact("a", "Hi")
            .done()
            .fires(&RULE);
    }

    #[test]
    fn a_message_needs_no_task() {
        empty().message("Hi").edit(r#""taskId":"t1","#, "").passes();
    }
}
