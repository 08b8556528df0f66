//! Follows JSON through a body a byte at a time, to undo escapes and tell which bytes are text parts.

use std::ops::Range;

const FNV_PRIME: u64 = 0x100_0000_01b3;

/// Text parts that are laid end to end. A progress note between two chunks does not part them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Lane {
    #[default]
    Messages,
    Artifacts,
}

/// A byte as a JSON reader sees it.
pub(super) struct Decoded {
    pub byte: u8,
    /// Where it, or its escape, lies in the body.
    pub place: Range<u64>,
    /// Set inside a `"text"` value.
    pub lane: Option<Lane>,
}

#[derive(Default)]
pub(super) struct Lexer {
    /// An escape that is not complete yet.
    escape: Vec<u8>,
    /// The last bytes outside text, less their spaces.
    recent: u128,
    in_text: bool,
    lane: Lane,
    in_artifact_id: bool,
    artifact_id: u64,
}

impl Lexer {
    /// The length of an escape that may yet turn out to begin a credential.
    pub fn undecided(&self) -> u64 {
        self.escape.len() as u64
    }

    /// A hash of the id of the artifact being read, since it is compared for every byte of text.
    /// It is 0 if the event has not named one yet.
    pub fn artifact_id(&self) -> u64 {
        self.artifact_id
    }

    #[inline]
    pub fn push(&mut self, byte: u8, offset: u64) -> Option<Decoded> {
        let place = offset - self.undecided()..offset + 1;
        if byte == b'\\' || !self.escape.is_empty() {
            let byte = self.unescape(byte)?;
            return Some(Decoded {
                byte,
                place,
                lane: self.in_text.then_some(self.lane),
            });
        }
        self.in_text &= !matches!(byte, b'"' | b'\n');
        self.in_artifact_id &= !matches!(byte, b'"' | b'\n');
        let lane = self.in_text.then_some(self.lane);
        if self.in_artifact_id {
            self.artifact_id = (self.artifact_id ^ u64::from(byte)).wrapping_mul(FNV_PRIME);
        } else if !self.in_text && !matches!(byte, b' ' | b'\r') {
            self.recent = self.recent << 8 | u128::from(byte);
            let recent = self.recent.to_be_bytes();
            // Nova's deltas stand in `message`.
            self.in_text = recent.ends_with(b"\"text\":\"") || recent.ends_with(b"{\"message\":\"");
            if recent.ends_with(b"\"artifact\":") {
                self.lane = Lane::Artifacts;
                self.artifact_id = 0;
            } else if recent.ends_with(b"\"artifactId\":\"")
                || recent.ends_with(b"\"artifact_id\":\"")
            {
                self.in_artifact_id = true;
                self.artifact_id = 0;
            } else if recent.ends_with(b"\n\n") {
                self.lane = Lane::Messages;
            }
        }
        Some(Decoded { byte, place, lane })
    }

    /// An escape for anything that a credential cannot hold reads as 0.
    fn unescape(&mut self, byte: u8) -> Option<u8> {
        self.escape.push(byte);
        let decoded = match &self.escape[1..] {
            [] | [b'u'] => return None,
            [b'u', ..] if self.escape.len() < 6 && byte.is_ascii_hexdigit() => return None,
            [b'u', digits @ ..] => str::from_utf8(digits)
                .ok()
                .and_then(|hex| u8::from_str_radix(hex, 16).ok())
                .unwrap_or(0),
            [plain @ (b'"' | b'\\' | b'/')] => *plain,
            _ => 0,
        };
        self.escape.clear();
        Some(decoded)
    }
}
