use crate::rules::prelude::*;

declare_rule! {
    /// The task failed or was rejected.
    ///
    /// A canceled task is not a failure, and neither is an error mentioned in a progress note, or a
    /// sub-task's state that the agent relays.
    id: "task-failed",
    level: Severity::Error,
    group: Group::Lifecycle,
    scope: Scope::Agents,
    inherited: Inherited::Failure,
    effect: "an error in place of the answer",
    fix: "find the cause in the agent's log; if this failure is expected, pass --allow task-failed",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        let event = context.event;
        let before = context.before;
        let Some(status) = event.status.filter(|status| status.state.is_failure()) else {
            return;
        };
        if before.state() == Some(status.state) || !before.is_about_its_task(event) {
            return;
        }
        findings.report(&RULE, || {
            let verb = if status.state == State::Failed {
                "failed"
            } else {
                "was rejected"
            };
            let reason = event.message().map(|message| message.text());
            let draft = match reason.filter(|text| !text.trim().is_empty()) {
                Some(reason) => {
                    Draft::new(format!("the task {verb}: {}", quoted_at_length(&reason)))
                }
                None => Draft::new(format!("the task {verb}, and gives no reason"))
                    .fix("find the cause in the agent's log, and put it in the status's `message`"),
            };
            draft.at(event, status.name.span, "")
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn the_reason_is_quoted_once() {
        let finding = stream()
            .say(Failed, "No quota")
            .snapshot(Failed, &[])
            .fires(&RULE);
        assert_eq!(
            (finding.message.as_str(), finding.count),
            ("the task failed: \"No quota\"", 1)
        );
    }

    #[test]
    fn canceled_is_not_failed() {
        stream()
            .say(Working, "Error: retrying")
            .status(Canceled)
            .passes();
    }
}
