use crate::conventions::matches;
use crate::rules::prelude::*;

declare_rule! {
    /// The task completes without an artifact that the conventions require.
    ///
    /// Conventions list such names under `required_artifacts`. No built-in conventions do.
    id: "required-artifact-missing",
    level: Severity::Error,
    group: Group::Conventions,
    scope: Scope::A2a,
    effect: "a client that looks for this artifact by name finds nothing",
    fix: "send the artifact before completing, with the answer's artifact last; or take it out of `required_artifacts`",
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

impl Check for Checker {
    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let transcript = context.transcript;
        if transcript.state() != Some(State::Completed) {
            return;
        }
        let required_names = context
            .conventions
            .iter()
            .flat_map(|active| &active.required_artifacts);
        for required in required_names {
            let mut names = transcript
                .artifacts
                .iter()
                .filter_map(|artifact| artifact.name.as_ref());
            if !names.any(|name| matches(required, name)) {
                findings.report(&RULE, || {
                    Draft::new(format!(
                        "the task completed without the artifact {}",
                        quoted(required)
                    ))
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
    fn a_missing_name_is_reported() {
        answer("Hi")
            .under("required_artifacts: [sources]")
            .fires(&RULE);
    }

    #[test]
    fn a_present_name_or_an_unfinished_task_is_fine() {
        answer("Hi").under("required_artifacts: [ans*]").passes();
        stream()
            .say(InputRequired, "Which?")
            .under("required_artifacts: [sources]")
            .passes();
    }
}
