//! Renders the request and the response as they went over the wire, for `--raw`.

use a2alab_capture::{Chunk, Headers, Record, Response};
use a2alab_check::{masked, safe};

use crate::macros::put;
use crate::style::{ACCENT, DIM};

/// A line that grows past this many bytes is shown without waiting for its end.
const MAX_LINE_LENGTH: usize = 1 << 20;

/// Turns the records of an exchange into text for the terminal.
#[derive(Debug, Default)]
pub struct WirePrinter {
    /// The unfinished last line. It is held back, so that no character or credential is cut in two.
    partial: Vec<u8>,
    is_binary: bool,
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
                self.is_binary = response.is_grpc();
                put!(out, "{}", Self::head(response));
            }
            Record::Chunk(chunk) => self.write_chunk(chunk, &mut out),
            Record::Poll(reply) => {
                let at = reply.at.unwrap_or_default().as_secs_f64();
                let body = String::from_utf8_lossy(&reply.bytes);
                put!(out, "{DIM}── {at:.3} s, by polling{DIM:#}");
                put!(out, "{}", printable(body.trim_end()));
            }
            Record::Trailers { headers, .. } => write_headers('<', headers, &mut out),
            Record::End(_) => self.write_lines(self.partial.len(), &mut out),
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

    fn write_chunk(&mut self, chunk: &Chunk, out: &mut String) {
        let at = chunk.at.unwrap_or_default().as_secs_f64();
        put!(out, "{DIM}── {at:.3} s, {} bytes{DIM:#}", chunk.bytes.len());
        if self.is_binary {
            put!(
                out,
                "{}",
                printable(&chunk.bytes.escape_ascii().to_string())
            );
            return;
        }
        let chunk_start = self.partial.len();
        self.partial.extend_from_slice(&chunk.bytes);
        if self.partial.len() > MAX_LINE_LENGTH {
            self.write_lines(self.partial.len(), out);
        } else if let Some(newline) = memchr::memrchr(b'\n', &chunk.bytes) {
            self.write_lines(chunk_start + newline + 1, out);
        }
    }

    /// Writes the first `length` bytes that were held back.
    fn write_lines(&mut self, length: usize, out: &mut String) {
        let bytes: Vec<u8> = self.partial.drain(..length).collect();
        for line in String::from_utf8_lossy(&bytes).split_terminator('\n') {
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
