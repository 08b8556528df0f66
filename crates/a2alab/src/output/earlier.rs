//! Looks at what an earlier run left in a report's place, before a report with no result replaces it.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;

use a2alab_client::whole_file::{self, Access};
use a2alab_load::LoadResult;
use a2alab_report::Format;
use a2alab_runner::Problem;

use super::ReportFile;
use crate::console::note;

/// How much of a file is read to tell whether it is a report.
const MAX_INSPECTED_SIZE: u64 = 1024 * 1024;
/// The kinds of JSON document that have a verdict.
const REPORT_KINDS: [&str; 10] = [
    "card",
    "chaos",
    "comparison",
    "error",
    "load",
    "load-comparison",
    "probe",
    "report",
    "status",
    "test",
];
/// How the line with a text report's verdict may begin.
const VERDICT_STARTS: [&str; 6] = ["passed", "Passed", "failed", "Failed", "B is ", "valid as"];

/// Copies a load's result to `FILE.previous`, if `path` holds one in which a stream completed.
///
/// That file is both a report, which must not stay green, and a measurement, which must not be lost.
pub(super) fn keep_load_result(path: &Path) -> Result<(), Problem> {
    if whole_file::is_stream(path) {
        return Ok(());
    }
    let Ok(mut file) = File::open(path) else {
        return Ok(());
    };
    let stored = serde_json::from_reader::<_, LoadResult>(BufReader::new(&file));
    if !stored.is_ok_and(|result| result.counts.streams.completed > 0) {
        return Ok(());
    }
    let kept = path.with_added_extension("previous");
    file.rewind()
        .and_then(|()| whole_file::replace(&kept, file, Access::Usual))
        .map_err(|error| Problem::cannot_write(&kept, &error))?;
    note(&format!("the earlier result is kept as {}", kept.display()));
    Ok(())
}

impl ReportFile {
    /// Whether the file is there, and holds a report that a2alab wrote.
    pub fn holds_a_report(&self) -> bool {
        let mut bytes = Vec::new();
        if !whole_file::is_stream(&self.path)
            && let Ok(file) = File::open(&self.path)
        {
            _ = file.take(MAX_INSPECTED_SIZE).read_to_end(&mut bytes);
        }
        let text = String::from_utf8_lossy(&bytes);
        match self.format {
            Format::Text => text
                .lines()
                .any(|line| VERDICT_STARTS.iter().any(|start| line.starts_with(start))),
            Format::Json => REPORT_KINDS.iter().any(|kind| {
                text.starts_with(&format!("{{\n  \"version\": 1,\n  \"kind\": \"{kind}\""))
            }),
            Format::Markdown => text.starts_with("## a2alab "),
            Format::Html => text.contains("<title>a2alab "),
            Format::Junit => text.contains("<testsuites name=\"a2alab\""),
            Format::Sarif => text.contains("\"name\": \"a2alab\""),
        }
    }
}
