use std::time::Duration;

use a2alab_wire::a2a::request::Operation;

use crate::hops::between;
use crate::rules::delivery::{buffered_stream, slow_first_content};
use crate::rules::prelude::*;

declare_rule! {
    /// A service got its answer as a stream, and sent it in one lump at the end.
    ///
    /// Fires when a model or a peer took a second or more, streamed the answer for most of a second,
    /// and the service sent none of it until that stream was over.
    ///
    /// It does not fire if the caller did not ask for a stream, or if another model or a tool had to
    /// read the whole text first.
    id: "stream-held",
    level: Severity::Warning,
    group: Group::Hops,
    scope: Scope::Agents,
    effect: "a frozen screen, and then the whole answer at once",
    fix: "send each chunk on as it arrives, and switch on the framework's token streaming, which is often off by default",
}

const SHORTEST_CALL: Duration = Duration::from_secs(1);
/// From the first chunk to the last.
const SHORTEST_STREAM: Duration = Duration::from_millis(750);
const FEWEST_CHUNKS: usize = 3;

static REPLACED_RULES: [&Rule; 1] = [&buffered_stream::RULE];
static REPLACED_IF_IT_CAUSED_THE_WAIT: [&Rule; 2] =
    [&buffered_stream::RULE, &slow_first_content::RULE];

#[derive(Default)]
pub(in crate::rules) struct HopChecker;

impl HopCheck for HopChecker {
    fn hop(&mut self, hop: Hop<'_>) -> Option<HopDraft> {
        // In other protocols, the reply shows whether a stream was asked for.
        let operation = hop.summary.request.operation;
        let asked_for_a_stream = operation.map_or(hop.run.events > 1, |it| it == Operation::Stream);
        if !asked_for_a_stream || !hop.is_completed_turn() {
            return None;
        }
        let mut calls = hop.children().rev();
        let source = calls.find(|call| call.kind != HopKind::Tool && hop.passes_on(call))?;
        let streamed_for = between(source.first_text_at(), source.last_text_at());
        let is_held = source.duration() >= SHORTEST_CALL
            && streamed_for >= SHORTEST_STREAM
            && source.run.details.chunks.borders.len() + 1 >= FEWEST_CHUNKS
            && source.last_text_at() <= hop.first_text_at()
            && !hop
                .children()
                .any(|call| call.id > source.id && call.was_given(&source));
        if !is_held {
            return None;
        }
        let draft = Draft::new(format!(
            "{} streamed the answer for {}, and {} sent none of it until the end",
            source.name(),
            seconds(streamed_for),
            hop.name()
        ));
        let could_begin_after = between(hop.start, source.first_text_at());
        let replaced = if could_begin_after <= hop.run.details.limits.first_content {
            &REPLACED_IF_IT_CAUSED_THE_WAIT[..]
        } else {
            &REPLACED_RULES[..]
        };
        Some(HopDraft::new(&RULE, draft).replacing(replaced))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::hops::*;

    #[test]
    fn a_stream_that_is_sent_on_only_at_its_end_is_held() {
        for source in [model(ASK), agent("sub", ASK)] {
            let system = front(ANSWER, [source.says(ANSWER).over(2.0)]).holds_back();
            fires(&system, &RULE, "front", "front");
        }
    }

    #[test]
    fn a_stream_that_is_relayed_or_short_or_not_wanted_is_not_held() {
        let slow = || model(ASK).says(ANSWER).over(2.0);
        for system in [
            front(ANSWER, [slow()]),
            front(ANSWER, [model(ASK).says(ANSWER).over(0.5)]).holds_back(),
            front(ANSWER, [slow()]).holds_back().blocking(),
            front(ANSWER, [slow(), model(ANSWER).says("Safe.")]).holds_back(),
            front(ANSWER, [slow(), tool("moderate", ANSWER).says("Safe.")]).holds_back(),
            front("It is at noon.", [slow()]).holds_back(),
        ] {
            does_not_fire(&system, &RULE);
        }
    }
}
