//! Cuts a body into lines as the SSE standard does: at CRLF, LF or a lone CR, and nowhere else.

use std::ops::ControlFlow;

/// Cuts chunks into lines, and keeps the start of an unfinished one.
#[derive(Debug, Default)]
pub(super) struct Lines {
    partial: Vec<u8>,
    after_cr: bool,
}

impl Lines {
    pub fn feed(
        &mut self,
        mut chunk: &[u8],
        mut line: impl FnMut(&[u8]) -> ControlFlow<()>,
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
                line(&chunk[..end])?;
            } else {
                self.partial.extend_from_slice(&chunk[..end]);
                line(&self.partial)?;
                self.partial.clear();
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
