//! Plays a `probe` step.

use a2alab_client::Prompt;
use a2alab_probe::{ProbeContext, ProbeOutcome, ProbeSettings};
use a2alab_runner::Exit;

use super::{CaseAttempt, StepResult, require_none};
use crate::file::{CaseStep, Located};
use crate::report::Mismatch;

impl CaseAttempt<'_> {
    pub(super) async fn probe(&mut self, step: &Located<CaseStep>) -> StepResult {
        let agent = self.connect(step.line).await?;
        let Some(protocol) = agent.wire_protocol().a2a() else {
            let actual = agent.wire_protocol().to_string();
            return Err(Mismatch::new(step.line, "the agent", "to speak A2A", actual).into());
        };
        let texts: Vec<_> = step.prompt.iter().map(|prompt| self.fill(prompt)).collect();
        let prompt = Prompt::of_text(&a2alab_runner::texts_or_example(&texts, &agent).concat());
        let settings = ProbeSettings {
            prompt,
            push: Some(Default::default()),
            options: self.tracer.options().clone(),
            keeps_records: true,
        };
        let (context, failure) = ProbeContext::new(agent, protocol, settings).await;
        if let Some(failure) = failure {
            let mismatch = Mismatch::new(step.line, "the agent", "to answer", failure.message);
            return Err(mismatch.with_exit(Exit::of_ending(failure.kind)).into());
        }

        let names = &step.probe.0;
        let mut mismatches = Vec::new();
        let mut has_checked = false;
        for probe in a2alab_probe::ALL.iter() {
            let is_selected = names
                .iter()
                .any(|name| name.value == probe.id || name.value == "all");
            if !is_selected {
                continue;
            }
            let result = context.run(probe).await;
            has_checked |= result.outcome != ProbeOutcome::Skip;
            match result.outcome {
                ProbeOutcome::Pass => {}
                ProbeOutcome::Fail => {
                    let what = format!("the probe {}", probe.id);
                    mismatches.push(Mismatch::new(step.line, what, "to pass", result.detail));
                }
                outcome => {
                    let note = format!("{outcome}[{}]: {}", probe.id, result.detail);
                    self.notes.push(note);
                }
            }
        }
        context.clean_up().await;
        for record in context.take_records() {
            self.tracer.save(&record);
        }
        for found in context.findings() {
            let finding = &found.finding;
            let text = format!(
                "{}[{}]: {}",
                finding.severity, finding.rule, finding.message
            );
            if found.is_error() {
                let what = format!("the probe {}", found.probe);
                mismatches.push(Mismatch::new(step.line, what, "to break no rule", text));
            } else {
                self.notes.push(text);
            }
        }
        if !has_checked {
            let actual = "every one was skipped";
            mismatches.push(Mismatch::new(
                step.line,
                "the probes",
                "to check something",
                actual,
            ));
        }
        require_none(mismatches)
    }
}
