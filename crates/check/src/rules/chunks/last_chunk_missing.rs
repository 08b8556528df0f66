use super::chunks_overwritten;
use crate::rules::prelude::*;

declare_rule! {
    /// The task completes, but an artifact that was streamed in chunks never got `lastChunk: true`.
    ///
    /// An artifact that is sent whole needs no such flag, and an empty chunk may carry it. But an
    /// ADK supervisor reads only the last chunk, so it would get no answer.
    id: "last-chunk-missing",
    level: Severity::Warning,
    group: Group::Chunks,
    scope: Scope::A2a,
    effect: "a client that waits for `lastChunk` leaves the text marked as still streaming",
    fix: then_the_whole_text!("keep the pieces as they are"),
    spec: Some(Spec::A2a("A2A 1.0 §4.2.2")),
    hidden_by: &[&chunks_overwritten::RULE],
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let transcript = context.transcript;
        if transcript.state() != Some(State::Completed) || transcript.lost_events > 0 {
            return;
        }
        let unsealed = transcript
            .artifacts
            .iter()
            .filter(|artifact| artifact.was_appended_to && !artifact.is_sealed);
        for artifact in unsealed {
            findings.report(&RULE, || {
                let draft = Draft::new(format!(
                    "the task completed, but {} never got `lastChunk: true`",
                    artifact.described()
                ));
                match artifact.text.piece_count().checked_sub(1) {
                    Some(last) => draft.at_text(
                        &artifact.text,
                        artifact.text.piece_range(last),
                        "the last chunk",
                    ),
                    None => draft.in_event(Some(artifact.last_update.event)),
                }
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn an_unsealed_artifact_is_reported() {
        stream()
            .artifact("a", "Hello")
            .append(" there")
            .done()
            .fires(&RULE);
    }

    #[test]
    fn an_empty_sealing_chunk_or_a_cancel_is_fine() {
        stream().chunks(&["Hello", " there", ""]).done().passes();
        stream()
            .artifact("a", "Hello")
            .append(" there")
            .status(Canceled)
            .passes();
    }
}
