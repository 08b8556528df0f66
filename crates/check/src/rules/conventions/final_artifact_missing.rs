use crate::conventions::ArtifactRole;
use crate::rules::prelude::*;

declare_rule! {
    /// The task completes without the artifact that restates the whole answer.
    ///
    /// It is on under `caipe`, where that is `final_result` or `partial_result`. Conventions name it
    /// under `artifacts.restatement`.
    id: "final-artifact-missing",
    level: Severity::Warning,
    group: Group::Conventions,
    scope: Scope::A2a,
    opt_in: true,
    effect: "a client that waits for the final artifact keeps the raw stream, or shows nothing",
    fix: "send the whole answer (as `final_result` in CAIPE) before completing",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let transcript = context.transcript;
        let mut roles = transcript.artifacts.iter().map(|artifact| artifact.role);
        if transcript.state() == Some(State::Completed)
            && !roles.any(|role| matches!(role, ArtifactRole::Restatement { .. }))
        {
            findings.report(&RULE, || {
                Draft::new("the task completed without a final artifact")
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_stream_without_it_is_reported() {
        stream().caipe_answer("Hi").done().fires(&RULE);
    }

    #[test]
    fn a_partial_result_stands_in() {
        stream()
            .caipe_answer("Hi")
            .artifact("partial_result", "Hi")
            .done()
            .passes();
    }
}
