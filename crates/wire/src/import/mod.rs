//! Turns saved traffic of any layout into records.
//!
//! The layout is told by content. A file's name only settles what the content cannot: JSON Lines
//! may be a tool's output, or the very bytes of an agent that forgot its framing.

mod body;
mod caipe;
mod har;
mod plain;
mod printed;
mod records;
mod source;
mod text;
mod turns;

use std::io;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use a2alab_capture::Record;
use encoding_rs_io::DecodeReaderBytesBuilder;
use memchr::memmem;
pub use plain::{TurnWatch, read_plain};
use records::SavedExchange;
pub use source::{LineMap, Source};

use crate::protocols::UnknownProtocol;
use crate::{MIB, protocols};

const BUFFER_SIZE: usize = 64 * 1024;
/// The largest HAR or CAIPE file. Each is one JSON document, which has to be held whole.
const MAX_DOCUMENT_SIZE: usize = 512 * MIB;
/// The largest file in which events are searched for.
const MAX_TEXT_SIZE: usize = 128 * MIB;
/// The largest response that is searched too. A larger one is passed on as it is, and never held.
const MAX_HELD_BODY_SIZE: usize = 16 * MIB;
/// How much of a file that is no traffic is kept to show.
const SAMPLE_SIZE: usize = 1024;

/// The kind of file that some traffic was saved in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Layout {
    Capture,
    Caipe,
    Har,
    /// It starts as a response does.
    Body,
    Text,
    Binary,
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
    #[error("it has to be held whole, and is larger than {} MiB", .limit / MIB)]
    TooLarge { limit: usize },
    #[error("it has more than {limit} lines")]
    TooManyLines { limit: usize },
    /// The file holds no event and no response. `start` is its first text, which is not masked.
    #[error("it is not agent traffic")]
    NotTraffic { start: String },
    #[error("it holds an a2alab capture inside other text")]
    WrappedCapture,
    #[error("the event at line {line} is cut off or damaged")]
    DamagedEvent { line: u32 },
    #[error("the event at line {line} was printed with parts left out, as `[Object]` or `[Array]`")]
    AbridgedEvent { line: u32 },
    #[error("the event at line {line} was not saved as UTF-8")]
    NotUtf8 { line: u32 },
}

impl ImportError {
    fn not_traffic(bytes: &[u8]) -> Self {
        let start = String::from_utf8_lossy(&bytes[..bytes.len().min(SAMPLE_SIZE)]);
        Self::NotTraffic {
            start: start.into_owned(),
        }
    }
}

/// Takes each record, and can stop the reading.
pub trait RecordSink: FnMut(Record) -> ControlFlow<()> {}
impl<F: FnMut(Record) -> ControlFlow<()>> RecordSink for F {}

/// Gives each record of the saved file `name` to `sink`, and returns how each exchange was read. The
/// list is empty for a file that keeps records of its own.
///
/// Every exchange closes with [`Record::End`], and one with no request does so even if the sink
/// stops it.
pub fn read(
    input: impl Read,
    name: &Path,
    mut sink: impl RecordSink,
) -> Result<Vec<Source>, ImportError> {
    // PowerShell saves UTF-16. Anything else passes through untouched, bad bytes included.
    let mut input = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input);
    let mut bytes = Vec::new();
    read_up_to(BUFFER_SIZE, &mut input, &mut bytes)?;
    let layout = sniff(&bytes);
    let limit = match layout {
        Layout::Binary => return Err(ImportError::not_traffic(&bytes)),
        Layout::Capture => return read_capture(resumed(bytes, input), sink).map(|()| Vec::new()),
        Layout::Caipe | Layout::Har => MAX_DOCUMENT_SIZE,
        Layout::Body => MAX_HELD_BODY_SIZE,
        Layout::Text => MAX_TEXT_SIZE,
    };
    read_up_to(limit + 1, &mut input, &mut bytes)?;
    let exchanges = match layout {
        Layout::Body if bytes.len() > limit => {
            return Ok(vec![body::read(resumed(bytes, input), sink)?]);
        }
        _ if bytes.len() > limit => return Err(ImportError::TooLarge { limit }),
        Layout::Caipe if caipe::has_its_format(&bytes) => {
            _ = caipe::read(&bytes)?.into_iter().try_for_each(&mut sink);
            return Ok(Vec::new());
        }
        Layout::Har => har::read(&bytes)?,
        _ => text::read(&bytes, name)?,
    };
    drop(bytes);
    Ok(deliver(exchanges, sink))
}

fn deliver(exchanges: Vec<SavedExchange>, mut sink: impl RecordSink) -> Vec<Source> {
    let mut sources = Vec::new();
    for exchange in exchanges {
        let (mut records, source) = exchange.into_records();
        sources.push(source);
        let end = records.pop();
        let flow = records.into_iter().try_for_each(&mut sink);
        if end.map(&mut sink).is_some_and(|flow| flow.is_break()) || flow.is_break() {
            break;
        }
    }
    sources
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
    let start = start.trim_ascii_start();
    let Some(object) = start.strip_prefix(b"{") else {
        return if start.starts_with(b"HTTP/") || plain::starts_with_a_field(start) {
            Layout::Body
        } else if start.iter().take(SAMPLE_SIZE).any(|byte| *byte == 0) {
            Layout::Binary
        } else {
            Layout::Text
        };
    };
    let mut pieces = object.split(|byte| *byte == b'"').skip(1);
    let first_key = pieces.next().unwrap_or_default();
    let holds_an_object = pieces.next().is_some_and(|rest| rest.contains(&b'{'));
    let first_value = serde_json::Deserializer::from_slice(start)
        .into_iter::<serde_json::Value>()
        .next();
    let is_capture = matches!(first_value, Some(Ok(header)) if header["kind"] == "capture");
    let has = |needle: &str| memmem::find(start, needle.as_bytes()).is_some();
    match first_key {
        _ if is_capture => Layout::Capture,
        // A line of Docker's log has a string under this key.
        b"log" if holds_an_object => Layout::Har,
        b"format" | b"events" => Layout::Caipe,
        b"artifacts" if has("\"artifact_name\"") || has("\"elapsed_s\"") => Layout::Caipe,
        _ if has("\n") => Layout::Text,
        _ => Layout::Body,
    }
}

/// Reads on until `bytes` has `length` bytes, or the input ends.
fn read_up_to(length: usize, input: impl Read, bytes: &mut Vec<u8>) -> io::Result<()> {
    let missing = length.saturating_sub(bytes.len());
    input.take(missing as u64).read_to_end(bytes).map(drop)
}

/// The whole input again, after `start` was taken from it.
fn resumed(start: Vec<u8>, rest: impl Read) -> impl BufRead {
    BufReader::with_capacity(BUFFER_SIZE, Cursor::new(start).chain(rest))
}

/// A time in seconds. `None` for a negative one, which is how HAR says "unknown".
fn seconds(seconds: f64) -> Option<Duration> {
    (seconds >= 0.0).then(|| Duration::from_micros((seconds * 1e6).round() as u64))
}

#[cfg(test)]
mod tests;
