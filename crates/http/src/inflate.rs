//! Undoes gzip before a body is recorded: credentials could not be masked otherwise.

use std::io::Write;

use a2alab_capture::Ending;
use bytes::Bytes;
use flate2::write::MultiGzDecoder;

use crate::client::Broken;

/// Compressed input is taken in slices this small, since each can grow a thousandfold.
const SLICE: usize = 512;

pub struct Inflater(Box<MultiGzDecoder<Vec<u8>>>);

impl Inflater {
    /// `None` for any other `Content-Encoding` than gzip.
    pub fn of(encoding: Option<&str>) -> Option<Self> {
        encoding?
            .eq_ignore_ascii_case("gzip")
            .then(|| Self(Box::new(MultiGzDecoder::new(Vec::new()))))
    }

    /// Inflates only as far as its pieces are taken.
    pub fn feed(&mut self, bytes: &[u8]) -> impl Iterator<Item = Result<Bytes, Broken>> {
        bytes.chunks(SLICE).map(|slice| {
            self.0
                .write_all(slice)
                .and_then(|()| self.0.flush())
                .map_err(|error| Broken {
                    how: Ending::Cut,
                    detail: Some(format!("the body is not valid gzip: {error}")),
                })?;
            Ok(std::mem::take(self.0.get_mut()).into())
        })
    }
}
