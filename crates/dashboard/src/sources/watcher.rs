//! Watches the paths of the command line. It polls, which also works on mounted folders.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2alab_capture::{Ending, Line, Record};
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Problem, file};

use super::listing::{FileStamp, ListedFile, Listing, list};
use super::saved::{SavedExchanges, read_exchanges};
use crate::exchange::{ExchangeOrigin, MAX_SIZE, StoredExchange};
use crate::id::Id;
use crate::state::DashboardState;
use crate::state::StoredReport;

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Keeps the state's runs in step with some files and folders.
pub(crate) struct PathWatcher {
    state: Arc<DashboardState>,
    paths: Vec<PathBuf>,
    files: HashMap<PathBuf, WatchedFile>,
}

/// What a file held when it was last read.
#[derive(Default)]
struct WatchedFile {
    stamp: Option<FileStamp>,
    runs: Vec<Id>,
    report: Option<Id>,
}

impl PathWatcher {
    /// Reads what is at `paths` now.
    ///
    /// It fails if one of `paths` cannot be read, but not if a file in one of its folders cannot.
    pub fn new(state: Arc<DashboardState>, paths: Vec<PathBuf>) -> Result<Self, Problem> {
        let (folders, named_files): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|path| path.is_dir());
        for folder in &folders {
            if let Err(error) = folder.read_dir() {
                return Err(Problem::cannot_read(folder, &error));
            }
        }
        state.update(|data| data.folders = folders);

        let mut watcher = Self {
            state,
            paths,
            files: HashMap::new(),
        };
        watcher.poll();
        let problem = watcher.state.update(|data| {
            named_files
                .iter()
                .filter(|path| !watcher.has_runs(path))
                .find_map(|path| data.path_problems.remove(path))
        });
        match problem {
            Some(problem) => Err(problem),
            None => Ok(watcher),
        }
    }

    /// Polls the paths on a thread of its own, until `interrupt` is set. That thread also judges
    /// the live exchanges that have ended, so it runs even with no paths.
    pub fn spawn(mut self, interrupt: Interrupt) {
        std::thread::spawn(move || {
            while !interrupt.is_set() {
                let started = Instant::now();
                self.poll();
                // A large file that keeps growing must not take a whole core.
                std::thread::sleep(POLL_INTERVAL.max(2 * started.elapsed()));
            }
        });
    }

    fn has_runs(&self, path: &Path) -> bool {
        self.files
            .get(path)
            .is_some_and(|file| !file.runs.is_empty() || file.report.is_some())
    }

    fn poll(&mut self) {
        let mut present = HashSet::new();
        for path in self.paths.clone() {
            let Listing { files, problem } = list(&path);
            // The problem of a path that is itself a file is set when the file is read.
            if files.iter().all(|file| file.path != path) {
                self.set_problem(&path, problem);
            }
            for file in files {
                self.reload_if_changed(&file);
                present.insert(file.path);
            }
        }
        self.forget_files_not_in(&present);
        self.state.judge_together();
    }

    fn forget_files_not_in(&mut self, present: &HashSet<PathBuf>) {
        for (path, file) in self.files.extract_if(|path, _| !present.contains(path)) {
            self.state.update(|data| {
                for id in &file.runs {
                    data.exchanges.remove(id);
                }
                if let Some(id) = file.report {
                    data.reports.remove(&id);
                }
                // A file that the user named keeps the problem that says that it is gone.
                if !self.paths.contains(&path) {
                    data.path_problems.remove(&path);
                }
            });
        }
    }

    fn reload_if_changed(&mut self, ListedFile { path, stamp }: &ListedFile) {
        let file = self.files.entry(path.clone()).or_default();
        if file.stamp == Some(*stamp) {
            return;
        }
        file.stamp = Some(*stamp);
        let SavedExchanges {
            exchanges,
            report,
            problem,
        } = self.read(path, stamp.is_recent);
        self.set_problem(path, problem);
        self.replace_runs(path, exchanges);
        self.replace_report(path, report);
    }

    /// Stores a file's report under the id that it had before, so that an open page shows the new one.
    fn replace_report(&mut self, path: &Path, report: Option<StoredReport>) {
        let id = &mut self.files.entry(path.to_owned()).or_default().report;
        if id.is_none() && report.is_none() {
            return;
        }
        self.state.update(|data| {
            let id = *id.get_or_insert_with(|| data.next_id());
            match report {
                Some(report) => data.reports.insert(id, report),
                None => data.reports.remove(&id),
            }
        });
    }

    /// Stores a file's exchanges under the ids that they had before, so that open pages keep them.
    fn replace_runs(&mut self, path: &Path, exchanges: Vec<StoredExchange>) {
        let runs = &mut self.files.entry(path.to_owned()).or_default().runs;
        self.state.update(|data| {
            for id in runs.iter().skip(exchanges.len()) {
                data.exchanges.remove(id);
            }
            runs.resize_with(exchanges.len(), || data.next_id());
            for (id, mut exchange) in runs.iter().zip(exchanges) {
                if let Some(old) = data.exchanges.remove(id) {
                    exchange.succeed(old);
                }
                data.exchanges.insert(*id, exchange);
            }
        });
    }

    fn read(&self, path: &Path, is_recent: bool) -> SavedExchanges {
        let bytes = match file::read_within(MAX_SIZE, path, File::open(path)) {
            Ok(bytes) => bytes,
            Err(problem) => return problem.into(),
        };
        if is_recent && bytes.is_empty() {
            return SavedExchanges::default();
        }
        let mut saved = read_exchanges(&bytes, path, ExchangeOrigin::Followed, &self.state.options);
        if is_recent && is_unfinished_capture(&bytes) {
            // The file is still being recorded, so it is no fault that it stops short.
            saved.problem = None;
            if let Some(last) = saved.exchanges.last_mut() {
                reopen(last);
            }
        }
        saved
    }

    /// Sets or clears the problem of `path`. The pages are woken only if that changes it.
    fn set_problem(&self, path: &Path, problem: Option<Problem>) {
        let message = problem.as_ref().map(|problem| &problem.message);
        let is_unchanged = self
            .state
            .read(|data| data.path_problems.get(path).map(|known| &known.message) == message);
        if is_unchanged {
            return;
        }
        self.state.update(|data| match problem {
            Some(problem) => data.path_problems.insert(path.to_owned(), problem),
            None => data.path_problems.remove(path),
        });
    }
}

/// Returns whether the last whole line of `bytes` is a line of a capture, other than an `End`.
fn is_unfinished_capture(bytes: &[u8]) -> bool {
    let mut lines = bytes.split_inclusive(|byte| *byte == b'\n');
    let Some(last) = lines.rfind(|line| line.ends_with(b"\n")) else {
        return false;
    };
    serde_json::from_slice::<Line<'_>>(last).is_ok_and(|line| !matches!(line, Line::End { .. }))
}

/// Removes the `End` that the reader adds to an exchange that stops short, and its verdict.
fn reopen(exchange: &mut StoredExchange) {
    if let Some(Record::End(end)) = exchange.records.last()
        && matches!(end.how, Ending::Interrupted)
    {
        exchange.records.pop();
        exchange.finished = None;
    }
}
