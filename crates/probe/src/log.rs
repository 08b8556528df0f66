//! Collects what the probes' exchanges leave behind: the rules' findings, and records to save.

use std::sync::Arc;

use a2alab_capture::Record;
use a2alab_check::report::Run;
use parking_lot::Mutex;

use crate::report::ProbeFinding;

/// The findings and records of the exchanges that are over. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct ExchangeLog(Arc<Mutex<Entries>>);

#[derive(Default)]
struct Entries {
    /// The worst finding of each rule, or the first of equally bad ones.
    findings: Vec<ProbeFinding>,
    /// Whole exchanges, one after another, as a capture needs them.
    records: Vec<Record>,
}

impl ExchangeLog {
    /// Takes in an exchange that `probe` has finished with.
    pub fn add(&self, probe: &'static str, run: &Run, records: Vec<Record>) {
        let mut entries = self.0.lock();
        entries.records.extend(records);
        // The probes send more than a user would, so they are the cause of a rate limit.
        if run.http_status == Some(429) {
            return;
        }
        let mut shared_run = None;
        for finding in &run.findings {
            let is_known = entries.findings.iter().any(|known| {
                known.finding.rule == finding.rule && known.finding.severity >= finding.severity
            });
            if is_known {
                continue;
            }
            entries
                .findings
                .retain(|known| known.finding.rule != finding.rule);
            let run = shared_run.get_or_insert_with(|| Arc::new(run.clone()));
            entries.findings.push(ProbeFinding {
                finding: finding.clone(),
                probe,
                run: Arc::clone(run),
            });
        }
    }

    /// Returns the findings, the most severe first.
    pub fn findings(&self) -> Vec<ProbeFinding> {
        let mut findings = self.0.lock().findings.clone();
        findings.sort_by_key(|found| std::cmp::Reverse(found.finding.severity));
        findings
    }

    pub fn take_records(&self) -> Vec<Record> {
        std::mem::take(&mut self.0.lock().records)
    }
}
