//! Follows the paths of the command line. It polls, which also works on shared and mounted folders.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use a2alab_capture::{End, Ending, Line, Record};
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Problem, file};
use a2alab_wire::MIB;

use super::saved::{MAX_FILE_SIZE, tapes_of};
use crate::board::{Board, Id};
use crate::tape::{Origin, Tape};

const PAUSE: Duration = Duration::from_millis(100);
/// A capture with no end that has not grown for this long is taken to have been killed.
const STILL_RECORDING: Duration = Duration::from_secs(60);
/// Of one folder, the newest files are kept, up to these.
const MAX_FILES: usize = 500;
const MAX_FOLDER_SIZE: u64 = 1024 * MIB as u64;

pub struct Follower {
    board: Arc<Board>,
    paths: Vec<PathBuf>,
    known: HashMap<PathBuf, Known>,
}

#[derive(Default)]
struct Known {
    stamp: Option<Stamp>,
    runs: Vec<Id>,
}

/// A file is read again when this changes.
#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    modified: Option<SystemTime>,
    size: u64,
    is_recent: bool,
}

impl Follower {
    /// Reads what is there. A path that was named has to be readable, where a file in a folder need not.
    pub fn new(board: Arc<Board>, paths: Vec<PathBuf>) -> Result<Self, Problem> {
        let (folders, files): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|path| path.is_dir());
        folders.iter().try_for_each(|it| {
            it.read_dir()
                .map(drop)
                .map_err(|error| Problem::cannot_read(it, &error))
        })?;
        board.change(|contents| contents.folders = folders);
        let mut follower = Self {
            board,
            paths,
            known: HashMap::new(),
        };
        follower.look();
        let unread = |path: &&PathBuf| {
            follower
                .known
                .get(*path)
                .is_none_or(|known| known.runs.is_empty())
        };
        let problem = follower.board.change(|contents| {
            files
                .iter()
                .filter(unread)
                .find_map(|path| contents.troubles.remove(path))
        });
        problem.map_or(Ok(follower), Err)
    }

    pub fn follow(mut self, interrupt: Interrupt) {
        std::thread::spawn(move || {
            while !interrupt.is_set() && !self.paths.is_empty() {
                let started = Instant::now();
                self.look();
                // A large file that keeps growing must not take a whole core.
                std::thread::sleep(PAUSE.max(2 * started.elapsed()));
            }
        });
    }

    fn look(&mut self) {
        let mut present = HashSet::new();
        for path in self.paths.clone() {
            let (files, trouble) = files_at(&path);
            if files.iter().all(|(file, _)| *file != path) {
                self.report(&path, trouble);
            }
            for (file, stamp) in files {
                self.refresh(&file, stamp);
                present.insert(file);
            }
        }
        for (path, known) in self.known.extract_if(|path, _| !present.contains(path)) {
            self.board.change(|contents| {
                known
                    .runs
                    .iter()
                    .for_each(|id| _ = contents.tapes.remove(id));
                contents
                    .troubles
                    .retain(|other, _| *other != path || self.paths.contains(other));
            });
        }
    }

    fn refresh(&mut self, path: &Path, stamp: Stamp) {
        if self
            .known
            .entry(path.to_owned())
            .or_default()
            .stamp
            .replace(stamp)
            == Some(stamp)
        {
            return;
        }
        let (tapes, trouble) = self.read(path, stamp.is_recent);
        self.report(path, trouble);
        let runs = &mut self.known.entry(path.to_owned()).or_default().runs;
        self.board.change(|contents| {
            runs.drain(tapes.len().min(runs.len())..)
                .for_each(|id| _ = contents.tapes.remove(&id));
            runs.resize_with(tapes.len(), || contents.fresh_id());
            for (id, tape) in runs.iter().zip(tapes) {
                let version = contents.tapes.get(id).map_or(0, |old| old.version) + 1;
                contents.tapes.insert(*id, Tape { version, ..tape });
            }
        });
    }

    fn read(&self, path: &Path, is_recent: bool) -> (Vec<Tape>, Option<Problem>) {
        let bytes = match file::read_within(MAX_FILE_SIZE, path, File::open(path)) {
            Ok(bytes) => bytes,
            Err(problem) => return (Vec::new(), Some(problem)),
        };
        let last_line = bytes
            .split_inclusive(|byte| *byte == b'\n')
            .rfind(|line| line.ends_with(b"\n"));
        let last_line = last_line.and_then(|line| serde_json::from_slice::<Line<'_>>(line).ok());
        let is_recording =
            is_recent && last_line.is_some_and(|line| !matches!(line, Line::End { .. }));
        if is_recent && bytes.is_empty() {
            return (Vec::new(), None);
        }
        let (mut tapes, trouble) = tapes_of(&bytes, path, Origin::Followed, &self.board.options);
        // The reader has closed the last exchange as one that was killed.
        let is_made_up = |end: &mut Record| {
            matches!(
                end,
                Record::End(End {
                    how: Ending::Interrupted,
                    ..
                })
            )
        };
        if let Some(last) = tapes.last_mut().filter(|_| is_recording)
            && last.records.pop_if(is_made_up).is_some()
        {
            last.outcome = None;
        }
        (tapes, trouble.filter(|_| !is_recording))
    }

    fn report(&self, path: &Path, trouble: Option<Problem>) {
        let message = trouble.as_ref().map(|trouble| &trouble.message);
        if self
            .board
            .read(|contents| contents.troubles.get(path).map(|known| &known.message) != message)
        {
            self.board.change(|contents| match trouble {
                Some(trouble) => contents.troubles.insert(path.to_owned(), trouble),
                None => contents.troubles.remove(path),
            });
        }
    }
}

/// The file itself, or those of a folder, oldest first.
fn files_at(path: &Path) -> (Vec<(PathBuf, Stamp)>, Option<Problem>) {
    let listed = path.metadata().and_then(|metadata| match metadata {
        _ if metadata.is_dir() => files_in(path),
        _ if metadata.is_file() => Ok(vec![(path.to_owned(), Stamp::of(&metadata))]),
        _ => Err(io::Error::other("it is neither a file nor a folder")),
    });
    let mut files = match listed {
        Ok(files) => files,
        Err(error) => return (Vec::new(), Some(Problem::cannot_read(path, &error))),
    };
    files.sort_by(|(a, of_a), (b, of_b)| {
        (Reverse(of_a.modified), b).cmp(&(Reverse(of_b.modified), a))
    });
    let (count, mut size) = (files.len(), 0);
    files.truncate(MAX_FILES);
    files.retain(|(_, stamp)| {
        // One that is too large is not read, and says so itself.
        size += if stamp.size > MAX_FILE_SIZE as u64 {
            0
        } else {
            stamp.size
        };
        size <= MAX_FOLDER_SIZE
    });
    files.reverse();
    let trouble = (files.len() < count).then(|| {
        let message = format!(
            "only the newest {} files of {} are shown",
            files.len(),
            path.display()
        );
        Problem::new(
            message,
            "name an older one on the command line, or drop it on the page",
        )
    });
    (files, trouble)
}

/// A link is left out, since it may lead to a file that was not given.
fn files_in(folder: &Path) -> io::Result<Vec<(PathBuf, Stamp)>> {
    let entries = folder.read_dir()?.flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let files = visible.filter_map(|entry| {
        Some((
            entry.path(),
            entry.metadata().ok().filter(Metadata::is_file)?,
        ))
    });
    Ok(files
        .map(|(path, metadata)| (path, Stamp::of(&metadata)))
        .collect())
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        let modified = metadata.modified().ok();
        let is_recent =
            modified.is_some_and(|time| time.elapsed().unwrap_or_default() < STILL_RECORDING);
        Self {
            modified,
            size: metadata.len(),
            is_recent,
        }
    }
}
