//! Saves a run that is recorded here, as its records arrive.

use std::path::PathBuf;

use a2alab_capture::Record;
use a2alab_runner::{CaptureFile, Problem, capture_name};

use crate::id::Id;
use crate::state::DashboardState;

/// The capture of one run, in the folder of `--save`.
pub(super) struct LiveCapture {
    pub path: PathBuf,
    file: CaptureFile,
}

impl LiveCapture {
    /// Starts the capture of run `id`, if runs are to be saved. The page is told of a failure.
    pub fn create(state: &DashboardState, id: Id) -> Option<Self> {
        let name = capture_name(jiff::Timestamp::now(), &format!("run-{id}"));
        let path = state.save_folder.as_ref()?.join(&name);
        state.update(|data| data.own_files.insert(name.into()));
        let file = CaptureFile::create(&path).map_err(|problem| report(state, problem));
        Some(Self {
            path,
            file: file.ok()?,
        })
    }

    pub fn write(&mut self, record: &Record) {
        self.file.write(record);
    }

    pub fn finish(self, state: &DashboardState) {
        if let Err(problem) = self.file.finish() {
            report(state, problem);
        }
    }
}

/// Keeps the latest failure to save, under a path that no watched file has.
fn report(state: &DashboardState, problem: Problem) {
    state.update(|data| data.path_problems.insert(PathBuf::new(), problem));
}
