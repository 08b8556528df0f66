//! The stored form of a recording: a folder with a capture for each call.

mod kept;
mod names;
mod update;

use std::fs::File;
use std::ops::ControlFlow;
use std::path::Path;

use a2alab_capture::{Ending, Record};
use a2alab_runner::{Problem, saved};
use a2alab_wire::import;
use a2alab_wire::protocols::Role;
use rayon::prelude::*;
use serde_json::Value;
pub use update::{FolderChanges, FolderUpdate, update_folders};

use crate::call::RecordedCall;
use crate::request::ReadRequest;

/// What a folder holds.
#[derive(Default)]
pub struct StoredCalls {
    /// In the order of the files' names.
    pub calls: Vec<RecordedCall>,
    /// The card of the first call that has one.
    pub card: Option<Value>,
}

/// Reads the captures in `folder`, which are its files that end in `.jsonl`.
///
/// A folder that is not there holds none, since Git keeps no empty ones.
pub fn read(folder: &Path) -> Result<StoredCalls, Problem> {
    let mut stored = StoredCalls::default();
    if !folder.exists() {
        return Ok(stored);
    }
    if !folder.is_dir() {
        let message = format!(
            "{} is a file, and a recording is a folder",
            folder.display()
        );
        return Err(Problem::new(message, "name the folder"));
    }
    let mut paths = saved::files_in(folder)?;
    paths.retain(|path| {
        path.extension().is_some_and(|ending| ending == "jsonl")
            && !file_name(path).starts_with('.')
    });
    let files: Vec<_> = paths
        .par_iter()
        .map(|path| StoredCalls::of_file(path))
        .collect();
    for file in files {
        let file = file?;
        stored.calls.extend(file.calls);
        stored.card = stored.card.or(file.card);
    }
    Ok(stored)
}

fn file_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

/// Returns whether a capture says how its last call ended. The reader makes up an end if not.
fn has_its_last_line(path: &Path) -> bool {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    let last = text.trim_end().lines().next_back().unwrap_or_default();
    serde_json::from_str(last).is_ok_and(|line: Value| line["kind"] == "end")
}

impl StoredCalls {
    fn of_file(path: &Path) -> Result<Self, Problem> {
        let file = File::open(path).map_err(|error| Problem::cannot_read(path, &error))?;
        let mut stored = Self::default();
        let mut card = None;
        let read = import::read(file, path, |record| {
            match record {
                Record::Card(json) => card = Some(json).filter(|json| !json.is_null()),
                Record::Request(request) => {
                    // The card of the agent under test is not that of a service.
                    if request.relayed && stored.card.is_none() {
                        stored.card.clone_from(&card);
                    }
                    stored.calls.push(RecordedCall {
                        file: Some(file_name(path)),
                        ..RecordedCall::new(request)
                    });
                }
                record => {
                    if let Some(call) = stored.calls.last_mut() {
                        call.add(record);
                    }
                }
            }
            ControlFlow::Continue(())
        });
        read.map_err(|error| saved::unreadable(path, &error))?;
        if stored.calls.is_empty() {
            let message = format!("{} is no capture of a call", path.display());
            return Err(Problem::new(
                message,
                "take it out of the recording's folder",
            ));
        }
        // `test --record` writes each file whole, so one that stops short was damaged later.
        let is_cut = |call: &RecordedCall| {
            call.request.case.is_some() && call.end.how == Ending::Interrupted
        };
        if stored.calls.iter().any(is_cut) && !has_its_last_line(path) {
            return Err(Problem::new(
                format_args!("{} is cut short", path.display()),
                "restore it, or remove it and record again with `a2alab test --record`",
            ));
        }
        Ok(stored)
    }

    /// Keeps the calls that can be replayed.
    pub fn keep_replayable(&mut self) {
        self.calls.retain(|call| {
            // Only `test --record` keeps the bodies of an API that has no reader.
            let lacks_bodies = call.request.case.is_none()
                && call.request.protocol.is_some()
                && ReadRequest::new(&call.request).role() == Role::Unknown;
            call.has_response() && call.response.injected.is_none() && !lacks_bodies
        });
    }

    /// Keeps the calls to the service `name`. A folder that has none of them is taken to hold the same
    /// service under another name, unless a suite has recorded it.
    pub fn keep_service(&mut self, name: &str) {
        let has_it = self.calls.iter().any(|call| call.service() == name);
        self.calls
            .retain(|call| call.service() == name || (!has_it && call.request.case.is_none()));
    }
}
