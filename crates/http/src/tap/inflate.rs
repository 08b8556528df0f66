//! Undoes gzip before a body is recorded, since credentials could not be masked otherwise.

use std::io::Write;

use a2alab_capture::Ending;
use bytes::Bytes;
use flate2::write::MultiGzDecoder;

use crate::error::TransportError;

/// How many compressed bytes are taken at a time. They can grow a thousandfold.
const STEP_SIZE: usize = 512;

/// Decompresses a gzip body a chunk at a time.
pub(super) struct Inflater(Box<MultiGzDecoder<Vec<u8>>>);

impl Inflater {
    pub fn new() -> Self {
        Self(Box::new(MultiGzDecoder::new(Vec::new())))
    }

    /// Takes a few bytes from the front of `compressed`, and returns what they inflate to.
    pub fn step(&mut self, compressed: &mut Bytes) -> Result<Bytes, TransportError> {
        let input = compressed.split_to(compressed.len().min(STEP_SIZE));
        if let Err(error) = self.0.write_all(&input).and_then(|()| self.0.flush()) {
            let detail = format!("the body is not valid gzip: {error}");
            return Err(TransportError::new(Ending::Cut, detail));
        }
        Ok(std::mem::take(self.0.get_mut()).into())
    }
}
