//! Passes on a response that is too large to hold, as `curl -N` saves it with or without `-i`.

use std::io::{BufRead, Read};

use a2alab_capture::mask::Mask;
use a2alab_capture::{Chunk, End, Ending, Record, Response};

use super::source::{LineMap, Source};
use super::text::heads::{header_of, response_of};
use super::{ImportError, RecordSink};

const MAX_HEAD_SIZE: u64 = crate::MIB as u64;

pub(super) fn read(
    mut input: impl BufRead,
    mut sink: impl RecordSink,
) -> Result<Source, ImportError> {
    // `100 Continue`, a proxy's reply and redirects each print a head. The last one is the agent's.
    let mut response = None;
    let mut first_line = 1;
    while input.fill_buf()?.starts_with(b"HTTP/") {
        response = Some(read_head(&mut input, &mut first_line)?);
    }
    let source = Source {
        notes: vec![
            "it is too large to be searched for turns, and is read as one response".to_owned(),
        ],
        lines: Some(LineMap::starting_at(first_line)),
        ..Source::default()
    };
    if response.is_some_and(|response| sink(Record::Response(response)).is_break()) {
        return Ok(source);
    }
    loop {
        let bytes = input.fill_buf()?.to_vec();
        input.consume(bytes.len());
        if bytes.is_empty() || sink(Record::Chunk(Chunk::new(None, bytes))).is_break() {
            break;
        }
    }
    _ = sink(Record::End(End::new(None, Ending::Closed)));
    Ok(source)
}

fn read_head(input: &mut impl BufRead, next_line: &mut u32) -> Result<Response, ImportError> {
    let mut lines = input
        .take(MAX_HEAD_SIZE)
        .split(b'\n')
        .inspect(|_| *next_line = next_line.saturating_add(1));
    let status_line = lines.next().transpose()?.unwrap_or_default();
    let mut response = response_of(&status_line).ok_or(ImportError::Malformed {
        what: "an HTTP response",
        cause: "its first line has no status code".to_owned(),
    })?;
    while let Some(line) = lines.next().transpose()?
        && !line.trim_ascii().is_empty()
    {
        if let Some((name, value)) = header_of(&line) {
            let value = Mask::default().header(&name, &value);
            response.headers.push((name, value));
        }
    }
    Ok(response)
}
