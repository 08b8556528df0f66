use crate::conventions::ArtifactRole;
use crate::rules::prelude::*;

declare_rule! {
    /// The task completes, but the streaming artifact holds no text.
    ///
    /// It is on under `caipe`, where that is `streaming_result`. Conventions name it under
    /// `artifacts.answer`.
    id: "nothing-streamed",
    level: Severity::Warning,
    group: Group::Conventions,
    scope: Scope::A2a,
    opt_in: true,
    effect: "nothing appears until the whole answer is ready",
    fix: "forward the model's tokens (as `streaming_result` in CAIPE) as they come",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let transcript = context.transcript;
        let has_streamed = transcript
            .artifacts
            .iter()
            .any(|artifact| artifact.role == ArtifactRole::Answer && artifact.characters > 0);
        if !has_streamed && transcript.state() == Some(State::Completed) {
            findings.report(&RULE, || {
                Draft::new("no text was streamed before the task completed")
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn an_empty_streaming_artifact_is_reported() {
        stream()
            .artifact("streaming_result", "")
            .artifact("final_result", "Hi")
            .done()
            .fires(&RULE);
    }

    #[test]
    fn a_name_that_caipe_also_uses_does_not_make_it_caipe() {
        stream().artifact("final_result", "Hi").done().passes();
    }
}
