use a2alab_wire::a2a::JsonEncoding;

use super::event_after_terminal;
use crate::rules::prelude::*;
use crate::rules::protocol::mixed_versions;

declare_rule! {
    /// On 0.3, `final` does not mark the last event.
    ///
    /// Fires when a terminal status lacks `final: true`, or when events follow one that has it.
    ///
    /// 1.0 has no such flag. A closing input-required status may have it or not.
    id: "final-flag",
    level: Severity::Warning,
    group: Group::Lifecycle,
    scope: Scope::A2a,
    effect: "a client that goes by `final` keeps waiting, or stops before the answer",
    fix: "set `final: true` on the last status update, and on no other",
    spec: Some(Spec::A2a("A2A 0.3 §7.2.2")),
    hidden_by: &[&event_after_terminal::RULE, &mixed_versions::RULE],
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    /// The `final: true` of the last event, if it had one.
    marked_final: Option<Box<Excerpt>>,
    /// The findings so far. They count unless the stream turns out to be 1.0.
    faults: Occurrences,
}

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, _: &mut Findings) {
        let event = context.event;
        if event.kind.is_reply()
            && let Some(marked) = self.marked_final.take()
        {
            self.faults.add(|| {
                let message = format!(
                    "{} follows the status marked `final`",
                    event.kind.described()
                );
                Draft::new(message)
                    .at(event, event.span, "")
                    .with_excerpt(*marked)
            });
        }
        let Some(a2a) = event.a2a else { return };
        let flag = a2a.is_final;
        if flag.is_set {
            self.marked_final = flag
                .span
                .map(|span| Box::new(Excerpt::of_event(event, span, "clients stop here")));
        } else if event.kind == Kind::Status
            && let Some(status) = event.status
            && status.state.is_terminal()
        {
            self.faults.add(|| {
                let message = format!("the {} status lacks `final: true`", status.state);
                Draft::new(message).at(event, flag.span.unwrap_or(status.name.span), "")
            });
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        if context.detected.a2a.encoding() != Some(JsonEncoding::Proto10) {
            findings.report_all(&RULE, &mut self.faults);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_missing_or_early_flag_is_reported() {
        stream_0_3()
            .say(Completed, "Hi")
            .edit(r#""final":true"#, r#""final":false"#)
            .fires(&RULE);
        stream_0_3()
            .status(Working)
            .edit(r#""final":false"#, r#""final":true"#)
            .say(Completed, "Hi")
            .fires(&RULE);
    }

    #[test]
    fn a_closing_question_may_be_final() {
        stream_0_3().say(InputRequired, "Which city?").passes();
    }
}
