use crate::channel::Channel;
use crate::content::ArtifactUpdate;
use crate::rules::prelude::*;

declare_rule! {
    /// One chunk is flagged as both narration and the answer.
    ///
    /// It is on under `caipe`, where the flags are `is_narration` and `is_final_answer`.
    id: "flags-conflict",
    level: Severity::Error,
    group: Group::Conventions,
    scope: Scope::A2a,
    opt_in: true,
    effect: "one client shows the chunk as a typing indicator, and another as the answer",
    fix: "set one of the two flags on each chunk",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        for ArtifactUpdate { sent, content, .. } in &context.content.artifacts {
            if content.flags.has(Channel::Answer) && content.flags.has(Channel::Narration) {
                let span = sent
                    .metadata
                    .map_or(content.span, |metadata| metadata.span());
                findings.report(&RULE, || {
                    Draft::new("a chunk is flagged as both narration and the final answer").at(
                        context.event,
                        span,
                        "",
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

    #[test]
    fn both_flags_on_one_chunk_are_reported() {
        let chunk = stream()
            .artifact("streaming_result", "Hi")
            .flagged(&["is_narration", "is_final_answer"]);
        chunk.artifact("final_result", "Hi").done().fires(&RULE);
    }

    #[test]
    fn one_flag_each_is_fine() {
        let chunks = stream()
            .caipe_answer("Hi")
            .append("Checking")
            .flagged(&["is_narration"]);
        chunks.artifact("final_result", "Hi").done().passes();
    }
}
