use crate::rules::prelude::*;
use crate::text::words::{ends_a_sentence, runs_on, similarity, trails_off};
use crate::transcript::Replacement;

declare_rule! {
    /// A chunk replaces the text that it was meant to continue.
    ///
    /// An update without `append: true` replaces its artifact. This fires when the new text carries
    /// on from the old instead of restating it.
    ///
    /// Growing snapshots, a full closing replacement, and a placeholder that gives way to the answer
    /// are all fine. So is a text that starts again as a retry or a revision.
    id: "chunks-overwritten",
    level: Severity::Error,
    group: Group::Chunks,
    scope: Scope::A2a,
    harm: Harm::Torn,
    effect: "each chunk wipes out the one before, and only the last is left as the answer",
    fix: then_the_whole_text!("set `append: true` on every piece after the first"),
    spec: Some(Spec::A2a("A2A 1.0 §4.2.2")),
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    /// Replacements by unrelated text of a similar size. One may replace a placeholder, but several
    /// are deltas.
    doubtful: Occurrences,
    /// The first streamed text that gave way to the start of a sentence.
    restart: Option<Box<Restart>>,
}

/// A replacement that is a fault unless the artifact goes on to say the old text again.
#[derive(Debug)]
struct Restart {
    old_text: String,
    draft: Draft,
    /// A whole sentence replaced whole sentences, as a summary would.
    is_whole: bool,
}

/// How many doubtful replacements it takes to show that the chunks were meant as deltas.
const MIN_DOUBTFUL: u32 = 2;

impl Check for Checker {
    fn replaced(&mut self, replacement: &Replacement<'_>, findings: &mut Findings) {
        let old = replacement.old;
        let new = replacement.new;
        let event = replacement.event;
        let before = old.text.as_str();
        let after = &*new.text;
        let is_other_content = after.is_empty()
            && (new.has_attachment || !new.non_answer.is_empty() || !new.tools.is_empty());
        if event.kind != Kind::Artifact
            || !old.holds_answer_text()
            || old.text.is_blank()
            || is_other_content
        {
            return;
        }
        let was_a_placeholder = trails_off(before) && !old.was_appended_to;
        if was_a_placeholder || restates(before, after) {
            return;
        }
        let draft = || {
            let label = format!("replaces {}", quoted(before));
            let span = if after.is_empty() {
                event.span
            } else {
                new.span
            };
            Draft::new(format!(
                "a chunk without `append` overwrites {}",
                old.described()
            ))
            .at(event, span, label)
        };
        let is_much_longer = after.len() > 2 * before.len();
        let is_streamed = old.text.piece_count() > 1 && old.was_appended_to;
        let starts_mid_sentence =
            after.starts_with(char::is_lowercase) && !before.starts_with(char::is_lowercase);
        let continues = after.starts_with(' ')
            || (!is_much_longer && (runs_on(before, after) || starts_mid_sentence));
        let loses_most = is_streamed && after.len() * 2 < before.len();
        let starts_anew =
            before.starts_with(after) || after.starts_with(|c: char| !c.is_lowercase() && c != ' ');
        if loses_most && starts_anew && !after.trim().is_empty() && self.restart.is_none() {
            self.restart = Some(Box::new(Restart {
                old_text: before.to_owned(),
                draft: draft(),
                is_whole: after.starts_with(char::is_uppercase)
                    && ends_a_sentence(before)
                    && ends_a_sentence(after),
            }));
        } else if continues || after.trim().is_empty() || loses_most {
            findings.report(&RULE, draft);
        } else if !is_much_longer {
            self.doubtful.add(draft);
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        if let Some(restart) = self.restart.take()
            && !is_said_again(&restart.old_text, context.answer.text.as_str())
            && !context.prompt.asks_for_versions()
        {
            let ceiling = if restart.is_whole {
                Severity::Warning
            } else {
                Severity::Error
            };
            findings.report_at_most(ceiling, &RULE, || restart.draft);
        }

        // Progress notes that take turns in one artifact give way to an answer that outweighs them.
        let replaced_bytes: usize = context
            .transcript
            .artifacts
            .iter()
            .map(|artifact| artifact.replaced_bytes)
            .sum();
        if self.doubtful.count() >= MIN_DOUBTFUL
            && context.answer.text.as_str().len() < replaced_bytes
        {
            findings.report_all(&RULE, &mut self.doubtful);
        }
    }
}

/// Returns whether `answer` is `old_text` again, in full or reworded.
fn is_said_again(old_text: &str, answer: &str) -> bool {
    answer.len() * 2 >= old_text.len() && restates(old_text, answer)
}

/// Returns whether `after` is another version of `before`: longer, shorter or reworded.
fn restates(before: &str, after: &str) -> bool {
    /// A shorter text may be contained in another, or resemble it, by chance.
    const MIN_COMPARABLE_LENGTH: usize = 12;
    const MIN_SIMILARITY: f64 = 0.5;

    let before = before.trim();
    let after = after.trim();
    let is_comparable = |text: &str| text.len() >= MIN_COMPARABLE_LENGTH;
    after.starts_with(before)
        || (is_comparable(before) && after.contains(before))
        || is_sizeable_part(after, before)
        || (is_comparable(before)
            && is_comparable(after)
            && similarity(before, after) >= MIN_SIMILARITY)
}

/// Returns whether `part` is in `whole`, and is either long or a large share of it.
fn is_sizeable_part(part: &str, whole: &str) -> bool {
    const MIN_LENGTH: usize = 5;
    const LONG: usize = 20;
    const LARGE_PERCENT: usize = 40;

    let is_sizeable = part.len() >= LONG || part.len() * 100 >= whole.len() * LARGE_PERCENT;
    part.len() >= MIN_LENGTH && is_sizeable && whole.contains(part)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    fn replacing(texts: &[&str]) -> Stream {
        texts
            .iter()
            .fold(stream(), |stream, text| stream.artifact("a", text))
            .done()
    }

    #[test]
    fn deltas_without_append_are_reported() {
        replacing(&["Tighten", " the bolts"]).fires(&RULE);
        replacing(&["Tighten ", "the ", "bolts."]).fires(&RULE);
        replacing(&["今天空气", "很好适合", "跑步。"]).fires(&RULE);
        replacing(&["Open the valve.", "Wait a minute.", "Close it again."]).fires(&RULE);
    }

    #[test]
    fn snapshots_placeholders_and_progress_are_fine() {
        replacing(&["It", "It is", "It is cold."]).passes();
        replacing(&[
            "Working on it",
            "The roof has two loose tiles and a blocked gutter.",
        ])
        .passes();
        replacing(&[
            "Read 10 of 30 files",
            "Read 20 of 30 files",
            "Read 30 of 30 files",
        ])
        .passes();
        replacing(&[
            "Searching",
            "Reading pages",
            "Summing up",
            "The roof has two loose tiles and a blocked gutter.",
        ])
        .passes();
    }
}
