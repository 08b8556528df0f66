//! Turns saved traffic of any layout into records. The layout is told by content, never by name.

mod body;
mod caipe;
mod har;

use std::io;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::ops::ControlFlow;
use std::time::Duration;

use a2alab_capture::Record;
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::memmem;

use crate::protocols::UnknownProtocol;
use crate::{MIB, protocols};

const BUFFER_SIZE: usize = 64 * 1024;
/// The largest HAR or CAIPE file. Each is one JSON document, which has to be held whole.
const MAX_DOCUMENT_SIZE: usize = 512 * MIB;

/// The kind of file that some traffic was saved in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Capture,
    /// A response body, after so many lines of heads.
    Body {
        head_lines: u32,
    },
    Caipe,
    Har,
}

/// Why saved traffic cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Capture(#[from] a2alab_capture::ReadError),
    #[error(transparent)]
    UnknownProtocol(#[from] UnknownProtocol),
    #[error("it looks like {what}, but {cause}")]
    Malformed { what: &'static str, cause: String },
    #[error("it is one JSON document of more than {} MiB", MAX_DOCUMENT_SIZE / MIB)]
    TooLarge,
}

/// Takes each record, and can stop the reading.
pub trait RecordSink: FnMut(Record) -> ControlFlow<()> {}
impl<F: FnMut(Record) -> ControlFlow<()>> RecordSink for F {}

/// Gives each record of a saved file to `sink`. Every exchange closes with [`Record::End`], and a
/// bare body does so even if the sink stops it.
pub fn read(input: impl Read, mut sink: impl RecordSink) -> Result<Layout, ImportError> {
    // PowerShell saves UTF-16. Anything else passes through untouched, bad bytes included.
    let mut input = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input);
    let mut start = Vec::new();
    input
        .by_ref()
        .take(BUFFER_SIZE as u64)
        .read_to_end(&mut start)?;
    let layout = sniff(&start);
    let input = BufReader::with_capacity(BUFFER_SIZE, Cursor::new(start).chain(input));
    let records = match layout {
        Layout::Capture => return read_capture(input, sink).map(|()| layout),
        Layout::Body { .. } => return body::read(input, sink),
        Layout::Caipe => caipe::read(&whole(input)?)?,
        Layout::Har => har::read(&whole(input)?)?,
    };
    _ = records.into_iter().try_for_each(&mut sink);
    Ok(layout)
}

/// Reads our own capture, and stops at a request in a protocol that only a later release has.
fn read_capture(input: impl BufRead, mut sink: impl RecordSink) -> Result<(), ImportError> {
    let mut unknown = None;
    a2alab_capture::read(input, |record| {
        if let Record::Request(request) = &record
            && let Some(Err(error)) = request.protocol.as_ref().map(protocols::of_tag)
        {
            unknown = Some(error);
            return ControlFlow::Break(());
        }
        sink(record)
    })?;
    unknown.map_or(Ok(()), |error| Err(error.into()))
}

fn sniff(start: &[u8]) -> Layout {
    let Some(object) = start.trim_ascii_start().strip_prefix(b"{") else {
        return Layout::Body { head_lines: 0 };
    };
    let first_key = object
        .split(|byte| *byte == b'"')
        .nth(1)
        .unwrap_or_default();
    let first_value = serde_json::Deserializer::from_slice(start)
        .into_iter::<serde_json::Value>()
        .next();
    let is_capture = matches!(first_value, Some(Ok(header)) if header["kind"] == "capture");
    let has = |text: &[u8], needle: &str| memmem::find(text, needle.as_bytes()).is_some();
    match first_key {
        _ if is_capture => Layout::Capture,
        b"log" => Layout::Har,
        b"format" | b"events" => Layout::Caipe,
        b"artifacts" if has(start, "\"artifact_name\"") || has(start, "\"elapsed_s\"") => {
            Layout::Caipe
        }
        _ => Layout::Body { head_lines: 0 },
    }
}

fn whole(input: impl BufRead) -> Result<Vec<u8>, ImportError> {
    let mut bytes = Vec::new();
    input
        .take(MAX_DOCUMENT_SIZE as u64 + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() > MAX_DOCUMENT_SIZE {
        Err(ImportError::TooLarge)
    } else {
        Ok(bytes)
    }
}

/// A time in seconds. `None` for a negative one, which is how HAR says "unknown".
fn seconds(seconds: f64) -> Option<Duration> {
    (seconds >= 0.0).then(|| Duration::from_micros((seconds * 1e6).round() as u64))
}

#[cfg(test)]
mod tests;
