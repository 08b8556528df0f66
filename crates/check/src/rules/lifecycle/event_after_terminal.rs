use crate::rules::prelude::*;

declare_rule! {
    /// An event follows completed, failed, canceled or rejected.
    ///
    /// Comments may follow, and so may one Task snapshot in the same state. A task may also go on
    /// after input-required or auth-required.
    id: "event-after-terminal",
    level: Severity::Error,
    group: Group::Lifecycle,
    scope: Scope::A2a,
    effect: "a client that stops at a terminal state, as it may, loses the later content with no error",
    fix: "send the final status last, after every artifact",
    spec: Some(Spec::A2a("A2A 1.0 §3.1.2 and §11.7")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    end: Option<TaskEnd>,
    /// A Task in the terminal state has followed the end, which is allowed once.
    had_snapshot: bool,
}

/// The status that ended the task.
#[derive(Debug)]
struct TaskEnd {
    state: State,
    excerpt: Box<Excerpt>,
}

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        let event = context.event;
        let Some(end) = &self.end else {
            if let Some(status) = event.status
                && status.state.is_terminal()
                && context.before.is_about_its_task(event)
            {
                let excerpt = Excerpt::of_event(event, status.name.span, "the task ended here");
                self.end = Some(TaskEnd {
                    state: status.state,
                    excerpt: Box::new(excerpt),
                });
            }
            return;
        };
        if event.kind == Kind::Task && event.state() == Some(end.state) && !self.had_snapshot {
            self.had_snapshot = true;
        } else if event.kind.is_reply() {
            findings.report(&RULE, || {
                let message = format!(
                    "{} arrived after the task was {}",
                    event.kind.described(),
                    end.state
                );
                Draft::new(message)
                    .at(event, event.span, "a client may never read this")
                    .with_excerpt(Excerpt::clone(&end.excerpt))
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_late_artifact_is_reported() {
        assert_eq!(
            stream().done().artifact("a", "Late").fires(&RULE).event,
            Some(3)
        );
    }

    #[test]
    fn one_closing_snapshot_is_fine() {
        answer("Hi").snapshot(Completed, &[]).passes();
        answer("Hi")
            .snapshot(Completed, &[])
            .snapshot(Completed, &[])
            .fires(&RULE);
    }
}
