use crate::rules::prelude::*;

declare_rule! {
    /// The reply takes over 20 s, or over 120 s if tools ran (`--max-total`).
    ///
    /// Tools count when their activity is on the wire.
    id: "slow-total",
    level: Severity::Warning,
    group: Group::Delivery,
    scope: Scope::Any,
    needs: Needs::TotalTime,
    inherited: Inherited::TotalWait,
    effect: "a long wait, in which clients and gateways may time out",
    fix: "look for the longest gaps in the timeline; if this is expected, raise --max-total",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let transcript = context.transcript;
        let limit = context.limits.total(!transcript.tools.events.is_empty());
        let timing = &transcript.timing;
        let Some(total) = context.metrics.total else {
            return;
        };
        let total = total.0.saturating_sub(timing.waited_for_people);
        if total > limit && !timing.awaits_a_person {
            findings.report(&RULE, || {
                Draft::new(format!(
                    "the reply took {} (limit {})",
                    seconds(total),
                    seconds(limit)
                ))
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    fn taking_24_s(stream: Stream) -> Stream {
        stream
            .artifact("a", "It")
            .after(8.0)
            .append(" is")
            .after(8.0)
            .append(" cold")
            .after(8.0)
            .append(".")
            .sealed()
            .done()
    }

    #[test]
    fn a_slow_reply_is_reported() {
        taking_24_s(stream()).fires(&RULE);
    }

    #[test]
    fn tools_earn_more_time() {
        taking_24_s(stream().say(Working, "lookup").flagged(&["tool_call"])).passes();
    }
}
