//! What the cases of one variant share while they run, and how their results are completed.

use std::path::Path;
use std::time::Duration;

use a2alab_capture::mask::Mask;
use a2alab_check::report::Millis;
use a2alab_http::Settings;
use a2alab_services::CallLog;
use tokio::sync::RwLock;

use crate::loaded::LoadedSuite;
use crate::matrix::MatrixVariant;
use crate::report::{BaselineCoverage, CaseOutcome, CaseResult};
use crate::services::Services;

/// One variant of one suite, while it runs.
pub(crate) struct VariantRun<'a> {
    pub suite: &'a LoadedSuite,
    pub variant: &'a MatrixVariant,
    pub services: &'a Services<'a>,
    /// The calls that pass the taps between the services.
    pub call_log: &'a CallLog,
    pub folder: &'a Path,
    /// How the agent under test is reached.
    pub settings: Settings,
    /// Hides the secrets of the suite in what is reported.
    pub mask: Mask,
    /// Each case holds this. One that restarts a service or reads a journal holds it exclusively.
    pub services_lock: RwLock<()>,
}

impl VariantRun<'_> {
    /// Adds the suite's lines and the services' logs to a result, and masks its credentials.
    pub fn finish_result(&self, mut result: CaseResult) -> CaseResult {
        if result.outcome == CaseOutcome::Fail {
            result.logs = self.services.logs();
        }
        for failure in &mut result.failures {
            failure.source = self.suite.source_line(failure.line).to_owned();
        }
        self.mask_credentials(&mut result);
        result
    }

    fn mask_credentials(&self, result: &mut CaseResult) {
        let failure_texts = result.failures.iter_mut().flat_map(|failure| {
            [
                &mut failure.source,
                &mut failure.expected,
                &mut failure.actual,
            ]
        });

        for text in failure_texts.chain(&mut result.notes) {
            *text = a2alab_check::masked(&self.mask.text(text));
        }
    }
}

/// Makes the result of a case that has not been played, which counts as skipped.
pub(crate) fn new_result(
    suite: &LoadedSuite,
    variant: &MatrixVariant,
    name: &str,
    line: u32,
) -> CaseResult {
    CaseResult {
        suite: suite.path.display().to_string(),
        line,
        name: name.to_owned(),
        variant: variant.label(),
        outcome: CaseOutcome::Skip,
        attempts: 0,
        passes: 0,
        duration: Millis(Duration::ZERO),
        known_failure: None,
        failures: Vec::new(),
        notes: Vec::new(),
        capture: None,
        logs: Vec::new(),
        baseline_coverage: BaselineCoverage::default(),
    }
}
