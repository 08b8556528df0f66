//! Cuts a body into lines as the SSE standard does: at CRLF, LF or a lone CR, and nowhere else.

use std::borrow::Cow;
use std::ops::ControlFlow;

use super::MAX_KEPT_CAPACITY;

/// Cuts chunks into lines, and keeps the start of an unfinished one.
#[derive(Debug, Default)]
pub(super) struct Lines {
    partial: Vec<u8>,
    after_cr: bool,
}

impl Lines {
    /// Passes on each line that `chunk` completes, and whether a CR ended it. A very long one is
    /// given away, to save a copy.
    pub fn feed(
        &mut self,
        mut chunk: &[u8],
        mut line: impl FnMut(Cow<'_, [u8]>, bool) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        while let Some(&first) = chunk.first() {
            if std::mem::take(&mut self.after_cr) && first == b'\n' {
                chunk = &chunk[1..];
                continue;
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', chunk) else {
                self.partial.extend_from_slice(chunk);
                break;
            };
            self.after_cr = chunk[end] == b'\r';
            if self.partial.is_empty() {
                line(Cow::Borrowed(&chunk[..end]), self.after_cr)?;
            } else {
                self.partial.extend_from_slice(&chunk[..end]);
                if self.partial.capacity() > MAX_KEPT_CAPACITY {
                    line(Cow::Owned(std::mem::take(&mut self.partial)), self.after_cr)?;
                } else {
                    line(Cow::Borrowed(&self.partial), self.after_cr)?;
                    self.partial.clear();
                }
            }
            chunk = &chunk[end + 1..];
        }
        ControlFlow::Continue(())
    }

    /// The start of a line whose end has not arrived.
    pub fn partial(&self) -> &[u8] {
        &self.partial
    }
}

/// Splits bytes into lines, each with its ending: CRLF, LF or a lone CR.
pub fn lines_of(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = match memchr::memchr2(b'\n', b'\r', rest) {
            Some(at) if rest[at..].starts_with(b"\r\n") => at + 2,
            Some(at) => at + 1,
            None => rest.len(),
        };
        rest.split_off(..end).filter(|line| !line.is_empty())
    })
}
