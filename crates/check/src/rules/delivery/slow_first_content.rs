use crate::rules::prelude::*;

declare_rule! {
    /// No text arrives for 5 s (`--max-first-content`).
    ///
    /// Any text from the agent counts, a progress note too, and so does data or a file. An error, or
    /// the reason why the task failed, does not.
    id: "slow-first-content",
    level: Severity::Warning,
    group: Group::Delivery,
    scope: Scope::Agents,
    needs: Needs::EventTimes,
    inherited: Inherited::FirstWait,
    effect: "nothing to read for so long that the agent seems dead",
    fix: "send a working status with a short note before slow work begins",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let transcript = context.transcript;
        let metrics = &context.metrics;
        let first_text = metrics.first_content.map(|time| time.0);
        let first = [first_text, transcript.timing.first_attachment]
            .into_iter()
            .flatten()
            .min();
        // A HAR file has a total, but says nothing of when each event came.
        let is_timed = transcript.events == 0 || metrics.first_event.is_some();
        let waited = match (first, metrics.total) {
            (Some(first), _) => first,
            (None, Some(total)) if is_timed => total.0,
            (None, _) => return,
        };
        if waited > context.limits.first_content {
            let what = if first.is_some() {
                "the first text came after"
            } else {
                "no text had come after"
            };
            let draft = Draft::new(format!(
                "{what} {} (limit {})",
                seconds(waited),
                seconds(context.limits.first_content)
            ));
            findings.report(&RULE, || {
                draft.in_event(transcript.timing.first_content.map(|place| place.event))
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_status_without_text_is_not_content() {
        stream()
            .status(Working)
            .after(6.0)
            .artifact("a", "Hi")
            .done()
            .fires(&RULE);
    }

    #[test]
    fn the_reason_for_a_failure_is_not_content() {
        let run = stream().after(1.0).say(Failed, "No quota").run();
        assert_eq!(run.metrics.first_content, None);
        let run = stream().after(1.0).say(InputRequired, "Which day?").run();
        assert!(run.metrics.first_content.is_some());
    }

    #[test]
    fn a_progress_note_is() {
        stream()
            .say(Working, "Searching")
            .after(6.0)
            .artifact("a", "Hi")
            .done()
            .passes();
    }
}
