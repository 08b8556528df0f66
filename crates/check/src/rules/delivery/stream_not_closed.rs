use a2alab_capture::Ending;

use crate::options::Limits;
use crate::rules::prelude::*;
use crate::transcript::TurnEnd;

declare_rule! {
    /// The stream is still open 2 s after a terminal state, input-required or a bare Message.
    ///
    /// a2alab then closes it. At auth-required a stream may stay open.
    id: "stream-not-closed",
    level: Severity::Warning,
    group: Group::Delivery,
    scope: Scope::Any,
    needs: Needs::EventTimes,
    effect: "a client that reads to the end hangs, although the answer is complete",
    fix: "end the response right after the final status",
    spec: Some(Spec::A2a("A2A 1.0 §3.1.2")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let transcript = context.transcript;
        if transcript.turn.should_close_since.is_none() {
            return;
        }
        let lingered = transcript.turn.lingered_until(context.exchange.ended_at());
        if !lingered && context.exchange.ending() != Some(Ending::LeftOpen) {
            return;
        }
        let (ending, event) = match (transcript.turn.end, &transcript.status) {
            (Some(TurnEnd::State(state)), Some(status)) => {
                (format!("the task was {state}"), status.place.event)
            }
            (Some(TurnEnd::Message), _) => ("its Message".to_owned(), transcript.events),
            (Some(TurnEnd::Stop), _) => ("its finish reason".to_owned(), transcript.events),
            // The error is the fault, and clients stop reading at it.
            _ => return,
        };
        let message = format!(
            "the stream was still open {} after {ending}",
            seconds(Limits::CLOSE_GRACE)
        );
        findings.report(&RULE, || Draft::new(message).in_event(Some(event)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn an_open_stream_is_reported_and_the_wait_is_not_counted() {
        let left_open = || answer("Hi").after(2.0).ending(Ending::LeftOpen);
        left_open().fires(&RULE);
        assert_eq!(left_open().run().metrics.total.unwrap().0.as_secs(), 0);
    }

    #[test]
    fn a_stream_that_stays_open_after_its_message_is_reported() {
        let finding = empty()
            .message("Hi")
            .after(2.0)
            .ending(Ending::LeftOpen)
            .fires(&RULE);
        assert!(finding.message.ends_with("after its Message"));
        empty().message("Hi").after(1.0).passes();
    }

    #[test]
    fn a_short_delay_or_a_pending_sign_in_is_fine() {
        answer("Hi").after(1.0).passes();
        stream().say(AuthRequired, "Sign in").after(5.0).passes();
    }
}
