//! The request and the response as they went over the wire.

use a2alab_capture::{Headers, Record, Response};
use a2alab_check::{masked, safe};

use crate::put;
use crate::style::{ACCENT, DIM};

/// A line without end is shown in pieces of this size.
const LONGEST_LINE: usize = 1 << 20;

#[derive(Debug, Default)]
pub struct Wire {
    /// Whole lines are shown, so that no character or credential is cut in two.
    partial: Vec<u8>,
    is_binary: bool,
}

impl Wire {
    pub fn show(&mut self, record: &Record) -> String {
        let mut out = String::new();
        match record {
            Record::Card(_) => {}
            Record::Request(request) => {
                put!(
                    out,
                    "{ACCENT}>{ACCENT:#} {} {}",
                    request.method,
                    shown(&request.url)
                );
                headers('>', &request.headers, &mut out);
                put!(out, "{}\n", shown(&request.body));
            }
            Record::Response(response) => {
                (out, self.is_binary) = (Self::head(response) + "\n", response.is_grpc())
            }
            Record::Chunk(chunk) => {
                let at = chunk.at.unwrap_or_default().as_secs_f64();
                put!(out, "{DIM}── {at:.3} s, {} bytes{DIM:#}", chunk.bytes.len());
                if self.is_binary {
                    return out + &shown(&chunk.bytes.escape_ascii().to_string()) + "\n";
                }
                let whole = chunk
                    .bytes
                    .iter()
                    .rposition(|byte| *byte == b'\n')
                    .map(|end| self.partial.len() + end + 1);
                self.partial.extend_from_slice(&chunk.bytes);
                let overlong = (self.partial.len() > LONGEST_LINE).then_some(self.partial.len());
                self.lines(overlong.or(whole).unwrap_or(0), &mut out);
            }
            Record::Poll(reply) => {
                put!(
                    out,
                    "{DIM}── {:.3} s, by polling{DIM:#}",
                    reply.at.unwrap_or_default().as_secs_f64()
                );
                put!(
                    out,
                    "{}",
                    shown(String::from_utf8_lossy(&reply.bytes).trim_end())
                );
            }
            Record::Trailers {
                headers: trailers, ..
            } => headers('<', trailers, &mut out),
            Record::End(_) => self.lines(self.partial.len(), &mut out),
        }
        out
    }

    pub fn head(response: &Response) -> String {
        let mut out = format!(
            "{ACCENT}<{ACCENT:#} {} {}\n",
            response.http_version, response.status
        );
        headers('<', &response.headers, &mut out);
        out
    }

    fn lines(&mut self, length: usize, out: &mut String) {
        let bytes: Vec<u8> = self.partial.drain(..length).collect();
        String::from_utf8_lossy(&bytes)
            .split_terminator('\n')
            .for_each(|line| put!(out, "{}", shown(line)));
    }
}

fn headers(direction: char, headers: &Headers, out: &mut String) {
    headers.iter().for_each(|(name, value)| {
        put!(
            out,
            "{ACCENT}{direction}{ACCENT:#} {DIM}{name}:{DIM:#} {}",
            shown(value)
        )
    });
}

fn shown(text: &str) -> String {
    safe::line(&masked(text))
}
