use std::ops::Range;

use a2alab_wire::json::Span;

use crate::nonce::Nonce;
use crate::rules::prelude::*;

declare_rule! {
    /// The stream holds something from another user's conversation.
    ///
    /// `a2alab load` turns `{{nonce}}` in a message into a word that names the conversation, such as
    /// `nonce-3fa9c2d1-17t1`. The rule fires on a stream that shows the word of another one: in the
    /// answer, even when chunks split it, or anywhere else in an event. Ask the agent to repeat the word:
    /// text that never holds it cannot show a mix-up.
    ///
    /// Under `load`, it also fires on a stream whose task id an open stream of another conversation
    /// already has. A capture of one stream cannot show that.
    ///
    /// The word from an earlier turn of the same conversation is fine.
    id: "cross-talk",
    level: Severity::Error,
    group: Group::Content,
    scope: Scope::Any,
    harm: Harm::Shown,
    inherited: Inherited::SameRule,
    effect: "one user gets what was meant for another",
    fix: "keep buffers, queues and history for each task or context, and none on the agent or its module",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    /// The request is known. A bare body has none, and so does not say whose a nonce is.
    has_read_the_request: bool,
    /// The nonce of this conversation, from its request.
    own: Option<Nonce>,
}

impl Checker {
    /// Finds another conversation's nonce in `text`, and returns the finding with its range.
    fn foreign_in(&self, text: &str) -> Option<(Draft, Range<usize>)> {
        let (nonce, range) = Nonce::foreign_in(text, self.own)?;
        let of_run = if self.own.is_some_and(|own| own.run == nonce.run) {
            ""
        } else {
            " in another run"
        };
        let message = format!(
            "the stream shows the nonce of conversation {}{of_run}",
            nonce.conversation
        );
        Some((Draft::new(message), range))
    }
}

impl Check for Checker {
    #[inline]
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        let event = context.event;
        if !self.has_read_the_request
            && let Some(request) = &context.exchange.request
        {
            self.has_read_the_request = true;
            self.own = Nonce::all_in(&request.body).next().map(|(nonce, _)| nonce);
        }
        if self.own.is_some()
            && let Some((draft, range)) = self.foreign_in(event.text)
        {
            findings.report(&RULE, || draft.at(event, Span::new(range), ""));
        }
    }

    fn text(&mut self, context: &TextContext<'_>, findings: &mut Findings) {
        let sourced_text = context.sourced_text;
        if self.has_read_the_request
            && !findings.has(&RULE)
            && let Some((draft, range)) = self.foreign_in(sourced_text.as_str())
        {
            findings.report(&RULE, || draft.at_text(sourced_text, range, ""));
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        if context.exchange.shares_its_task
            && let Some(id) = &context.transcript.task_id
        {
            findings.report(&RULE, || {
                Draft::new(format!(
                    "an open stream of another conversation has the task id {}",
                    quoted(id)
                ))
                .fix("give each task an id of its own, such as a UUID")
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    const OWN: &str = "Repeat nonce-3fa9c2d1-17t2";

    #[test]
    fn a_foreign_nonce_is_found_across_chunks_and_outside_the_answer() {
        stream()
            .chunks(&["It is non", "ce-3fa9c2d1-1", "t1."])
            .done()
            .asked(OWN)
            .fires(&RULE);
        stream()
            .artifact("answer", "Done.")
            .edit(
                r#""artifactId""#,
                r#""description":"nonce-3fa9c2d1-170t1","artifactId""#,
            )
            .done()
            .asked(OWN)
            .fires(&RULE);
        answer("It nonce-3fa9c2d1-6is t1.").asked(OWN).fires(&RULE);
        answer("It is nonce-00000000-17t2.").asked(OWN).fires(&RULE);
    }

    #[test]
    fn its_own_nonces_and_a_piece_of_one_are_fine() {
        for text in [
            "It was nonce-3fa9c2d1-17t1, and is nonce-3fa9c2d1-17t2.",
            "It is nonce-3fa9c2d1-1",
            "A nonce-é word",
        ] {
            answer(text).asked(OWN).passes();
        }
    }

    #[test]
    fn a_bare_body_does_not_say_whose_a_nonce_is() {
        answer("It is nonce-3fa9c2d1-17t1.").passes();
    }
}
