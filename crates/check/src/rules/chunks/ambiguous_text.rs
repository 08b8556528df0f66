use crate::rules::prelude::*;
use crate::transcript::AnswerSource;

declare_rule! {
    /// The answer's messages can be read as tokens or as growing snapshots.
    ///
    /// Text in statuses or in bare Messages has no `append` flag. After "1", the message "1." may add
    /// to it or replace it. The next message nearly always shows which. This fires when none does, so
    /// that the answer in the report is a guess.
    ///
    /// Artifacts are never ambiguous, and neither is a snapshot of several words.
    id: "ambiguous-text",
    level: Severity::Note,
    group: Group::Chunks,
    scope: Scope::A2a,
    effect: "one client shows a few characters twice, or another drops them",
    fix: then_the_whole_text!("stream the answer as an artifact, whose chunks say whether they append"),
    spec: Some(Spec::A2a("A2A 1.0 §4.2.2")),
}

#[derive(Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let transcript = context.transcript;
        let messages = match context.answer.source {
            AnswerSource::Progress => &transcript.progress,
            AnswerSource::Messages => &transcript.messages,
            _ => return,
        };
        let Some(guess) = messages.guess() else {
            return;
        };
        findings.report(&RULE, || {
            let reading = if guess.is_read_as_snapshot {
                "replacing"
            } else {
                "adding to"
            };
            let quote = quoted(&guess.message);
            let message = format!(
                "the message {quote} starts like the text before it, \
                 and was read as {reading} that text"
            );
            Draft::new(message).in_event(Some(guess.place.event))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::testing::*;

    fn in_statuses(messages: &[&str]) -> Stream {
        let stream = messages
            .iter()
            .fold(stream(), |stream, text| stream.say(Working, text));
        stream.status(Canceled)
    }

    #[test]
    fn a_guess_that_no_later_message_settles_is_reported() {
        let finding = in_statuses(&["1", "1."]).fires(&RULE);
        assert_eq!(finding.event, Some(3));
    }

    #[test]
    fn messages_that_settle_their_reading_pass() {
        in_statuses(&["1", "1.", "5"]).passes();
        in_statuses(&["1", "1.", "1.5"]).passes();
        in_statuses(&["It", "It works"]).passes();
    }

    #[test]
    fn a_guess_about_text_that_is_not_the_answer_passes() {
        stream()
            .say(Working, "1")
            .say(Working, "1.")
            .artifact("answer", "Oslo")
            .done()
            .passes();
    }
}
