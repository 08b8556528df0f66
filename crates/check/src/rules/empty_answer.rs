use a2alab_capture::Ending;
use a2alab_wire::protocols::Dialect;

use super::prelude::*;
use crate::content::Channel;

declare_rule! {
    /// The agent reports success, but sent no text, data or file.
    ///
    /// Thoughts, narration and tool activity are not an answer.
    ///
    /// Data alone or a file alone is one, and so is a reply in the completed status. A canceled or
    /// interrupted task owes none.
    id: "empty-answer",
    level: Severity::Error,
    group: Group::Content,
    harm: Harm::InAnswer,
    effect: "an empty bubble, or \"(no reply)\"",
    fix: "send the result before completing, and end the task as `failed` when there is none",
    hidden_by: &["limit-exceeded"],
}

#[derive(Debug, Default)]
pub struct Checker;

impl Check for Checker {
    fn finish(
        &mut self,
        outcome @ FinishContext {
            transcript, answer, ..
        }: &FinishContext<'_>,
        findings: &mut Findings,
    ) {
        // Nova's reply is over when its stream closes, with or without a finish frame.
        let nova_is_done = outcome.form.dialect() == Some(Dialect::Nova)
            && outcome.exchange.ending() == Some(Ending::Closed)
            && outcome.stray_text.is_none()
            && !transcript.timing.awaits_a_person
            && !findings.has(&super::rpc_error::RULE);
        if !(transcript.claims_success() || nova_is_done)
            || !answer.text.is_blank()
            || transcript.has_attachment()
            || transcript.lost_events > 0
        {
            return;
        }
        let what = if nova_is_done {
            "the stream ended with no answer"
        } else if transcript.has_task {
            "the task completed with no answer"
        } else {
            "the reply is an empty Message"
        };
        let draft = match Channel::ALL
            .into_iter()
            .find(|channel| !transcript.aside(*channel).is_blank())
        {
            Some(channel) => {
                let text = transcript.aside(channel);
                Draft::new(what).within(
                    text,
                    0..text.as_str().len(),
                    format!("this is flagged as {}", channel.name()),
                )
            }
            None => Draft::new(what),
        };
        findings.report(&RULE, || {
            draft.in_event(Some(
                transcript
                    .status
                    .as_ref()
                    .map_or(1, |status| status.place.event),
            ))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn nothing_blanks_and_thoughts_are_no_answer() {
        stream().done().fires(&RULE);
        empty().message(" \n").fires(&RULE);
        stream()
            .say(Working, "Hmm")
            .flagged(&["thought"])
            .done()
            .fires(&RULE);
    }

    #[test]
    fn a_file_is_an_answer() {
        stream()
            .artifact("a", "")
            .edit(r#""text":"""#, r#""url":"https://files.invalid/a""#)
            .done()
            .passes();
    }
}
