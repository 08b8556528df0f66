use crate::conventions::Role;
use crate::rules::prelude::*;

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
pub struct Checker;

/// How much of the final text is looked for in the stream, to see where the answer began.
const OPENING_LENGTH: usize = 24;

impl Check for Checker {
    fn finish(
        &mut self,
        FinishContext {
            transcript, answer, ..
        }: &FinishContext<'_>,
        findings: &mut Findings,
    ) {
        let Some(last) = answer
            .declared
            .map(|artifact| artifact.text.as_str().trim())
        else {
            return;
        };
        for artifact in transcript
            .artifacts
            .iter()
            .filter(|artifact| artifact.role == Role::Answer)
        {
            let streamed = artifact.text.as_str();
            let opening = &last[..last.floor_char_boundary(OPENING_LENGTH)];
            let flagged = artifact.flagged.first().map(|range| range.start);
            let Some(start) = flagged
                .or_else(|| streamed.rfind(last))
                .or_else(|| streamed.find(opening))
            else {
                continue;
            };
            let before = streamed[..start].trim_end();
            let narration = before
                .strip_suffix(']')
                .and_then(|text| text.rsplit_once('['))
                .map_or(before, |(text, _)| text.trim_end());
            if narration.contains(char::is_alphanumeric) && !last.contains(narration.trim()) {
                findings.report(&RULE, || {
                    let draft = Draft::new("narration was streamed as if it were the answer");
                    draft.within(
                        &artifact.text,
                        0..narration.len(),
                        "not flagged, and not in the final artifact",
                    )
                });
            }
        }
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
