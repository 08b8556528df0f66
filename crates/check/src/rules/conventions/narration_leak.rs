use crate::conventions::ArtifactRole;
use crate::rules::prelude::*;
use crate::text::words::first_bytes;

declare_rule! {
    /// Unflagged text is streamed before the answer, and the final artifact does not have it.
    ///
    /// It is on under `caipe`. A marker alone is left to `marker-leak`.
    id: "narration-leak",
    level: Severity::Warning,
    group: Group::Conventions,
    scope: Scope::A2a,
    opt_in: true,
    harm: Harm::Shown,
    effect: "the agent's thinking aloud appears as the answer, and then vanishes",
    fix: "flag such chunks as narration (`is_narration` in CAIPE), or hold them back",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

/// How much of the final text is looked for in the stream, to see where the answer began.
const OPENING_LENGTH: usize = 24;

impl Check for Checker {
    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let Some(final_text) = context
            .answer
            .declared
            .map(|artifact| artifact.text.as_str().trim())
        else {
            return;
        };
        let opening = first_bytes(final_text, OPENING_LENGTH);
        let streamed_artifacts = context
            .transcript
            .artifacts
            .iter()
            .filter(|artifact| artifact.role == ArtifactRole::Answer);
        for artifact in streamed_artifacts {
            let streamed = artifact.text.as_str();
            let flagged = artifact.flagged.first().map(|range| range.start);
            let Some(start) = flagged
                .or_else(|| streamed.rfind(final_text))
                .or_else(|| streamed.find(opening))
            else {
                continue;
            };
            let narration = without_trailing_marker(streamed[..start].trim_end());
            if narration.contains(char::is_alphanumeric) && !final_text.contains(narration.trim()) {
                findings.report(&RULE, || {
                    let draft = Draft::new("narration was streamed as if it were the answer");
                    draft.at_text(
                        &artifact.text,
                        0..narration.len(),
                        "not flagged, and not in the final artifact",
                    )
                });
            }
        }
    }
}

/// Removes a marker such as `[FINAL ANSWER]` from the end of `text`.
fn without_trailing_marker(text: &str) -> &str {
    match text
        .strip_suffix(']')
        .and_then(|rest| rest.rsplit_once('['))
    {
        Some((before, _)) => before.trim_end(),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    fn before_the_answer(text: &str) -> Stream {
        stream().artifact("streaming_result", text)
    }

    fn answered(stream: Stream) -> Stream {
        stream
            .append("It is cold.")
            .flagged(&["is_final_answer"])
            .artifact("final_result", "It is cold.")
            .done()
    }

    #[test]
    fn unflagged_narration_is_reported() {
        answered(before_the_answer("I should look this up. ")).fires(&RULE);
    }

    #[test]
    fn flagged_narration_is_fine() {
        answered(before_the_answer("I should look this up. ").flagged(&["is_narration"])).passes();
    }
}
