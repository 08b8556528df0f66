//! What happened on the wire: the records, the file that stores them, and the masker that keeps
//! credentials out of them. This crate opens no file or socket, and reads no protocol.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod format;
pub mod mask;
mod read;
mod record;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
pub use format::{FORMAT_VERSION, Line, edit_line, write_header, write_record};
pub use read::{MAX_LINE_SIZE, ReadError, read};
pub use record::{
    CaseTag, Chunk, End, Ending, GRPC_MEDIA_TYPE, Headers, MaskedLeak, ProbePurpose, ProbeTag,
    ProtocolTag, Record, Request, Response, STAND_IN, SecretPiece, SplitSecrets, TaskAfterwards,
    header, media_type,
};

/// Bytes in one mebibyte.
pub const MIB: usize = 1 << 20;

/// Decodes base64 in either alphabet, with or without padding, as proto-JSON and gRPC allow.
pub fn from_base64(text: &str) -> Option<Vec<u8>> {
    let standard = text
        .replace(['=', '\r', '\n'], "")
        .replace('-', "+")
        .replace('_', "/");
    STANDARD_NO_PAD.decode(standard).ok()
}
