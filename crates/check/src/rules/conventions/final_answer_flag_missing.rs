use super::nothing_streamed;
use crate::channel::Channel;
use crate::rules::prelude::*;

declare_rule! {
    /// No chunk is flagged as the answer.
    ///
    /// It is on under `caipe`, where the flag is `is_final_answer`. Conventions name the flag under
    /// `flags.answer`. Only a completed task is judged.
    id: "final-answer-flag-missing",
    level: Severity::Warning,
    group: Group::Conventions,
    scope: Scope::A2a,
    opt_in: true,
    effect: "the client cannot tell narration from the answer while it streams",
    fix: "set the answer flag (`is_final_answer` in CAIPE) on every chunk of the answer",
    hidden_by: &[&nothing_streamed::RULE],
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    saw_flag: bool,
}

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, _: &mut Findings) {
        self.saw_flag |= context
            .content
            .iter()
            .any(|content| content.flags.has(Channel::Answer));
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        if !self.saw_flag && context.transcript.state() == Some(State::Completed) {
            findings.report(&RULE, || {
                Draft::new("no chunk is flagged as the final answer")
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn unflagged_chunks_are_reported_under_caipe() {
        stream()
            .artifact("streaming_result", "Hi")
            .artifact("final_result", "Hi")
            .done()
            .fires(&RULE);
    }

    #[test]
    fn a_flagged_chunk_is_fine() {
        stream()
            .caipe_answer("Hi")
            .artifact("final_result", "Hi")
            .done()
            .passes();
    }
}
