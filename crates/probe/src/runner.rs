//! Runs one probe, and turns its conclusion into a row of the report.

use std::time::{Duration, Instant};

use a2alab_check::masked;
use a2alab_check::report::Millis;

use crate::context::ProbeContext;
use crate::probes::Probe;
use crate::report::{ProbeOutcome, ProbeRecord};

impl ProbeContext {
    /// Returns the most messages that these probes will send.
    pub fn budget(&self, probes: &[&Probe]) -> u32 {
        let needs_baseline = probes.iter().any(|probe| probe.uses_baseline);
        let own_messages: u32 = probes.iter().map(|probe| (probe.messages)(self)).sum();
        u32::from(needs_baseline) + own_messages
    }

    /// Runs a probe. Credentials are masked in what it reports.
    pub async fn run(&self, probe: &Probe) -> ProbeRecord {
        let started = Instant::now();
        *self.current_probe.lock() = probe.id;
        let (Ok(conclusion) | Err(conclusion)) = (probe.run)(self).await;
        ProbeRecord {
            id: probe.id,
            outcome: conclusion.outcome,
            detail: masked(&conclusion.detail),
            spec: self.spec_section(probe),
            reproduce: conclusion.reproduce.as_deref().map(masked),
            duration: Millis(started.elapsed()),
        }
    }

    /// Returns the row for a probe that was not run.
    pub fn skipped(&self, probe: &Probe, reason: &str) -> ProbeRecord {
        ProbeRecord {
            id: probe.id,
            outcome: ProbeOutcome::Skip,
            detail: reason.to_owned(),
            spec: self.spec_section(probe),
            reproduce: None,
            duration: Millis(Duration::ZERO),
        }
    }

    fn spec_section(&self, probe: &Probe) -> &'static str {
        if self.is_v1() {
            probe.spec_v1
        } else {
            probe.spec_before_v1
        }
    }
}
