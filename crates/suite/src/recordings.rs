//! The recordings of one suite's services while it runs: replayed, or with `--record` made anew.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use a2alab_capture::CaseTag;
use a2alab_http::intercept::Interceptor;
use a2alab_replay::folder::{self, FolderUpdate};
use a2alab_replay::{Matching, Miss, ReadRequest, RecordedCall, Recorder, Replayer, StrictReplay};
use a2alab_runner::{Exit, Problem, file};
use parking_lot::Mutex;

use crate::file::{Located, ServiceConfig};
use crate::loaded::LoadedSuite;
use crate::report::{Mismatch, RecordingReport};
use crate::variables::Variables;

/// How many misses are reported at once. The first is the cause of most others.
const MAX_MISSES: usize = 3;

/// The recordings that the variants of a suite have opened so far.
pub struct SuiteRecordings {
    /// Whether the real services are called.
    pub(crate) is_recording: bool,
    opened: RefCell<Vec<ServiceRecording>>,
    misses: Arc<Mutex<Misses>>,
    /// For each case that has had its turn, whether it passed.
    played_cases: RefCell<HashMap<String, bool>>,
}

#[derive(Default)]
struct Misses {
    count: usize,
    untaken: Vec<Mismatch>,
}

struct ServiceRecording {
    service: String,
    folder: PathBuf,
    /// The suite's file, as a path from the folder.
    suite_path: String,
    matching: Matching,
    mode: Mode,
}

enum Mode {
    Record(Arc<Recorder>),
    Replay {
        replay: Arc<StrictReplay>,
        rival_cases: HashSet<String>,
    },
}

impl SuiteRecordings {
    pub fn new(is_recording: bool) -> Self {
        Self {
            is_recording,
            opened: RefCell::default(),
            misses: Arc::default(),
            played_cases: RefCell::default(),
        }
    }

    /// Returns what records or replays the service `name`, if it has a recording.
    pub(crate) fn open(
        &self,
        suite: &LoadedSuite,
        name: &str,
        variables: &Variables,
        matching: &Matching,
    ) -> Result<Option<Arc<dyn Interceptor>>, Problem> {
        let service = &suite.file.services[name];
        let Some(folder) = suite.recording_folder(service, variables)? else {
            return Ok(None);
        };
        let mut opened = self.opened.borrow_mut();
        let is_the_same =
            |other: &ServiceRecording| other.service == name && other.folder == folder;
        let index = opened.iter().position(is_the_same).unwrap_or(opened.len());
        if index == opened.len() {
            // A folder that cannot be read or written must show before any call is paid for.
            let stored = folder::read(&folder)?;
            let mode = if self.is_recording {
                file::prepare_folder(&folder)?;
                Mode::Record(Arc::default())
            } else {
                self.replay(suite, name, service, stored, matching)
            };
            opened.push(ServiceRecording {
                service: name.to_owned(),
                suite_path: file::relative_path(&folder, &suite.path),
                folder,
                matching: matching.clone(),
                mode,
            });
        }
        // What a service is asked as its callers start belongs to no case.
        opened[index].record_as("");
        Ok(Some(match &opened[index].mode {
            Mode::Record(recorder) => recorder.clone(),
            Mode::Replay { replay, .. } => replay.clone(),
        }))
    }

    fn replay(
        &self,
        suite: &LoadedSuite,
        name: &str,
        service: &Located<ServiceConfig>,
        mut stored: folder::StoredCalls,
        matching: &Matching,
    ) -> Mode {
        stored.keep_service(name);
        stored.keep_replayable();
        let command = format!("`a2alab test {} --record`", suite.path.display());
        let advice = if stored.calls.is_empty() {
            format!("Record it with {command}.")
        } else {
            format!(
                "If that change is meant, record again with {command}. If it changes by itself, add it to `ignore` of {name}."
            )
        };
        let misses = self.misses.clone();
        let line = service
            .recording
            .as_ref()
            .map_or(service.line, |recording| recording.line);
        let what = format!("the recording of {name}");
        let note = advice.clone();
        let on_miss = move |miss: Miss| {
            let actual = format!("{miss}\n{note}");
            misses.lock().add(Mismatch::new(
                line,
                &what,
                "a reply to every request",
                actual,
            ));
        };
        let replayer = Replayer::new(
            stored.calls.into_iter().map(Arc::new).collect(),
            matching.clone(),
        );
        Mode::Replay {
            rival_cases: replayer
                .rival_cases()
                .into_iter()
                .map(str::to_owned)
                .collect(),
            replay: Arc::new(StrictReplay {
                replayer,
                card: stored.card,
                speed: service.speed.as_ref().map_or(0.0, |speed| speed.value),
                advice,
                on_miss: Box::new(on_miss),
            }),
        }
    }

    pub(crate) fn begin_case(&self, title: &str) {
        for recording in self.opened.borrow().iter() {
            recording.record_as(title);
            if let Mode::Replay { replay, .. } = &recording.mode {
                replay.replayer.begin_case(title);
            }
        }
    }

    pub(crate) fn end_case(&self, title: &str, has_passed: bool) {
        for recording in self.opened.borrow().iter() {
            if let Mode::Replay { replay, .. } = &recording.mode {
                replay.replayer.end_case(title);
            }
        }
        self.played_cases
            .borrow_mut()
            .insert(title.to_owned(), has_passed);
    }

    /// Returns whether a case has to run by itself, since a tap could not tell its calls from
    /// those of another.
    pub(crate) fn needs_to_be_alone(&self, title: &str) -> bool {
        self.opened
            .borrow()
            .iter()
            .any(|recording| match &recording.mode {
                Mode::Record(_) => true,
                Mode::Replay { rival_cases, .. } => rival_cases.contains(title),
            })
    }

    /// Counts all the requests so far that had no recording.
    pub(crate) fn miss_count(&self) -> usize {
        self.misses.lock().count
    }

    pub(crate) fn take_misses(&self) -> Vec<Mismatch> {
        std::mem::take(&mut self.misses.lock().untaken)
    }

    /// Stores what was recorded, or else lists what went unused. `is_whole` says that every case of
    /// the suite was to run.
    pub fn finish(&self, is_whole: bool) -> Result<Vec<RecordingReport>, Problem> {
        let opened = self.opened.borrow();
        let played = self.played_cases.borrow();
        let mut reports: Vec<_> = opened
            .iter()
            .map(|recording| recording.report(&played, is_whole))
            .collect();
        if !self.is_recording {
            return Ok(reports);
        }
        // A case that failed has stopped early, so its other recordings may still be needed.
        let is_complete =
            is_whole && !played.is_empty() && played.values().all(|has_passed| *has_passed);
        let replaced: Vec<_> = (opened.iter())
            .map(|recording| {
                |old: &RecordedCall| {
                    recording.owns(old) && (is_complete || played.get(old.case()) == Some(&true))
                }
            })
            .collect();
        let mut updates = Vec::new();
        for (recording, replaces) in opened.iter().zip(&replaced) {
            updates.push(FolderUpdate {
                folder: &recording.folder,
                calls: recording.successful_calls()?,
                matching: &recording.matching,
                replaces,
            });
        }
        for (report, changes) in reports.iter_mut().zip(folder::update_folders(&updates)?) {
            report.recorded = Some(changes);
        }
        Ok(reports)
    }
}

impl Misses {
    fn add(&mut self, miss: Mismatch) {
        self.count += 1;
        let is_new = self
            .untaken
            .iter()
            .all(|earlier| earlier.actual != miss.actual);
        if is_new && self.untaken.len() < MAX_MISSES {
            self.untaken.push(miss);
        }
    }
}

impl ServiceRecording {
    fn record_as(&self, case: &str) {
        if let Mode::Record(recorder) = &self.mode {
            recorder.set_case(CaseTag {
                suite: self.suite_path.clone(),
                name: case.to_owned(),
            });
        }
    }

    /// Returns whether a stored call is this suite's, and not that of another which shares the folder.
    fn owns(&self, call: &RecordedCall) -> bool {
        let is_of_another_suite = |case: &CaseTag| {
            case.suite != self.suite_path && self.folder.join(&case.suite).exists()
        };
        call.request.relayed
            && call.service() == self.service
            && !call
                .request
                .case
                .as_deref()
                .is_some_and(is_of_another_suite)
    }

    fn report(&self, played: &HashMap<String, bool>, is_whole: bool) -> RecordingReport {
        let mut unused = Vec::new();
        if let Mode::Replay { replay, .. } = &self.mode {
            let was_due = |call: &&RecordedCall| {
                (self.owns(call) || call.request.case.is_none())
                    && (is_whole || played.contains_key(call.case()))
            };
            let calls = replay.replayer.unused().into_iter().filter(was_due);
            unused.extend(calls.filter_map(|call| call.file.clone()));
            unused.dedup();
        }
        RecordingReport {
            service: self.service.clone(),
            folder: self.folder.display().to_string(),
            recorded: None,
            unused,
        }
    }

    /// Returns the calls that were recorded, unless one of them failed.
    fn successful_calls(&self) -> Result<Vec<RecordedCall>, Problem> {
        let Mode::Record(recorder) = &self.mode else {
            return Ok(Vec::new());
        };
        let calls = recorder.calls();
        let Some((call, failure)) = calls.iter().find_map(|call| Some((call, call.failure()?)))
        else {
            return Ok(calls);
        };
        let request = ReadRequest::new(&call.request).described();
        let message = format!(
            "nothing was recorded: in {}, {request} {failure}",
            self.service
        );
        let help = "the recordings are as they were; see that the service is up and has its key, and record again";
        Err(Problem::new(self.matching.secrets.text(&message), help).with_exit(Exit::Failed))
    }
}
