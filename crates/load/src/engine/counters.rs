//! What one worker counts in one second, and the report in which it hands that over.

use std::collections::BTreeSet;
use std::time::Duration;

use a2alab_capture::Ending;
use a2alab_check::report::{Run, Severity};
use a2alab_check::seconds;
use a2alab_http::Shortage;
use a2alab_wire::state::State;

use crate::result::{Coverage, FailureExample, LimitKind, LoadCounts, LoadProblems, TimeHistogram};

/// The counts, times and findings of the second that a worker is in.
#[derive(Default)]
pub struct WorkerCounters {
    /// Its times stay empty until [`Self::take_counts`] fills them in from the histograms below.
    pub counts: LoadCounts,
    pub connect: TimeHistogram,
    pub first_event: TimeHistogram,
    pub first_content: TimeHistogram,
    pub first_answer: TimeHistogram,
    pub gap: TimeHistogram,
    pub total: TimeHistogram,
    pub lag: TimeHistogram,
    pub found: LoadProblems,
    pub coverage: Coverage,
    pub notices: BTreeSet<String>,
}

/// What a worker sends at the end of each second, and once more when it is done.
pub struct WorkerReport {
    pub worker: usize,
    pub second: u64,
    pub is_last: bool,
    /// The time from the start of the run to this report.
    pub until: Duration,
    pub counts: LoadCounts,
    pub found: LoadProblems,
    pub coverage: Coverage,
    pub notices: BTreeSet<String>,
}

/// How a stream counts in the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamOutcome {
    Completed,
    Failed,
    /// a2alab ended the stream itself, or could not start it.
    Aborted,
}

impl WorkerCounters {
    /// Takes the counts, with their times in the stored form.
    pub fn take_counts(&mut self) -> LoadCounts {
        LoadCounts {
            connect_ms: self.connect.to_times(),
            first_event_ms: self.first_event.to_times(),
            first_content_ms: self.first_content.to_times(),
            first_answer_ms: self.first_answer.to_times(),
            gap_ms: self.gap.to_times(),
            total_ms: self.total.to_times(),
            lag_ms: self.lag.to_times(),
            ..std::mem::take(&mut self.counts)
        }
    }

    /// Counts a stream that has ended, with its findings, and returns how it was counted.
    /// `hung_for` is the length of its last silence, if it hung until the end of the run.
    pub fn count_stream(
        &mut self,
        stream: u64,
        run: &Run,
        shortage: Option<Shortage>,
        hung_for: Option<Duration>,
    ) -> StreamOutcome {
        self.add_findings(stream, run);
        if let Some(shortage) = shortage {
            let limit = if shortage == Shortage::Files {
                LimitKind::Files
            } else {
                LimitKind::Ports
            };
            self.found.add_limit(limit, 1);
            self.counts.streams.aborted += 1;
            StreamOutcome::Aborted
        } else if let Some(cause) = cause_of_failure(run) {
            self.add_failure(cause, run);
            self.counts.streams.failed += 1;
            StreamOutcome::Failed
        } else if let Some(failure) = failure_without_finding(run, hung_for) {
            *self.counts.errors.entry(failure.cause.clone()).or_default() += 1;
            self.found.add_failure(failure);
            self.counts.streams.failed += 1;
            StreamOutcome::Failed
        } else if run.error.is_some() {
            self.counts.streams.aborted += 1;
            StreamOutcome::Aborted
        } else {
            self.counts.streams.completed += 1;
            StreamOutcome::Completed
        }
    }

    fn add_findings(&mut self, stream: u64, run: &Run) {
        // A stream that we stopped gets a note for having no end, which says nothing of the agent.
        let was_stopped = run
            .error
            .as_ref()
            .is_some_and(|failure| failure.kind == Ending::Interrupted);
        for finding in &run.findings {
            if !was_stopped || finding.severity > Severity::Note {
                self.found.add_finding(finding, stream);
            }
        }
    }

    fn add_failure(&mut self, cause: String, run: &Run) {
        if let Some(failure) = &run.error
            && failure.kind != Ending::Interrupted
        {
            self.found.add_failure(FailureExample {
                cause: cause.clone(),
                message: failure.message.clone(),
                help: failure.help.clone(),
            });
        }
        *self.counts.errors.entry(cause).or_default() += 1;
    }
}

/// Returns the one cause under which a failed stream is counted, or `None` if it did not fail.
fn cause_of_failure(run: &Run) -> Option<String> {
    if run.details.refuses_credentials {
        return Some(FailureExample::cause_for(Ending::CredentialsRefused));
    }
    if let Some(failure) = &run.error
        && failure.kind != Ending::Interrupted
    {
        return Some(FailureExample::cause_for(failure.kind));
    }
    let error = run
        .findings
        .iter()
        .find(|finding| finding.severity == Severity::Error)?;
    if let Some(status) = run.http_status
        && !(200..300).contains(&status)
    {
        return Some(format!("http-{status}"));
    }
    if run.details.was_cut {
        return Some(FailureExample::cause_for(Ending::Cut));
    }
    Some(error.rule.to_owned())
}

/// Describes a stream that breaks no rule, and still left its user without an answer.
fn failure_without_finding(run: &Run, hung_for: Option<Duration>) -> Option<FailureExample> {
    // A load never cancels a task, so the agent did.
    if run.state.as_deref() == Some(State::Canceled.name()) {
        return Some(FailureExample {
            cause: "canceled".to_owned(),
            message: "the agent canceled the task, though nobody asked it to".to_owned(),
            help: "read the agent's log to see why it gives up tasks".to_owned(),
        });
    }
    if run.state.as_deref() == Some(State::AuthRequired.name()) {
        return Some(FailureExample {
            cause: "auth-required".to_owned(),
            message: "the task stopped to ask for credentials".to_owned(),
            help: "give the agent what it asks for before the load, or send another message"
                .to_owned(),
        });
    }
    Some(FailureExample {
        cause: "hung".to_owned(),
        message: format!(
            "no event had come for {} when the run ended",
            seconds(hung_for?)
        ),
        help: "read the agent's log to see where it waits, or raise --grace".to_owned(),
    })
}
