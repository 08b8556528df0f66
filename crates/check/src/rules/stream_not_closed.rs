use a2alab_capture::Ending;

use super::prelude::*;
use crate::options::Limits;

declare_rule! {
    /// The stream is still open 2 s after a terminal state or input-required.
    ///
    /// a2alab then closes it. At auth-required a stream may stay open.
    id: "stream-not-closed",
    level: Severity::Warning,
    group: Group::Delivery,
    effect: "a client that reads to the end hangs, although the answer is complete",
    fix: "end the response right after the final status",
    spec: Some("A2A 1.0 §3.1.2"),
}

#[derive(Debug, Default)]
pub struct Checker;

impl Check for Checker {
    fn finish(
        &mut self,
        FinishContext {
            transcript,
            exchange,
            settled_at,
            ..
        }: &FinishContext<'_>,
        findings: &mut Findings,
    ) {
        let Some((status, settled_at)) = transcript.status.as_ref().zip(*settled_at) else {
            return;
        };
        let lingered = exchange
            .ended_at()
            .is_some_and(|end| end.saturating_sub(settled_at) > Limits::CLOSE_GRACE);
        if lingered || exchange.ending() == Some(Ending::LeftOpen) {
            let message = format!(
                "the stream was still open {} after the task was {}",
                seconds(Limits::CLOSE_GRACE),
                status.state
            );
            findings.report(&RULE, || {
                Draft::new(message).in_event(Some(status.place.event))
            });
        }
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
    fn a_short_delay_or_a_pending_sign_in_is_fine() {
        answer("Hi").after(1.0).passes();
        stream().say(AuthRequired, "Sign in").after(5.0).passes();
    }
}
