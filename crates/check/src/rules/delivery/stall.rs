use std::time::Duration;

use crate::rules::prelude::*;
use crate::transcript::Transcript;

declare_rule! {
    /// No event arrives for 10 s once the stream has begun (`--max-gap`).
    ///
    /// Comments do not count as events. A task that waits for the user is not stalled.
    id: "stall",
    level: Severity::Warning,
    group: Group::Delivery,
    scope: Scope::AgentsAndModels,
    needs: Needs::EventTimes,
    inherited: Inherited::Silence,
    effect: "the screen freezes part-way, and an idle timeout may cut the connection",
    fix: "send a working status every few seconds during long steps, with no text once the answer is out",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        let event = context.event;
        if let Some(gap) = stalled_for(context.before, event.at, context.limits.gap) {
            findings.report(&RULE, || {
                Draft::new(format!(
                    "no event for {} (limit {})",
                    seconds(gap),
                    seconds(context.limits.gap)
                ))
                .at(event, event.span, "this ended the silence")
            });
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let transcript = context.transcript;
        if transcript.expects_an_end
            && let Some(gap) =
                stalled_for(transcript, context.exchange.ended_at(), context.limits.gap)
        {
            let message = format!(
                "no event for {} after the last one (limit {})",
                seconds(gap),
                seconds(context.limits.gap)
            );
            findings.report(&RULE, || {
                Draft::new(message).in_event(Some(transcript.events))
            });
        }
    }
}

/// Returns the time since the last event, if it is over `limit` and the task is still running.
fn stalled_for(
    transcript: &Transcript,
    now: Option<Duration>,
    limit: Duration,
) -> Option<Duration> {
    let gap = transcript.timing.gap_before(now?)?;
    (gap > limit && !transcript.has_final_state()).then_some(gap)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn pings_do_not_end_a_silence() {
        stream()
            .artifact("a", "Hi")
            .after(6.0)
            .raw(": ping\n\n")
            .after(6.0)
            .done()
            .fires(&RULE);
    }

    #[test]
    fn waiting_for_a_sign_in_is_fine() {
        stream()
            .say(AuthRequired, "Sign in")
            .after(15.0)
            .say(Completed, "Hi")
            .passes();
    }
}
