//! Reads a capture file, a line at a time.

use std::io;
use std::io::{BufRead, Read};
use std::ops::ControlFlow;

use serde_json::Value;

use crate::{End, Ending, FORMAT_VERSION, Line, MIB, Record};

/// The longest line that is read.
pub const MAX_LINE_SIZE: usize = 512 * MIB;

/// Why a capture cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is capture format {found}, and this build reads up to {FORMAT_VERSION}")]
    TooNew { found: u64 },
    #[error("line {line} of the capture is damaged: {cause}")]
    Damaged { line: usize, cause: String },
}

/// Gives each record to `sink`, until that breaks. Every exchange closes with [`Record::End`].
pub fn read(
    mut input: impl BufRead,
    mut sink: impl FnMut(Record) -> ControlFlow<()>,
) -> Result<(), ReadError> {
    let mut bytes = Vec::new();
    // How the open exchange ends if the recording was killed before it could say so.
    let mut unfinished: Option<End> = None;
    for line in 1.. {
        bytes.clear();
        let length = input
            .by_ref()
            .take(MAX_LINE_SIZE as u64)
            .read_until(b'\n', &mut bytes)?;
        if length == 0 {
            break;
        }
        let record = match parse(&bytes, line) {
            Ok(Some(record)) => record,
            Ok(None) => continue,
            // A killed run may leave half a line at the very end.
            Err(ReadError::Damaged { .. })
                if !bytes.ends_with(b"\n") && input.fill_buf()?.is_empty() =>
            {
                break;
            }
            Err(error) => return Err(error),
        };
        let open = unfinished.take();
        let killed_at = |at| Some(End::new(at, Ending::Interrupted));
        unfinished = match &record {
            Record::Request(_) => killed_at(None),
            Record::Response(response) => killed_at(response.at),
            Record::Chunk(chunk) | Record::Poll(chunk) => killed_at(chunk.at),
            Record::Trailers { at, .. } => killed_at(*at),
            Record::Card(_) | Record::End(_) => None,
        };
        let begins_another = matches!(record, Record::Request(_) | Record::Card(_));
        if begins_another
            && let Some(end) = open
            && sink(Record::End(end)).is_break()
        {
            return Ok(());
        }
        if sink(record).is_break() {
            return Ok(());
        }
    }
    if let Some(end) = unfinished {
        _ = sink(Record::End(end));
    }
    Ok(())
}

fn parse(bytes: &[u8], line: usize) -> Result<Option<Record>, ReadError> {
    if bytes.trim_ascii().is_empty() {
        return Ok(None);
    }
    let damaged = |cause: String| ReadError::Damaged { line, cause };
    match serde_json::from_slice::<Line<'_>>(bytes) {
        // A newer header may have other fields, so its version is read on its own.
        Ok(Line::Capture { .. }) | Err(_) if let Some(found) = newer_version(bytes) => {
            Err(ReadError::TooNew { found })
        }
        Ok(parsed) => parsed
            .into_record()
            .map_err(|error| damaged(error.to_string())),
        Err(error) => Err(damaged(error.to_string())),
    }
}

fn newer_version(bytes: &[u8]) -> Option<u64> {
    serde_json::from_slice::<Value>(bytes).ok()?["version"]
        .as_u64()
        .filter(|found| *found > FORMAT_VERSION.into())
}
