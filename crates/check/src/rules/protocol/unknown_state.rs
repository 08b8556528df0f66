use a2alab_wire::a2a::JsonEncoding;
use a2alab_wire::state::CANCELLED_IN_0_3;

use crate::rules::prelude::*;

declare_rule! {
    /// A task is in a state that A2A does not have.
    ///
    /// Fires on any name outside the eight real states, on `unknown` and `TASK_STATE_UNSPECIFIED`, and
    /// on `TASK_STATE_CANCELLED` in a 1.0 stream.
    ///
    /// That last spelling is right on 0.3 HTTP+JSON.
    id: "unknown-state",
    level: Severity::Error,
    group: Group::Protocol,
    scope: Scope::A2a,
    harm: Harm::Loss,
    effect: "clients reject the event, or cannot tell whether the task is over",
    fix: "use submitted, working, input-required, auth-required, completed, failed, canceled or rejected, as the version spells them",
    spec: Some(Spec::A2a("A2A 1.0 §4.1.3")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    /// Statuses with 0.3's spelling of the canceled state. They count only on 1.0.
    old_spelling: Occurrences,
}

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        let event = context.event;
        let Some(status) = event.status else { return };
        let name = &status.name;
        if status.state == State::Unknown {
            findings.report(&RULE, || {
                Draft::new(format!("{} is no A2A state", quoted(&name.value)))
                    .at(event, name.span, "")
            });
        } else if name.value == CANCELLED_IN_0_3 {
            self.old_spelling.add(|| {
                Draft::new("1.0 spells the canceled state with one L")
                    .at(event, name.span, "")
                    .fix("send TASK_STATE_CANCELED")
            });
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        if context.detected.a2a.encoding() == Some(JsonEncoding::Proto10) {
            findings.report_all(&RULE, &mut self.old_spelling);
        }
    }
}

#[cfg(test)]
mod tests {
    use a2alab_wire::a2a::{Binding, Version};

    use super::*;
    use crate::testing::*;

    #[test]
    fn an_invented_state_and_the_old_spelling_are_reported() {
        stream_0_3()
            .artifact("a", "Hi")
            .done()
            .edit("completed", "done")
            .fires(&RULE);
        stream()
            .status(Canceled)
            .edit("CANCELED", "CANCELLED")
            .fires(&RULE);
    }

    #[test]
    fn two_ls_are_right_on_0_3_http_json() {
        empty()
            .speaking(Version::V03, Binding::Rest)
            .snapshot(Working, &[])
            .status(Canceled)
            .passes();
    }
}
