//! Groups runs as every format lists them: a trace as one entry, and any other run by itself.

use std::collections::{HashMap, HashSet};

use a2alab_check::count_of;
use a2alab_check::report::{Finding, Run, RunOutcome, Severity};
use a2alab_check::traces::Trace;

/// Puts the name of the run's service, if it has one, before `text`.
pub(crate) fn with_service(run: &Run, text: &str) -> String {
    match &run.service {
        Some(service) => format!("{service}: {text}"),
        None => text.to_owned(),
    }
}

/// Several runs that are summarised together.
pub struct RunList<'a> {
    pub entries: Vec<RunEntry<'a>>,
    /// Healthy calls through a tap that no request is known to have caused.
    pub(crate) unjoined: Vec<&'a Run>,
    /// The file or the agent that every entry came from, if there is only one.
    pub(crate) shared_source: Option<&'a str>,
}

/// A run, with the calls that it caused.
pub struct RunEntry<'a> {
    /// Its index among the runs.
    pub index: usize,
    pub run: &'a Run,
    pub trace: Option<Trace<'a>>,
}

impl<'a> RunList<'a> {
    pub fn new(runs: &'a [Run]) -> Self {
        let traces = Trace::all(runs).into_iter();
        let mut traces: HashMap<_, _> = traces.map(|trace| (trace.rows[0].index, trace)).collect();
        let place_of = |index: &usize| runs[*index].details.place;
        let polls = traces.keys().filter_map(place_of).map(|place| place.reply);
        let polls: HashSet<_> = polls.collect();
        let has_agents = runs.iter().any(Run::is_to_an_agent);

        let mut entries = Vec::new();
        let mut unjoined = Vec::new();
        for (index, run) in runs.iter().enumerate() {
            let trace = traces.remove(&index);
            let mut severities = run.findings.iter().map(|finding| finding.severity);
            let is_healthy = run.passed() && severities.all(|found| found == Severity::Note);
            let is_aside = has_agents && run.service.is_some() && !run.is_to_an_agent();
            match trace {
                None if run.parent.is_some() || polls.contains(&index) => {}
                None if is_aside && is_healthy => unjoined.push(run),
                trace => {
                    let run = trace.as_ref().map_or(run, Trace::root);
                    entries.push(RunEntry { index, run, trace });
                }
            }
        }
        let first_source = entries.first().map(|entry| entry.run.source.as_str());
        let is_shared = |source: &&str| entries.iter().all(|entry| entry.run.source == *source);
        Self {
            shared_source: first_source.filter(is_shared),
            entries,
            unjoined,
        }
    }

    /// Returns what tells `entry` from the others: its source, or its message if they share a source
    /// or it is a trace.
    pub(crate) fn name_of(&self, entry: &RunEntry<'_>) -> String {
        let name = match entry.message() {
            Some(message) if self.shared_source.is_some() || entry.trace.is_some() => message,
            _ => &entry.run.source,
        };
        with_service(entry.run, name)
    }

    pub(crate) fn all_passed(&self) -> bool {
        self.entries.iter().all(RunEntry::passed)
    }

    /// Returns the totals, such as "2 passed, 1 failed".
    pub(crate) fn tally(&self) -> String {
        let passed = self.entries.iter().filter(|entry| entry.passed()).count();
        format!("{passed} passed, {} failed", self.entries.len() - passed)
    }
}

impl<'a> RunEntry<'a> {
    pub fn alone(run: &'a Run) -> Self {
        Self {
            index: 0,
            run,
            trace: None,
        }
    }

    /// The user's message.
    pub fn message(&self) -> Option<&'a str> {
        let first = self.trace.as_ref().map(|trace| trace.rows[0].run);
        first.unwrap_or(self.run).message.as_deref()
    }

    pub fn passed(&self) -> bool {
        self.trace.as_ref().map_or(self.run.passed(), Trace::passed)
    }

    pub fn outcome(&self) -> RunOutcome {
        match self.run.outcome() {
            RunOutcome::Passed if !self.passed() => RunOutcome::Failed,
            outcome => outcome,
        }
    }

    /// Each fault once, with the run that shows it, the most severe first. A note on an inner call
    /// comes only `with_inner_notes`.
    pub fn findings(&self, with_inner_notes: bool) -> Vec<(&'a Finding, &'a Run)> {
        let Some(trace) = &self.trace else {
            let findings = self.run.findings.iter();
            return findings.map(|finding| (finding, self.run)).collect();
        };
        let told = trace.findings().filter(|(finding, row)| {
            with_inner_notes || row.depth == 0 || finding.severity > Severity::Note
        });
        let mut told: Vec<_> = told.map(|(finding, row)| (finding, row.reply)).collect();
        told.sort_by_key(|(finding, _)| std::cmp::Reverse(finding.severity));
        told
    }

    /// Such as "1 error in 7 calls", or "no findings in 18 events".
    pub(crate) fn tally(&self) -> String {
        let found = self.findings(false);
        let tally = Severity::tally(found.iter().map(|(finding, _)| finding.severity));
        let tally = tally.unwrap_or_else(|| "no findings".to_owned());
        match &self.trace {
            Some(trace) => format!("{tally} in {}", count_of(trace.rows.len(), "call")),
            None if self.run.http_status.is_some_and(|status| status >= 300) => tally,
            None => format!("{tally} in {}", count_of(self.run.events, "event")),
        }
    }

    /// Returns the ids of the rules that fired, separated by commas.
    pub(crate) fn fired_rules(&self) -> String {
        let found = self.findings(false);
        let rules: Vec<_> = found.iter().map(|(finding, _)| finding.rule).collect();
        rules.join(", ")
    }
}
