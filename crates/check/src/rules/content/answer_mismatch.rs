use super::{marker_leak, metadata_leak, reasoning_leak};
use crate::rules::chunks::{cumulative_append, repeated_chunk};
use crate::rules::conventions::narration_leak;
use crate::rules::prelude::*;
use crate::text::words::{ends_a_sentence, is_spread_through, similarity, words};
use crate::transcript::{Artifact, Replacement, SourcedText};

declare_rule! {
    /// The final text mostly matches what was streamed, but not quite.
    ///
    /// Fires when a final artifact or a replacement has words lost, added, changed or reordered.
    ///
    /// Outer white space and part borders may differ. Progress notes, a placeholder, and narration in
    /// front of the answer may be left out.
    id: "answer-mismatch",
    level: Severity::Warning,
    group: Group::Content,
    scope: Scope::Agents,
    effect: "the text changes under the reader's eyes, and what is stored is not what was read",
    fix: "build the final text from the very chunks that were streamed, and check that none is dropped",
    hidden_by: &[
        &cumulative_append::RULE,
        &marker_leak::RULE,
        &metadata_leak::RULE,
        &reasoning_leak::RULE,
        &narration_leak::RULE,
        &repeated_chunk::RULE,
    ],
}

#[derive(Debug, Default)]
pub struct Checker;

impl Check for Checker {
    fn replaced(
        &mut self,
        replacement @ Replacement {
            old,
            new,
            is_last,
            event,
        }: &Replacement<'_>,
        findings: &mut Findings,
    ) {
        let is_closing = *is_last || event.state().is_some_and(State::ends_turn);
        let was_streamed = old.text.piece_count() > 1;
        // Snapshots grow by design. Appended chunks should already have had every word.
        let may_grow = !old.was_appended_to || !is_closing;
        if !was_streamed || !old.holds_answer_text() || (may_grow && replacement.keeps_old_text()) {
            return;
        }
        // Every streamed word in its order, among many others, is what a buffer shared between users gives.
        let is_diluted = !may_grow && is_spread_through(old.text.as_str(), &new.text);
        let likeness = if is_diluted { 0.0 } else { 0.6 };
        if let Some(difference) = Difference::between(&old.text, &new.text, likeness) {
            findings.report(&RULE, || {
                difference
                    .draft(&old.text, &new.text)
                    .in_event(Some(event.number))
            });
        }
    }

    fn finish(
        &mut self,
        FinishContext {
            transcript, answer, ..
        }: &FinishContext<'_>,
        findings: &mut Findings,
    ) {
        if !transcript.claims_success() {
            return;
        }
        let mut compare = |streamed: &SourcedText, last: &SourcedText, likeness| {
            if let Some(difference) = Difference::between(streamed, last.as_str(), likeness) {
                let event = last.place_of(difference.in_final).map(|place| place.event);
                findings.report(&RULE, || {
                    difference.draft(streamed, last.as_str()).in_event(event)
                });
            }
        };
        if let Some(streamed) = &answer.streamed {
            compare(streamed, &answer.text, 0.6);
        }
        let mut artifacts = transcript
            .artifacts
            .iter()
            .rev()
            .filter(|artifact| artifact.holds_answer_text());
        let is_whole = |artifact: &&Artifact| !artifact.was_appended_to;
        if let Some(last) = artifacts.next().filter(is_whole)
            && let Some(streamed) = artifacts.find(|artifact| !is_whole(artifact))
        {
            // Two results may be alike without one being meant as the other.
            compare(
                &streamed.text,
                &last.text,
                if answer.declared.is_some() { 0.6 } else { 0.8 },
            );
        }
    }
}

/// The offsets at which two texts first part ways.
struct Difference {
    in_streamed: usize,
    in_final: usize,
}

impl Difference {
    fn between(streamed: &SourcedText, last: &str, likeness: f64) -> Option<Self> {
        let text = streamed.as_str();
        let drops_only_a_lead_in =
            text.trim_end()
                .strip_suffix(last.trim())
                .is_some_and(|lead_in| {
                    lead_in.trim().is_empty() || ends_a_sentence(lead_in) || !lead_in.ends_with(' ')
                });
        if drops_only_a_lead_in {
            return None;
        }
        let (mut before, mut after) = (words(text), words(last));
        let (a, b) = std::iter::repeat_with(|| (before.next(), after.next()))
            .find(|(a, b)| a != b || a.is_none())?;
        let offset = |word: Option<&str>, of: &str| {
            word.map_or(of.len(), |word| word.as_ptr().addr() - of.as_ptr().addr())
        };
        let only_spaces_differ = || {
            text.split_whitespace()
                .flat_map(str::chars)
                .eq(last.split_whitespace().flat_map(str::chars))
        };
        (a != b && (similarity(text, last) >= likeness || only_spaces_differ())).then(|| Self {
            in_streamed: offset(a, text),
            in_final: offset(b, last),
        })
    }

    fn draft(&self, streamed: &SourcedText, last: &str) -> Draft {
        let word_at =
            |text: &str, at: usize| at..at + words(&text[at..]).next().map_or(0, str::len);
        Draft::new("the final text differs from what was streamed")
            .within(
                streamed,
                word_at(streamed.as_str(), self.in_streamed),
                "as streamed",
            )
            .showing(Some(Excerpt::of_text(
                last,
                word_at(last, self.in_final),
                "in the final text",
            )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    const DELTAS: [&str; 3] = ["The fence comes", " to 1,580 pounds", " including labour."];

    fn in_statuses(texts: &[&str]) -> Stream {
        texts
            .iter()
            .fold(stream(), |stream, text| stream.say(Working, text))
    }

    #[test]
    fn a_changed_or_lost_word_is_reported_wherever_it_was_streamed() {
        let changed = "The fence comes to 1,850 pounds including labour.";
        stream()
            .chunks(&DELTAS)
            .artifact("answer", changed)
            .sealed()
            .done()
            .fires(&RULE);
        stream()
            .chunks(&DELTAS)
            .artifact("final", changed)
            .done()
            .fires(&RULE);
        in_statuses(&DELTAS)
            .artifact("a", changed)
            .done()
            .fires(&RULE);
        in_statuses(&DELTAS[..2])
            .artifact("a", &DELTAS.concat())
            .done()
            .fires(&RULE);
    }

    #[test]
    fn notes_narration_and_white_space_are_fine() {
        let whole = DELTAS.concat();
        stream()
            .chunks(&DELTAS)
            .artifact("answer", &format!("{whole}\n"))
            .sealed()
            .done()
            .passes();
        in_statuses(&[
            "Pricing the fence",
            DELTAS[0],
            "Checking stock...",
            DELTAS[1],
            DELTAS[2],
            "Done",
        ])
        .artifact("a", &whole)
        .done()
        .passes();
        in_statuses(&["Let me", " see. ", DELTAS[0], DELTAS[1], DELTAS[2]])
            .artifact("a", &whole)
            .done()
            .passes();
        in_statuses(&["The fence is being priced", "The labour is being priced"])
            .artifact("a", &whole)
            .done()
            .passes();
    }

    #[test]
    fn a_final_text_with_other_answers_mixed_in_is_reported_but_not_one_that_shares_a_few_words() {
        let own = [
            "The fence comes to",
            " 1,580 pounds, including",
            " labour and all the posts.",
        ];
        let mixed: String = own
            .concat()
            .split(' ')
            .map(|word| format!("{word} rain is due "))
            .collect();
        stream()
            .chunks(&own)
            .artifact("answer", &mixed)
            .sealed()
            .done()
            .fires(&RULE);
        let long = "Let the posts set, then tell me if I should check the line of the fence before we paint it.";
        stream()
            .chunks(&["Let me", " check the fence"])
            .artifact("answer", long)
            .sealed()
            .done()
            .passes();
    }
}
