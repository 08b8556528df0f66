use a2alab_wire::protocols::Speaker;
use foldhash::HashSet;

use crate::rules::prelude::*;
use crate::rules::recent::Recent;
use crate::summary::Digest;
use crate::text::phrase::Phrase;

declare_rule! {
    /// A service calls its model on a later turn with nothing of the earlier ones.
    ///
    /// Fires when a message has the `contextId` of an earlier turn, and no request to the model has
    /// an earlier answer or the words of that turn.
    ///
    /// A summary of the conversation is enough. It does not fire if the provider keeps the history,
    /// as with `previous_response_id`, or if the model only routes or guards, and gives no answer.
    id: "context-lost",
    level: Severity::Warning,
    group: Group::Hops,
    scope: Scope::A2a,
    effect: "an agent that has forgotten what was just said",
    fix: "keep the conversation under its `contextId`, not under the task's id, and give the model the earlier turns",
}

/// A shorter word is too common to show anything.
const SHORTEST_WORD: usize = 4;
/// How many words are kept of each text of a turn.
const MOST_WORDS: usize = 48;

#[derive(Default)]
pub(in crate::rules) struct HopChecker {
    /// The latest turn of each context.
    turns: Recent<Turn>,
}

struct Turn {
    ended: jiff::Timestamp,
    /// The words of its message, its answer and any summary that its system prompt did not have.
    words: Vec<Digest>,
}

impl HopCheck for HopChecker {
    fn hop(&mut self, hop: Hop<'_>) -> Option<HopDraft> {
        let key = Digest::of((hop.service, hop.summary.reply.context?));
        if hop.kind != HopKind::Message || hop.went_wrong() {
            return None;
        }
        let earlier = self.turns.replace(key, Turn::of(hop))?;
        let goes_on = hop.summary.request.context.is_some() || hop.summary.request.task.is_some();
        let requests = hop.model_calls().filter_map(|model| model.asked());
        // Its answer may be one field of a model's JSON.
        let gives_the_answer = |model: Hop<'_>| hop.passes_on(&model) || model.passes_on(&hop);
        let is_judged = goes_on
            && earlier.ended <= hop.start
            && !hop.may_lack_model_calls
            && hop.model_calls().any(gives_the_answer);
        let first = requests.clone().next().filter(|_| is_judged)?;

        let has_history = first
            .messages
            .iter()
            .any(|message| message.role != Speaker::User)
            || requests.clone().any(|asked| {
                let is_answer = |role, calls: &[_]| role == Speaker::Assistant && calls.is_empty();
                let mut messages = asked.messages.iter();
                messages.any(|message| is_answer(message.role, &message.tool_calls))
            });
        if has_history || first.previous_response_id.is_some() || earlier.shows_in(hop) {
            return None;
        }
        let message = format!(
            "{} called its model with nothing of the earlier turn of this conversation",
            hop.name()
        );
        Some(HopDraft::new(&RULE, Draft::new(message)))
    }
}

impl Turn {
    fn of(hop: Hop<'_>) -> Self {
        let systems = hop
            .model_calls()
            .filter_map(|model| model.asked()?.system.as_deref());
        let system = Phrase::of(&systems.collect::<Vec<_>>().join("\n"));
        let in_system: HashSet<_> = system.words().collect();
        let answer = Phrase::of(hop.answer());
        let is_distinctive = |word: &&str| word.len() >= SHORTEST_WORD || !word.is_ascii();
        let first_words = |phrase: &Phrase| -> Vec<_> {
            let words = phrase.words().filter(is_distinctive);
            let words = words.filter(|word| !in_system.contains(word));
            words.take(MOST_WORDS).map(Digest::of).collect()
        };
        let last_model = hop.model_calls().next_back();
        let summary = Phrase::of(last_model.map_or("", |model| model.node().answer()));
        Self {
            ended: hop.end,
            words: [&hop.prompt, &answer, &summary]
                .into_iter()
                .flat_map(first_words)
                .collect(),
        }
    }

    /// Returns whether a request of a later turn has one of its words, or if that cannot be told.
    fn shows_in(&self, hop: Hop<'_>) -> bool {
        let said_now: HashSet<_> = hop.prompt.words().map(Digest::of).collect();
        let own_words = self.words.iter().filter(|word| !said_now.contains(word));
        let own_words: HashSet<_> = own_words.collect();
        let has_one = |model: Hop<'_>| {
            let asked = model.asked();
            let users = asked.iter().flat_map(|asked| &asked.messages);
            let users = users.filter(|message| message.role == Speaker::User);
            let system = asked.and_then(|asked| asked.system.as_ref());
            users
                .map(|message| &message.text)
                .chain(system)
                .any(|text| {
                    let text = Phrase::of(text);
                    text.words()
                        .any(|word| own_words.contains(&Digest::of(word)))
                })
        };
        own_words.is_empty() || hop.model_calls().any(has_one)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::hops::*;

    const NEXT: &str = "And on Sundays?";

    fn two_turns(context: &str, second_call: TestHop) -> [TestHop; 2] {
        let second = agent("front", NEXT).in_context(context).says("At one.");
        [
            front(ANSWER, [model(ASK).says(ANSWER)]).in_context("c"),
            second.calls([second_call.says("At one.")]),
        ]
    }

    #[test]
    fn a_later_turn_with_no_history_has_lost_its_context() {
        fires(two_turns("c", model(NEXT)), &RULE, "front", "front");
    }

    #[test]
    fn a_router_needs_no_history_and_a_summary_may_have_other_words() {
        let routed = |prompt, answer| {
            let peer = agent("sub", prompt).in_context("c").says(answer);
            let turn = agent("front", prompt).in_context("c").says(answer);
            turn.calls([model(prompt).says("travel"), peer])
        };
        does_not_fire([routed(ASK, ANSWER), routed(NEXT, "At one.")], &RULE);

        let summary = "Customer knows their boat schedule.";
        let [first, second] = two_turns("c", model(NEXT).system(summary));
        is_clean([first.calls([model(ANSWER).says(summary)]), second]);
    }

    #[test]
    fn any_trace_of_the_earlier_turn_is_enough() {
        for turns in [
            two_turns("c", model(NEXT).after_turn(ASK, ANSWER)),
            two_turns(
                "c",
                model(NEXT).system("So far: the user asked about a ferry."),
            ),
            two_turns("c", model(NEXT).after_response("resp_1")),
            two_turns("another", model(NEXT)),
            two_turns("c", agent("sub", NEXT)),
        ] {
            is_clean(turns);
        }
    }
}
