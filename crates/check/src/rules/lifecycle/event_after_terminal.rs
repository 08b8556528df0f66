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
pub struct Checker {
    end: Option<(State, Box<Excerpt>)>,
    had_snapshot: bool,
}

impl Check for Checker {
    fn event(&mut self, step: &EventContext<'_>, findings: &mut Findings) {
        let event = step.event;
        match (&self.end, event.status) {
            (Some((state, _)), _)
                if event.kind == Kind::Task
                    && event.state() == Some(*state)
                    && !self.had_snapshot =>
            {
                self.had_snapshot = true;
            }
            (Some((state, end)), _) if event.kind.is_reply() => findings.report(&RULE, || {
                Draft::new(format!(
                    "{} arrived after the task was {state}",
                    event.kind.described()
                ))
                .at(event, event.span, "a client may never read this")
                .showing(Some((**end).clone()))
            }),
            (None, Some(status))
                if status.state.is_terminal() && step.before.is_about_its_task(event) =>
            {
                self.end = Some((
                    status.state,
                    Box::new(Excerpt::of_event(
                        event,
                        status.name.span,
                        "the task ended here",
                    )),
                ));
            }
            _ => {}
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
