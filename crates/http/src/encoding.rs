//! Undoes a response's `Content-Encoding`, for every reader of a body.
//!
//! The codecs are those that `reqwest` decodes with. They are driven from here, since its own
//! decoding drops the header, which a rule reads, and cannot be given the bytes that a proxy forwards.

use bytes::{Buf, Bytes};
use compression_codecs::core::util::PartialBuffer;
use compression_codecs::{
    BrotliDecoder, Decode, DecodeV2, DeflateDecoder, GzipDecoder, ZlibDecoder,
};
use futures_util::stream;
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use reqwest::header::{CONTENT_ENCODING, HeaderMap};
use reqwest::{Body, Response};
use tower::BoxError;

use crate::serve::header_items;

/// The most bytes that one step gives. A few compressed bytes may stand for gigabytes, so the caller
/// must be able to stop in between.
const STEP_SIZE: usize = 32 * 1024;
/// The most characters of an encoding's name that are quoted.
const MAX_NAME_LENGTH: usize = 40;

/// Why a body cannot be decoded.
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("its Content-Encoding is {0:?}, and a2alab reads only one of gzip, deflate and br")]
    Unsupported(String),
    #[error("its Content-Encoding is {name:?}, but the body is not valid in it ({cause})")]
    Invalid { name: String, cause: String },
}

/// Decodes a body as its pieces arrive.
#[derive(Default)]
pub struct BodyDecoder {
    /// The encoding, or `None` for a body that is read as it is.
    name: Option<String>,
    /// The codec, which is chosen once the first bytes are there.
    codec: Option<Box<dyn DecodeV2 + Send + Sync>>,
    /// The codec has read a whole compressed stream. Another may follow.
    is_at_end: bool,
}

impl BodyDecoder {
    pub fn new(headers: &HeaderMap) -> Self {
        let names: Vec<_> = header_items(headers, CONTENT_ENCODING.as_str())
            .map(str::to_ascii_lowercase)
            .filter(|name| !matches!(name.as_str(), "" | "identity" | "none"))
            .collect();
        let mut name = names.join(", ");
        name.truncate(MAX_NAME_LENGTH);
        Self {
            name: (!name.is_empty()).then_some(name),
            ..Self::default()
        }
    }

    /// Takes bytes from the front of `received`, and returns the next piece of the decoded body.
    /// Call it until it returns `None`, which means that it needs more.
    pub fn decode(&mut self, received: &mut Bytes) -> Result<Option<Bytes>, DecodeError> {
        if self.codec.is_none() && !received.is_empty() {
            self.choose_codec(received)?;
        }
        if self.codec.is_none() {
            return Ok((!received.is_empty()).then(|| std::mem::take(received)));
        }
        self.step(received).map_err(|error| DecodeError::Invalid {
            name: self.name.clone().unwrap_or_default(),
            cause: error.to_string(),
        })
    }

    fn choose_codec(&mut self, start: &[u8]) -> Result<(), DecodeError> {
        let Some(name) = &self.name else {
            return Ok(());
        };
        self.codec = Some(match name.as_str() {
            "gzip" | "x-gzip" => Box::new(GzipDecoder::new()),
            // The name stands for zlib's format (RFC 9110 §8.4.1.2), but some servers leave out its
            // header, in which the low half of the first byte is 8.
            "deflate" if start[0] & 0x0f == 8 => Box::new(ZlibDecoder::new()),
            "deflate" => Box::new(DeflateDecoder::new()),
            "br" => Box::new(BrotliDecoder::new()),
            // Clients ignore a name that they do not know, such as a charset's in the wrong header.
            _ if is_text(start) => {
                self.name = None;
                return Ok(());
            }
            _ => return Err(DecodeError::Unsupported(name.clone())),
        });
        Ok(())
    }

    fn step(&mut self, received: &mut Bytes) -> std::io::Result<Option<Bytes>> {
        let Some(codec) = self.codec.as_deref_mut() else {
            return Ok(None);
        };
        let mut output = PartialBuffer::new(vec![0; STEP_SIZE]);
        while output.written().is_empty() && !received.is_empty() {
            if self.is_at_end {
                Decode::reinit(codec)?;
            }
            let mut input = PartialBuffer::new(&received[..]);
            self.is_at_end = Decode::decode(codec, &mut input, &mut output)?;
            received.advance(input.written_len());
        }
        // A codec may take all of its input before it has given all of its output.
        if output.written().is_empty() && !self.is_at_end {
            Decode::flush(codec, &mut output)?;
        }
        let decoded = output.written();
        Ok((!decoded.is_empty()).then(|| Bytes::copy_from_slice(decoded)))
    }
}

/// Returns whether `start` may be the start of a text in UTF-8.
fn is_text(start: &[u8]) -> bool {
    let is_utf8 = match str::from_utf8(start) {
        Ok(_) => true,
        Err(error) => error.error_len().is_none(),
    };
    let is_binary = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    is_utf8 && !start.iter().any(is_binary)
}

/// Returns `response` with a body that is decoded as it is read. Its headers stay as they were sent.
pub fn decoded(response: Response) -> Response {
    let decoder = BodyDecoder::new(response.headers());
    if decoder.name.is_none() {
        return response;
    }
    let (head, body) = http::Response::from(response).into_parts();
    let body = DecodedBody {
        body,
        decoder,
        received: Bytes::new(),
    };
    let frames = stream::try_unfold(body, |mut body| async move {
        Ok::<_, BoxError>(body.next_frame().await?.map(|frame| (frame, body)))
    });
    http::Response::from_parts(head, Body::wrap(StreamBody::new(frames))).into()
}

struct DecodedBody {
    body: Body,
    decoder: BodyDecoder,
    /// What has arrived and is not yet decoded.
    received: Bytes,
}

impl DecodedBody {
    async fn next_frame(&mut self) -> Result<Option<Frame<Bytes>>, BoxError> {
        loop {
            // One piece may decode for minutes, and timeouts must still get their turn.
            tokio::task::consume_budget().await;
            if let Some(decoded) = self.decoder.decode(&mut self.received)? {
                return Ok(Some(Frame::data(decoded)));
            }
            let Some(frame) = self.body.frame().await.transpose()? else {
                return Ok(None);
            };
            match frame.into_data() {
                Ok(bytes) => self.received = bytes,
                Err(trailers) => return Ok(Some(trailers)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use compression_codecs::brotli::params::EncoderParams;
    use compression_codecs::{BrotliEncoder, Encode};
    use flate2::Compression;
    use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};

    use super::*;

    /// Decodes `body` in pieces of `size` bytes.
    fn decode(name: &str, body: &[u8], size: usize) -> Result<Vec<u8>, DecodeError> {
        let headers = HeaderMap::from_iter([(CONTENT_ENCODING, name.parse().unwrap())]);
        let mut decoder = BodyDecoder::new(&headers);
        let mut all = Vec::new();
        for piece in body.chunks(size) {
            let mut received = Bytes::copy_from_slice(piece);
            while let Some(decoded) = decoder.decode(&mut received)? {
                assert!(decoded.len() <= STEP_SIZE);
                all.extend(decoded);
            }
        }
        Ok(all)
    }

    /// Compresses `text` in each format as far as a flush, as in a stream that is still open.
    fn flushed(text: &[u8]) -> [(&'static str, Vec<u8>); 4] {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        let mut zlib = ZlibEncoder::new(Vec::new(), Compression::fast());
        let mut bare = DeflateEncoder::new(Vec::new(), Compression::fast());
        for encoder in [&mut gzip as &mut dyn Write, &mut zlib, &mut bare] {
            encoder.write_all(text).unwrap();
            encoder.flush().unwrap();
        }
        let quality = compression_codecs::core::Level::Precise(2);
        let mut brotli = BrotliEncoder::new(EncoderParams::default().quality(quality));
        let mut input = PartialBuffer::new(text);
        let mut output = PartialBuffer::new(vec![0; text.len() + 100]);
        while !input.unwritten().is_empty() {
            brotli.encode(&mut input, &mut output).unwrap();
        }
        while !brotli.flush(&mut output).unwrap() {}
        [
            ("X-Gzip", gzip.get_ref().clone()),
            ("deflate", zlib.get_ref().clone()),
            ("identity, deflate", bare.get_ref().clone()),
            ("br", output.written().to_vec()),
        ]
    }

    #[test]
    fn all_that_was_flushed_is_decoded_at_once_and_in_bounded_steps() {
        for length in [10, STEP_SIZE, STEP_SIZE + 1, 5 * STEP_SIZE + 7] {
            let text = vec![b'x'; length];
            for (name, body) in flushed(&text) {
                for size in [1, 7, body.len()] {
                    let decoded = decode(name, &body, size).unwrap();
                    assert!(decoded == text, "{name}: {length} in pieces of {size}");
                }
            }
        }
    }

    #[test]
    fn gzip_may_have_several_members() {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        gzip.write_all(b"ab").unwrap();
        let body = gzip.finish().unwrap().repeat(2);
        for size in [1, body.len()] {
            assert_eq!(decode("gzip", &body, size).unwrap(), b"abab");
        }
    }

    #[test]
    fn an_unknown_name_is_ignored_only_for_text() {
        assert_eq!(decode("utf-8", "é".as_bytes(), 1).unwrap(), "é".as_bytes());
        let [(_, gzip), ..] = flushed(b"ab");
        for (name, body) in [("zstd", &b"(\xb5/\xfd"[..]), ("gzip, gzip", &gzip)] {
            let error = decode(name, body, 100).unwrap_err().to_string();
            assert!(error.contains(name), "{error}");
        }
        let error = decode("gzip", b"data: not compressed", 100).unwrap_err();
        assert!(matches!(error, DecodeError::Invalid { .. }));
    }
}
