//! Reads the JSON report of `a2alab chaos`.

use std::path::Path;
use std::sync::Arc;

use a2alab_runner::Problem;
use serde::Deserialize;

use crate::state::StoredReport;

/// That many bytes hold the kind of a file that a2alab wrote.
const HEADING_SIZE: usize = 32;

#[derive(Deserialize)]
struct Heading {
    version: u64,
    kind: String,
}

/// Reads `bytes`, the content of the file `name`. Returns `None` if they are no such report.
pub(super) fn read_report(bytes: &[u8], name: &Path) -> Option<Result<StoredReport, Problem>> {
    // A capture is read again each time that it grows, so it is ruled out by its first line.
    let (start, ..) = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(HEADING_SIZE)]);
    if start.contains("\"capture\"") {
        return None;
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let heading: Heading = serde_json::from_str(&text).ok()?;
    if heading.kind != "chaos" {
        return None;
    }
    let unreadable = |cause: String| {
        let message = format!("cannot read the report {}: {cause}", name.display());
        Problem::new(
            message,
            "write it again with this version of `a2alab chaos`",
        )
    };
    if heading.version != 1 {
        return Some(Err(unreadable(format!(
            "it has version {}",
            heading.version
        ))));
    }
    let report = serde_json::from_str(&text).map_err(|error| unreadable(error.to_string()));
    Some(report.map(|report| {
        StoredReport {
            label: name
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            report: Arc::new(report),
        }
    }))
}
