use crate::rules::prelude::*;
use crate::transcript::AnswerSource;

declare_rule! {
    /// The task completes, and its answer is only in working statuses or in history.
    ///
    /// An answer in the completed status is fine.
    id: "answer-misplaced",
    level: Severity::Warning,
    group: Group::Chunks,
    scope: Scope::A2a,
    harm: Harm::Loss,
    effect: "a client that reads the finished task's artifacts shows nothing",
    fix: "send the whole answer as one artifact, just before the task completes",
    spec: Some(Spec::A2a("A2A 1.0 §3.7")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let transcript = context.transcript;
        let answer = context.answer;
        let place = match answer.source {
            AnswerSource::Progress => "working statuses",
            AnswerSource::History => "history",
            _ => return,
        };
        if transcript.state() == Some(State::Completed)
            && !transcript.has_attachment()
            && transcript.lost_events == 0
        {
            findings.report(&RULE, || {
                let message =
                    format!("the task completed with no artifact: its answer is only in {place}");
                Draft::new(message).at_text(&answer.text, 0..answer.text.as_str().len(), "")
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn an_answer_in_a_working_status_is_reported() {
        stream().say(Working, "It is cold.").done().fires(&RULE);
    }

    #[test]
    fn the_completed_status_may_hold_it() {
        stream()
            .say(Working, "Looking")
            .say(Completed, "It is cold.")
            .passes();
    }
}
