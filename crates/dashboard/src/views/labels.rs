//! Names files and their runs, so that no two files look alike.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use crate::exchange::StoredExchange;
use crate::id::Id;
use crate::state::DashboardData;

/// A file that holds runs.
#[derive(Serialize, JsonSchema)]
pub(super) struct FileSummary {
    id: Id,
    label: String,
    runs: usize,
    /// It is one of a folder that is followed.
    is_in_a_folder: bool,
}

/// The files that hold runs, by id.
pub(super) struct Files(pub BTreeMap<Id, FileSummary>);

impl Files {
    /// A file is known by its name, or else by its path, or else by a number after that.
    pub fn of(data: &DashboardData) -> Self {
        let mut files = BTreeMap::new();
        for exchange in data.exchanges.values() {
            let Some(place) = exchange.place else {
                continue;
            };
            let folder = Path::new(&exchange.label).parent();
            let file = files.entry(place.file).or_insert_with(|| FileSummary {
                id: place.file,
                label: exchange.label.clone(),
                runs: 0,
                is_in_a_folder: data.folders.iter().any(|known| Some(&**known) == folder),
            });
            file.runs += 1;
        }
        let mut name_counts = HashMap::<_, usize>::new();
        for file in files.values() {
            *name_counts.entry(name_in(&file.label)).or_default() += 1;
        }
        let mut path_counts = HashMap::<_, usize>::new();
        for file in files.values_mut() {
            let name = name_in(&file.label);
            let count = path_counts.entry(file.label.clone()).or_default();
            *count += 1;
            if name_counts[&name] == 1 {
                file.label = name;
            } else if *count > 1 {
                file.label += &format!(" ({count})");
            }
        }
        Self(files)
    }

    /// Returns the label of the exchange's file, with its number if the file has several.
    pub fn label_of(&self, exchange: &StoredExchange) -> String {
        let Some(place) = exchange.place else {
            return exchange.label.clone();
        };
        match &self.0[&place.file] {
            file if file.runs == 1 => file.label.clone(),
            file => format!("{} #{}", file.label, place.number),
        }
    }
}

fn name_in(path: &str) -> String {
    let name = Path::new(path).file_name().and_then(|name| name.to_str());
    name.unwrap_or(path).to_owned()
}
