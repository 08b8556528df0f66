//! What the summary of several runs says, in every format.

use a2alab_check::report::Run;

/// Puts the name of the run's service, if it has one, before `text`.
pub(crate) fn with_service(run: &Run, text: &str) -> String {
    match &run.service {
        Some(service) => format!("{service}: {text}"),
        None => text.to_owned(),
    }
}

/// Several runs that are summarised together.
pub(crate) struct RunList<'a> {
    runs: &'a [Run],
    /// The file or the agent that every run came from, if there is only one.
    pub shared_source: Option<&'a str>,
}

impl<'a> RunList<'a> {
    pub fn new(runs: &'a [Run]) -> Self {
        let first_source = runs.first().map(|run| run.source.as_str());
        let shared_source =
            first_source.filter(|source| runs.iter().all(|run| run.source == *source));
        Self {
            runs,
            shared_source,
        }
    }

    /// Returns what tells `run` from the others: its source, or its message if they share a source.
    pub fn name_of(&self, run: &Run) -> String {
        let name = match &run.message {
            Some(message) if self.shared_source.is_some() => message,
            _ => &run.source,
        };
        with_service(run, name)
    }

    pub fn all_passed(&self) -> bool {
        self.runs.iter().all(Run::passed)
    }

    /// Returns the totals, such as "2 passed, 1 failed".
    pub fn tally(&self) -> String {
        let passed = self.runs.iter().filter(|run| run.passed()).count();
        format!("{passed} passed, {} failed", self.runs.len() - passed)
    }
}
