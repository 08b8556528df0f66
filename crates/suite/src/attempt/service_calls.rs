//! Takes in the calls between services, and plays the `received` step that asks about them.

use a2alab_check::report::{Run, Severity};
use a2alab_services::TappedCall;

use super::{CaseAttempt, Checks, StepResult, require_none};
use crate::file::ReceivedCheck;
use crate::received::{self, ReceivedRequest};

impl CaseAttempt<'_> {
    /// Saves and judges the calls that services have made to each other since the last time.
    pub async fn take_inner_calls(&mut self) -> Vec<Run> {
        let is_trial = self.checks() != Checks::All;
        let collected = self
            .inner_calls
            .collect(&mut self.tracer, &self.options, is_trial)
            .await;
        let earlier_calls = self.calls;
        let mut runs = Vec::new();
        for (place, mut run) in collected {
            self.calls += 1;
            self.judge.add(earlier_calls + place, &mut run);
            runs.push(run);
        }
        for note in self.inner_calls.take_notes() {
            self.note_once(note);
        }
        runs
    }

    /// Saves calls that are known to be this attempt's, though it was not alone, and joins those of
    /// its last turn.
    pub fn add_calls(&mut self, calls: &[TappedCall]) {
        for call in calls {
            self.tracer.save_tapped(call.records());
        }
        if let Some(turn) = self.turns.last_mut() {
            let began = turn[0]
                .details
                .summary
                .as_ref()
                .and_then(|summary| summary.started);
            let own = calls.iter().filter(|call| call.started() >= began);
            turn.extend(own.map(|call| call.judge(&self.options)));
            self.traces.judge(turn);
        }
    }

    /// Gives the step's own run what a service did wrong with its calls. Any other error in an inner
    /// call is only noted, since a suite may script it to see what the agent does.
    pub(super) fn pass_up_findings(&mut self, inner: &Run, mut own: Option<&mut Run>) {
        let service = inner.service.as_deref().unwrap_or_default();
        for finding in inner
            .findings
            .iter()
            .filter(|found| !found.is_told_elsewhere)
        {
            match &mut own {
                Some(own) if finding.is_across_hops => own.add_finding(finding.clone()),
                _ if finding.severity == Severity::Error => self.note_once(format!(
                    "in a call to {service}, error[{}]: {}",
                    finding.rule, finding.message
                )),
                _ => {}
            }
        }
    }

    fn note_once(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub(super) async fn check_received(&mut self, check: &ReceivedCheck) -> StepResult {
        let late_runs = self.take_inner_calls().await;
        (self.on_calls)(&late_runs);
        for inner in &late_runs {
            self.pass_up_findings(inner, None);
        }
        let requests = self.requests_for(check);
        require_none(received::check(
            check,
            requests.as_deref(),
            &self.services.variables,
            self.mask,
        ))
    }

    /// Returns the requests of this attempt that `check` is about.
    ///
    /// A scripted mock's journal comes first, since it also has those that passed no tap. In a
    /// trial the mock is replayed, and gets none.
    fn requests_for(&self, check: &ReceivedCheck) -> Option<Vec<ReceivedRequest>> {
        let index = self.suite.file.services.get_index_of(&*check.service)?;
        if let Some(journal) = self
            .services
            .journal(index)
            .filter(|_| !check.needs_a_tap() && self.checks() == Checks::All)
        {
            let texts = journal
                .request_texts(self.earlier_requests[index])
                .into_iter();
            return Some(
                texts
                    .map(|text| ReceivedRequest {
                        text,
                        lacks_body: false,
                        usage: None,
                    })
                    .collect(),
            );
        }
        let is_tapped = self
            .services
            .has_tap(|caller, service| check.is_about(caller, service));
        is_tapped.then(|| self.inner_calls.requests(check, &self.options))
    }
}
