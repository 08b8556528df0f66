//! Writes what a run has recorded into its folders.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::Path;

use a2alab_capture::mask::Mask;
use a2alab_client::whole_file::{self, Access};
use a2alab_runner::{CaptureFile, Problem};
use schemars::JsonSchema;
use serde::Serialize;
use tempfile::TempDir;

use super::kept::{self, Revision};
use super::names;
use crate::call::RecordedCall;
use crate::key::Matching;
use crate::masking;

/// The new calls of one service, and the folder that they go into.
pub struct FolderUpdate<'a> {
    pub folder: &'a Path,
    pub calls: Vec<RecordedCall>,
    pub matching: &'a Matching,
    /// Says whether the run has recorded anew whatever an earlier call was a part of.
    pub replaces: &'a dyn Fn(&RecordedCall) -> bool,
}

/// How many files of a folder a recording has changed.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct FolderChanges {
    /// The files that are new, or were replaced.
    pub written: usize,
    /// The files that were left as they were, since their calls meant the same.
    pub unchanged: usize,
    /// The files of calls that were not made again.
    pub removed: usize,
}

/// The calls of an update as they are stored, and those that its folder has.
struct Staged {
    directory: TempDir,
    new: Vec<RecordedCall>,
    old: Vec<RecordedCall>,
}

/// Updates the folders of one run. They are done together, since a call to one service may hold a
/// secret or an id from another.
pub fn update_folders(updates: &[FolderUpdate<'_>]) -> Result<Vec<FolderChanges>, Problem> {
    let mask = Mask::default();
    for update in updates {
        mask.include(&update.matching.secrets);
        for call in &update.calls {
            masking::learn_secrets(call, &mask);
        }
    }
    let mut all_staged = Vec::new();
    for update in updates {
        all_staged.push(update.stage(&mask)?);
    }
    let mut revisions = Vec::new();
    for (staged, update) in all_staged.iter().zip(updates) {
        let old: HashMap<_, _> = staged.old.iter().map(|call| (&call.file, call)).collect();
        revisions.extend(staged.new.iter().map(|new| Revision {
            new,
            old: old.get(&new.file).copied(),
            matching: update.matching,
        }));
    }
    let mut stays = kept::choose(&revisions).into_iter();
    let staged_updates = all_staged.iter().zip(updates);
    staged_updates
        .map(|(staged, update)| update.apply(staged, &mut stays))
        .collect()
}

impl FolderUpdate<'_> {
    /// Writes the calls to a private folder, and reads them back, since a capture masks as it goes.
    fn stage(&self, mask: &Mask) -> Result<Staged, Problem> {
        let directory = a2alab_runner::file::temporary_folder()?;
        let answered = self.calls.iter().filter(|call| call.has_response());
        let matching = Matching {
            secrets: mask.clone(),
            ..self.matching.clone()
        };
        for call in names::named(answered.cloned().collect(), &matching) {
            let name = call.file.as_deref().unwrap_or_default();
            let mut capture = CaptureFile::create(&directory.path().join(name))?;
            for record in masking::stored_records(&call, mask) {
                capture.write(&record);
            }
            capture.finish()?;
        }
        Ok(Staged {
            new: super::read(directory.path())?.calls,
            old: super::read(self.folder)?.calls,
            directory,
        })
    }

    /// Writes each new file unless the next of `stays` is true, and then removes the stale ones.
    fn apply(
        &self,
        staged: &Staged,
        stays: &mut impl Iterator<Item = bool>,
    ) -> Result<FolderChanges, Problem> {
        let mut changes = FolderChanges::default();
        let new_names = staged.new.iter().filter_map(|call| call.file.as_deref());
        for (name, stays) in new_names.clone().zip(stays) {
            if stays {
                changes.unchanged += 1;
                continue;
            }
            let path = self.folder.join(name);
            fs::create_dir_all(self.folder)
                .and_then(|()| File::open(staged.directory.path().join(name)))
                .and_then(|file| whole_file::replace(&path, file, Access::Usual))
                .map_err(|error| Problem::cannot_write(&path, &error))?;
            changes.written += 1;
        }
        let new_names: HashSet<_> = new_names.collect();
        for in_one_file in staged.old.chunk_by(|one, next| one.file == next.file) {
            let name = in_one_file[0].file.as_deref().unwrap_or_default();
            if !new_names.contains(name) && in_one_file.iter().all(self.replaces) {
                let path = self.folder.join(name);
                fs::remove_file(&path).map_err(|error| Problem::cannot_write(&path, &error))?;
                changes.removed += 1;
            }
        }
        Ok(changes)
    }
}
