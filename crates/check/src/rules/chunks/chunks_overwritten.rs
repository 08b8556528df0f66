use crate::rules::prelude::*;
use crate::text::words::{runs_on, similarity, trails_off};
use crate::transcript::Replacement;

declare_rule! {
    /// A chunk replaces the text that it was meant to continue.
    ///
    /// An update without `append: true` replaces its artifact. This fires when the new text carries
    /// on from the old instead of restating it.
    ///
    /// Growing snapshots, a full closing replacement, and a placeholder that gives way to the answer
    /// are all fine.
    id: "chunks-overwritten",
    level: Severity::Error,
    group: Group::Chunks,
    scope: Scope::A2a,
    harm: Harm::InAnswer,
    effect: "each chunk wipes out the one before, and only the last is left as the answer",
    fix: "set `append: true` on every chunk after the first",
    spec: Some(Spec::A2a("A2A 1.0 §4.2.2")),
}

#[derive(Debug, Default)]
pub struct Checker {
    /// Replacements by unrelated text of a like size. One is a placeholder; several are deltas.
    doubtful: Tally,
}

impl Check for Checker {
    fn replaced(
        &mut self,
        Replacement {
            old, new, event, ..
        }: &Replacement<'_>,
        findings: &mut Findings,
    ) {
        let (before, after) = (old.text.as_str(), &*new.text);
        let is_other_content = after.is_empty()
            && (new.has_attachment || !new.non_answer.is_empty() || !new.tools.is_empty());
        if event.kind != Kind::Artifact
            || !old.holds_answer_text()
            || old.text.is_blank()
            || is_other_content
        {
            return;
        }
        if trails_off(before) && !old.was_appended_to || restates(before, after) {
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
        if continues || after.trim().is_empty() || (is_streamed && after.len() * 2 < before.len()) {
            findings.report(&RULE, draft);
        } else if !is_much_longer {
            self.doubtful.add(draft);
        }
    }

    fn finish(
        &mut self,
        FinishContext {
            answer, transcript, ..
        }: &FinishContext<'_>,
        findings: &mut Findings,
    ) {
        // Progress notes that take turns in one artifact give way to an answer that outweighs them.
        let sent: usize = transcript
            .artifacts
            .iter()
            .map(|artifact| artifact.replaced_bytes)
            .sum();
        if self.doubtful.count() >= 2 && answer.text.as_str().len() < sent {
            findings.report_all(&RULE, &mut self.doubtful);
        }
    }
}

fn restates(before: &str, after: &str) -> bool {
    let (before, after) = (before.trim(), after.trim());
    let is_sizeable =
        |part: &str, whole: &str| part.len() >= 20 || part.len() * 5 >= whole.len() * 2;
    after.starts_with(before)
        || (before.len() >= 12 && after.contains(before))
        || (after.len() > 4 && is_sizeable(after, before) && before.contains(after))
        || (before.len().min(after.len()) >= 12 && similarity(before, after) >= 0.5)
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
