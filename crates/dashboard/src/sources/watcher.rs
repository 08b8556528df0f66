//! Watches the paths of the command line. It polls, which also works on mounted folders.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2alab_capture::{Ending, Line, Record};
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Problem, file};

use super::listing::{FileStamp, ListedFile, list};
use super::retention::{FAULTY, NEWEST, READ};
use super::saved::{SavedExchanges, read_exchanges};
use crate::exchange::{ExchangeOrigin, MAX_SIZE, StoredExchange};
use crate::id::Id;
use crate::state::{DashboardData, DashboardState, StoredReport};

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
    /// It is too old to be held, and is read again only if it grows.
    is_left_out: bool,
}

impl WatchedFile {
    /// Takes its runs and its report out of `data`.
    fn remove_from(&mut self, data: &mut DashboardData) {
        data.store_file(&mut self.runs, Vec::new());
        if let Some(id) = self.report.take() {
            data.reports.remove(&id);
        }
    }

    fn is_faulty(&self, data: &DashboardData) -> bool {
        let mut exchanges = self.runs.iter().filter_map(|id| data.exchanges.get(id));
        exchanges.any(|exchange| exchange.finished.is_none() || exchange.is_faulty())
    }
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
            match list(&path) {
                Ok(files) => {
                    present.extend(files.iter().map(|file| file.path.clone()));
                    self.follow(&path, files);
                }
                Err(error) => self.set_problem(&path, Some(Problem::cannot_read(&path, &error))),
            }
        }
        self.forget_files_not_in(&present);
        self.state.judge_together();
    }

    /// Reads what has changed among the `files` of `path`, and lets go of those that are too old.
    fn follow(&mut self, path: &Path, mut files: Vec<ListedFile>) {
        self.state.read(|data| {
            files.retain(|file| {
                file.path
                    .file_name()
                    .is_none_or(|name| !data.own_files.contains(name))
            });
        });
        let unread = READ.excess(files.iter());
        let old = NEWEST.excess(files.iter());
        if old > 0 && !self.state.read(|data| data.has_gaps) {
            self.state.update(|data| data.has_gaps = true);
        }
        // A long backlog is read in parts, so that its healthy files are never all held at once.
        for start in (unread..files.len()).step_by(NEWEST.files) {
            let end = files.len().min(start + NEWEST.files);
            for file in &files[start..end] {
                self.reload_if_changed(file);
            }
            self.leave_out_healthy(&files[..old.min(end)]);
        }
        // The problem of a path that is itself a file is set when the file is read.
        if files.iter().all(|file| file.path != path) {
            self.set_problem(
                path,
                (old > 0).then(|| too_many_files(path, files.len(), old, unread)),
            );
        }
    }

    /// Lets go of those of the `old` files that have no fault, and of the oldest that do not fit.
    fn leave_out_healthy(&mut self, old: &[ListedFile]) {
        let is_held = |file: &&ListedFile| {
            self.files
                .get(&file.path)
                .is_some_and(|file| !file.is_left_out)
        };
        let unnamed = old.iter().filter(|file| !self.paths.contains(&file.path));
        let held: Vec<_> = unnamed.filter(is_held).collect();
        if held.is_empty() {
            return;
        }
        self.state.judge_together();
        let (faulty, mut leaving): (Vec<_>, Vec<_>) = self.state.read(|data| {
            held.into_iter()
                .partition(|file| self.files[&file.path].is_faulty(data))
        });
        leaving.extend(&faulty[..FAULTY.excess(faulty.iter().copied())]);
        for listed in leaving {
            let file = self.files.entry(listed.path.clone()).or_default();
            file.is_left_out = true;
            self.state.update(|data| {
                file.remove_from(data);
                data.path_problems.remove(&listed.path);
            });
        }
    }

    fn forget_files_not_in(&mut self, present: &HashSet<PathBuf>) {
        for (path, mut file) in self.files.extract_if(|path, _| !present.contains(path)) {
            self.state.update(|data| {
                file.remove_from(data);
                // A file that the user named keeps the problem that says that it is gone.
                if !self.paths.contains(&path) {
                    data.path_problems.remove(&path);
                }
            });
        }
    }

    fn reload_if_changed(&mut self, ListedFile { path, stamp }: &ListedFile) {
        let file = self.files.entry(path.clone()).or_default();
        let has_its_size = file.stamp.is_some_and(|known| known.size == stamp.size);
        if file.stamp == Some(*stamp) || (file.is_left_out && has_its_size) {
            return;
        }
        file.is_left_out = false;
        file.stamp = Some(*stamp);
        let SavedExchanges {
            exchanges,
            report,
            problem,
        } = self.read(path, stamp.is_recent);
        self.set_problem(path, problem);
        let runs = &mut self.files.entry(path.clone()).or_default().runs;
        self.state.update(|data| data.store_file(runs, exchanges));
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

/// Says which of a folder's `count` files are shown, given how many are `old` and how many `unread`.
fn too_many_files(folder: &Path, count: usize, old: usize, unread: usize) -> Problem {
    let mut message = format!(
        "{} has more than its newest {} files; an older one is shown only if it has a fault",
        folder.display(),
        count - old
    );
    if unread > 0 {
        message += &format!(" and was among the newest {}", count - unread);
    }
    Problem::new(
        message,
        "name an older one on the command line, or drop it on the page",
    )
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
