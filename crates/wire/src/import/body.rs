//! A response body as `curl -N` saves it, with the heads that `-i` puts in front.

use std::io::{BufRead, Read};

use a2alab_capture::mask::Mask;
use a2alab_capture::{Chunk, End, Ending, Record, Response};

use super::{ImportError, Layout, RecordSink};

const MAX_HEAD_SIZE: u64 = crate::MIB as u64;

pub(super) fn read(
    mut input: impl BufRead,
    mut sink: impl RecordSink,
) -> Result<Layout, ImportError> {
    // `100 Continue`, a proxy's reply and redirects each print a head. The last one is the agent's.
    let mut response = None;
    let mut head_lines = 0;
    while input.fill_buf()?.starts_with(b"HTTP/") {
        response = Some(read_head(&mut input, &mut head_lines)?);
    }
    if response.is_some_and(|response| sink(Record::Response(response)).is_break()) {
        return Ok(Layout::Body { head_lines });
    }
    loop {
        let bytes = input.fill_buf()?.to_vec();
        input.consume(bytes.len());
        if bytes.is_empty() || sink(Record::Chunk(Chunk::new(None, bytes))).is_break() {
            break;
        }
    }
    _ = sink(Record::End(End::new(None, Ending::Closed)));
    Ok(Layout::Body { head_lines })
}

fn read_head(input: &mut impl BufRead, lines_read: &mut u32) -> Result<Response, ImportError> {
    let mut lines = input
        .take(MAX_HEAD_SIZE)
        .split(b'\n')
        .inspect(|_| *lines_read = lines_read.saturating_add(1))
        .map(|line| line.map(|line| String::from_utf8_lossy(&line).trim().to_owned()));
    let status_line = lines.next().transpose()?.unwrap_or_default();
    let mut words = status_line.split_whitespace();
    let http_version = words.next().unwrap_or_default().to_owned();
    let status = words
        .next()
        .and_then(|code| code.parse().ok())
        .ok_or(ImportError::Malformed {
            what: "an HTTP response",
            cause: "its first line has no status code".to_owned(),
        })?;
    let mut headers = Vec::new();
    while let Some(line) = lines.next().transpose()?.filter(|line| !line.is_empty()) {
        if let Some((name, value)) = line.split_once(':') {
            headers.push((name.to_owned(), Mask::default().header(name, value.trim())));
        }
    }
    Ok(Response {
        at: None,
        http_version,
        status,
        headers,
    })
}
