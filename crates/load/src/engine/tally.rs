//! What one worker counts in one second.

use std::collections::BTreeSet;
use std::time::Duration;

use a2alab_capture::Ending;
use a2alab_check::report::{Run, Severity};
use a2alab_http::Shortage;

use crate::result::{Counts, Explained, Found, Limit, Recorded};

#[derive(Default)]
pub struct Tally {
    /// Its times are filled in from those below.
    pub counts: Counts,
    pub connect: Recorded,
    pub first_event: Recorded,
    pub first_content: Recorded,
    pub gap: Recorded,
    pub total: Recorded,
    pub lag: Recorded,
    pub found: Found,
    pub notices: BTreeSet<String>,
}

pub struct Report {
    pub worker: usize,
    pub second: u64,
    pub is_last: bool,
    /// From the start of the run.
    pub until: Duration,
    pub counts: Counts,
    pub found: Found,
    pub notices: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Completed,
    Failed,
    Aborted,
}

impl Tally {
    pub fn stored(&mut self) -> Counts {
        let mut counts = std::mem::take(&mut self.counts);
        let recorded = [
            &self.connect,
            &self.first_event,
            &self.first_content,
            &self.gap,
            &self.total,
            &self.lag,
        ];
        counts
            .times_mut()
            .into_iter()
            .zip(recorded)
            .for_each(|(times, recorded)| *times = recorded.stored());
        counts
    }

    pub fn end(&mut self, stream: u64, run: &Run, shortage: Option<Shortage>) -> Fate {
        // A stream that we stopped gets a note for having no end, which says nothing of the agent.
        let was_stopped = run
            .error
            .as_ref()
            .is_some_and(|failure| failure.kind == Ending::Interrupted);
        for finding in run
            .findings
            .iter()
            .filter(|it| !was_stopped || it.severity > Severity::Note)
        {
            self.found.add_finding(finding, stream);
        }
        if let Some(shortage) = shortage {
            self.found.reach(
                if shortage == Shortage::Files {
                    Limit::Files
                } else {
                    Limit::Ports
                },
                1,
            );
        } else if let Some(cause) = cause_of_failure(run) {
            if let Some(failure) = run
                .error
                .clone()
                .filter(|failure| failure.kind != Ending::Interrupted)
            {
                self.found.add_failure(Explained {
                    cause: cause.clone(),
                    message: failure.message,
                    help: failure.help,
                });
            }
            *self.counts.errors.entry(cause).or_default() += 1;
            self.counts.streams.failed += 1;
            return Fate::Failed;
        } else if run.error.is_none() {
            self.counts.streams.completed += 1;
            return Fate::Completed;
        }
        self.counts.streams.aborted += 1;
        Fate::Aborted
    }
}

fn cause_of_failure(run: &Run) -> Option<String> {
    let error = run
        .findings
        .iter()
        .find(|finding| finding.severity == Severity::Error);
    let ending = run
        .error
        .as_ref()
        .map(|failure| failure.kind)
        .filter(|kind| *kind != Ending::Interrupted);
    match (ending, error, run.http_status) {
        _ if run.details.refuses_credentials => {
            Some(Explained::cause_for(Ending::CredentialsRefused))
        }
        (Some(ending), ..) => Some(Explained::cause_for(ending)),
        (_, Some(_), Some(status)) if !(200..300).contains(&status) => {
            Some(format!("http-{status}"))
        }
        (_, Some(_), _) if run.details.was_cut => Some(Explained::cause_for(Ending::Cut)),
        (_, error, _) => error.map(|finding| finding.rule.to_owned()),
    }
}
