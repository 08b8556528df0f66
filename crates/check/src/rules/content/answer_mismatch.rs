use super::{marker_leak, metadata_leak, reasoning_leak};
use crate::rules::chunks::{cumulative_append, repeated_chunk};
use crate::rules::conventions::narration_leak;
use crate::rules::prelude::*;
use crate::text::words::{ends_a_sentence, is_spread_through, offset_in, similarity, words};
use crate::transcript::{Artifact, Replacement, SourcedText};

declare_rule! {
    /// The final text mostly matches what was streamed, but not quite.
    ///
    /// Fires when a final artifact or a replacement has words lost, added, changed or reordered.
    ///
    /// Outer white space and part borders may differ. Progress notes, a placeholder, and narration in
    /// front of the answer may be left out. Artifacts whose names show two results are not compared, and
    /// a revision that the user asked for may differ from its draft.
    id: "answer-mismatch",
    level: Severity::Warning,
    group: Group::Content,
    scope: Scope::AgentsAndModels,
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
pub(in crate::rules) struct Checker;

/// The share of words that two texts must have in common to count as versions of one answer.
const MIN_SIMILARITY: f64 = 0.6;
/// The same for two artifacts of which neither is declared as the final one. Two results may be
/// alike without one being meant as the other.
const MIN_SIMILARITY_UNDECLARED: f64 = 0.8;

impl Check for Checker {
    fn replaced(&mut self, replacement: &Replacement<'_>, findings: &mut Findings) {
        let old = replacement.old;
        let new = replacement.new;
        let event = replacement.event;
        let is_closing = replacement.is_last || event.state().is_some_and(State::ends_turn);
        let was_streamed = old.text.piece_count() > 1;
        // Snapshots grow by design. Appended chunks should already have had every word.
        let may_grow = !old.was_appended_to || !is_closing;
        if !was_streamed || !old.holds_answer_text() || (may_grow && replacement.keeps_old_text()) {
            return;
        }
        // Every streamed word in its order, among many others, is what a buffer shared between
        // users gives.
        let is_diluted = !may_grow && is_spread_through(old.text.as_str(), &new.text);
        let min_similarity = if is_diluted { 0.0 } else { MIN_SIMILARITY };
        if let Some(divergence) = Divergence::between(&old.text, &new.text, min_similarity) {
            findings.report(&RULE, || {
                divergence
                    .draft(&old.text, &new.text)
                    .in_event(Some(event.number))
            });
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let transcript = context.transcript;
        let answer = context.answer;
        if findings.has(&RULE) && context.prompt.asks_for_versions() {
            findings.retain(|rule| *rule != RULE);
        }
        if !transcript.claims_success() {
            return;
        }
        let mut compare = |streamed: &SourcedText, final_text: &SourcedText, min_similarity| {
            if let Some(divergence) =
                Divergence::between(streamed, final_text.as_str(), min_similarity)
            {
                let event = final_text
                    .place_of(divergence.in_final)
                    .map(|place| place.event);
                findings.report(&RULE, || {
                    divergence
                        .draft(streamed, final_text.as_str())
                        .in_event(event)
                });
            }
        };
        if let Some(streamed) = &answer.streamed
            && !lacks_only_repeats(streamed, answer.text.as_str())
        {
            compare(streamed, &answer.text, MIN_SIMILARITY);
        }
        let mut artifacts = transcript
            .artifacts
            .iter()
            .rev()
            .filter(|artifact| artifact.holds_answer_text());
        let is_whole = |artifact: &&Artifact| !artifact.was_appended_to;
        if let Some(last) = artifacts.next().filter(is_whole)
            && let Some(streamed) = artifacts.find(|artifact| !is_whole(artifact))
            && (answer.declared.is_some()
                || !(last.is_separate_from(streamed) || context.prompt.asks_for_versions()))
        {
            let min_similarity = if answer.declared.is_some() {
                MIN_SIMILARITY
            } else {
                MIN_SIMILARITY_UNDECLARED
            };
            compare(&streamed.text, &last.text, min_similarity);
        }
    }
}

/// Returns whether `final_text` is the messages in `streamed`, some of them twice in a row. The
/// reader takes a long message that comes twice for one, though a line may well repeat.
fn lacks_only_repeats(streamed: &SourcedText, final_text: &str) -> bool {
    let mut rest = final_text;
    let mut previous = "";
    for (piece, _) in streamed.pieces() {
        while !rest.starts_with(piece) {
            match rest.strip_prefix(previous) {
                Some(after) if !previous.is_empty() => rest = after,
                _ => return false,
            }
        }
        rest = &rest[piece.len()..];
        previous = piece;
    }
    rest.is_empty() || rest == previous
}

/// The offsets at which the streamed and the final text first differ.
struct Divergence {
    in_streamed: usize,
    in_final: usize,
}

impl Divergence {
    /// Compares two texts. Returns `None` if they have the same words, if the final one only drops
    /// a lead-in, or if they are too unlike to be versions of one answer.
    fn between(streamed: &SourcedText, final_text: &str, min_similarity: f64) -> Option<Self> {
        let text = streamed.as_str();
        let drops_only_a_lead_in =
            text.trim_end()
                .strip_suffix(final_text.trim())
                .is_some_and(|lead_in| {
                    lead_in.trim().is_empty() || ends_a_sentence(lead_in) || !lead_in.ends_with(' ')
                });
        if drops_only_a_lead_in {
            return None;
        }
        let (streamed_word, final_word) = first_different_words(text, final_text)?;
        let only_spaces_differ = || {
            text.split_whitespace()
                .flat_map(str::chars)
                .eq(final_text.split_whitespace().flat_map(str::chars))
        };
        let are_versions = similarity(text, final_text) >= min_similarity || only_spaces_differ();
        are_versions.then(|| Self {
            in_streamed: offset_of(streamed_word, text),
            in_final: offset_of(final_word, final_text),
        })
    }

    fn draft(&self, streamed: &SourcedText, final_text: &str) -> Draft {
        let word_at =
            |text: &str, at: usize| at..at + words(&text[at..]).next().map_or(0, str::len);
        Draft::new("the final text differs from what was streamed")
            .at_text(
                streamed,
                word_at(streamed.as_str(), self.in_streamed),
                "as streamed",
            )
            .with_excerpt(Excerpt::of_text(
                final_text,
                word_at(final_text, self.in_final),
                "in the final text",
            ))
    }
}

/// Returns the first pair of words that differ. A word is `None` where its text has ended.
fn first_different_words<'a>(a: &'a str, b: &'a str) -> Option<(Option<&'a str>, Option<&'a str>)> {
    let mut words_a = words(a);
    let mut words_b = words(b);
    loop {
        match (words_a.next(), words_b.next()) {
            (None, None) => return None,
            (word_a, word_b) if word_a != word_b => return Some((word_a, word_b)),
            _ => {}
        }
    }
}

/// Returns the offset of `word`, which is a slice of `text`, or the end of `text` for `None`.
fn offset_of(word: Option<&str>, text: &str) -> usize {
    word.map_or(text.len(), |word| offset_in(text, word))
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
