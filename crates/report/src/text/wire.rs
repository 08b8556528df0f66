//! Renders the request and the response as they went over the wire, for `--raw`.

use a2alab_capture::mask::{BodyFormat, Boundaries, pieces};
use a2alab_capture::{Chunk, Headers, Record, Response};
use a2alab_check::{LiveMask, masked, safe};
use a2alab_wire::masking;

use crate::macros::put;
use crate::style::{ACCENT, DIM};

/// A line that grows past this many bytes is shown without waiting for its end.
const MAX_LINE_LENGTH: usize = 1 << 20;

/// Turns the records of an exchange into text for the terminal.
#[derive(Default)]
pub struct WirePrinter {
    body: Option<PrintedBody>,
}

/// The body that is being shown.
struct PrintedBody {
    format: BodyFormat,
    boundaries: Boundaries,
    /// The unfinished line or frame. It is held back, so that no character or credential is cut in two.
    partial: Vec<u8>,
    /// The offset of `partial` in the body.
    offset: u64,
    mask: LiveMask,
}

impl WirePrinter {
    /// Returns the lines that `record` completes.
    pub fn show(&mut self, record: &Record) -> String {
        let mut out = String::new();
        match record {
            Record::Card(_) => {}
            Record::Request(request) => {
                let url = printable(&request.url);
                put!(out, "{ACCENT}>{ACCENT:#} {} {url}", request.method);
                write_headers('>', &request.headers, &mut out);
                put!(out, "{}\n", printable(&request.body));
            }
            Record::Response(response) => {
                self.body = Some(PrintedBody::new(masking::format_of(response)));
                put!(out, "{}", Self::head(response));
            }
            Record::Chunk(chunk) => {
                if let Some(body) = &mut self.body {
                    body.write_chunk(chunk, &mut out);
                }
            }
            Record::Poll(reply) => {
                let at = reply.at.unwrap_or_default().as_secs_f64();
                let body = String::from_utf8_lossy(&reply.bytes);
                put!(out, "{DIM}── {at:.3} s, by polling{DIM:#}");
                put!(out, "{}", printable(body.trim_end()));
            }
            Record::Trailers { headers, .. } => write_headers('<', headers, &mut out),
            Record::End(_) => {
                if let Some(mut body) = self.body.take() {
                    body.write_held(body.partial.len(), &mut out);
                }
            }
        }
        out
    }

    /// Renders a response's status line and headers.
    pub fn head(response: &Response) -> String {
        let mut out = format!(
            "{ACCENT}<{ACCENT:#} {} {}\n",
            response.http_version, response.status
        );
        write_headers('<', &response.headers, &mut out);
        out
    }
}

impl PrintedBody {
    fn new(format: BodyFormat) -> Self {
        Self {
            format,
            boundaries: Boundaries::new(format),
            partial: Vec::new(),
            offset: 0,
            mask: LiveMask::default(),
        }
    }

    fn write_chunk(&mut self, chunk: &Chunk, out: &mut String) {
        let at = chunk.at.unwrap_or_default().as_secs_f64();
        put!(out, "{DIM}── {at:.3} s, {} bytes{DIM:#}", chunk.bytes.len());
        let chunk_start = self.partial.len();
        self.partial.extend_from_slice(&chunk.bytes);
        pieces::mask_in_bytes(&mut self.partial, self.offset, chunk.undecided_pieces());
        let complete = match self.format {
            BodyFormat::Protobuf(_) => self.boundaries.feed(&chunk.bytes),
            _ => memchr::memrchr(b'\n', &chunk.bytes).map_or(0, |newline| newline + 1),
        };
        if self.partial.len() > MAX_LINE_LENGTH {
            self.write_held(self.partial.len(), out);
        } else if complete > 0 {
            self.write_held(chunk_start + complete, out);
        }
    }

    /// Writes the first `length` bytes that were held back.
    fn write_held(&mut self, length: usize, out: &mut String) {
        let mut bytes: Vec<u8> = self.partial.drain(..length).collect();
        self.offset += length as u64;
        self.mask.body(self.format, &mut bytes);
        let text = match self.format {
            BodyFormat::Protobuf(_) => bytes.escape_ascii().to_string().into(),
            _ => String::from_utf8_lossy(&bytes),
        };
        for line in text.split_terminator('\n') {
            put!(out, "{}", printable(line));
        }
    }
}

fn write_headers(direction: char, headers: &Headers, out: &mut String) {
    for (name, value) in headers.iter() {
        let value = printable(value);
        put!(
            out,
            "{ACCENT}{direction}{ACCENT:#} {DIM}{name}:{DIM:#} {value}"
        );
    }
}

/// Masks the credentials in `text`, and escapes its control characters.
fn printable(text: &str) -> String {
    safe::line(&masked(text))
}
