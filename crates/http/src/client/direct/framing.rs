//! Tells where an HTTP/1.1 body ends, and which of its bytes are data (RFC 9112 §6 and §7.1).

/// The state of the decoder of one body: what it expects next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    UntilClose,
    /// The bytes that are still to come.
    Length(u64),
    /// A chunk's size so far.
    Size(Option<u64>),
    /// The rest of a size's line.
    AfterSize(u64),
    Data(u64),
    AfterData,
    Trailer {
        is_blank: bool,
    },
    Done,
    /// The body is whole, but the connection cannot be used again.
    DoneAndUnusable,
    Invalid(&'static str),
}

impl Framing {
    pub const CHUNKED: Self = Self::Size(None);

    pub fn of_length(length: u64) -> Self {
        if length == 0 {
            Self::Done
        } else {
            Self::Length(length)
        }
    }

    /// Returns the data in `bytes`, up to any framing error.
    pub fn decode(&mut self, mut bytes: &[u8]) -> Vec<u8> {
        let mut data = Vec::new();
        while let Some((&byte, rest)) = bytes.split_first() {
            let mut take = |wanted: u64| {
                let length = bytes.len().min(wanted.try_into().unwrap_or(usize::MAX));
                let (taken, after) = bytes.split_at(length);
                bytes = after;
                data.extend_from_slice(taken);
                wanted - taken.len() as u64
            };
            *self = match *self {
                Self::UntilClose => return bytes.to_vec(),
                Self::Length(left) => Self::of_length(take(left)),
                Self::Data(left) => match take(left) {
                    0 => Self::AfterData,
                    left => Self::Data(left),
                },
                _ => {
                    bytes = rest;
                    self.after(byte)
                }
            };
        }
        data
    }

    fn after(self, byte: u8) -> Self {
        const BAD_SIZE: Framing = Framing::Invalid("invalid chunk size line");
        match (self, byte) {
            (Self::Size(size), _) if let Some(digit) = char::from(byte).to_digit(16) => size
                .unwrap_or(0)
                .checked_mul(16)
                .map_or(BAD_SIZE, |size| Self::Size(Some(size + u64::from(digit)))),
            (Self::Size(Some(size)), b'\r' | b';' | b' ' | b'\t') => Self::AfterSize(size),
            (Self::Size(_), _) => BAD_SIZE,
            (Self::AfterSize(0), b'\n') => Self::Trailer { is_blank: true },
            (Self::AfterSize(size), b'\n') => Self::Data(size),
            (Self::AfterData, b'\n') => Self::CHUNKED,
            (Self::AfterData | Self::Trailer { .. }, b'\r') => self,
            (Self::AfterData, _) => Self::Invalid("a chunk is longer than its size"),
            (Self::Trailer { is_blank: true }, b'\n') => Self::Done,
            (Self::Trailer { .. }, _) => Self::Trailer {
                is_blank: byte == b'\n',
            },
            (Self::Done, _) => Self::DoneAndUnusable,
            _ => self,
        }
    }

    /// Notes that the server has closed the connection.
    pub fn close(&mut self) {
        *self = if *self == Self::UntilClose {
            Self::DoneAndUnusable
        } else {
            Self::Invalid("the body ends early")
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(mut framing: Framing, body: &str, piece: usize) -> (String, Framing) {
        let data = body
            .as_bytes()
            .chunks(piece)
            .flat_map(|bytes| framing.decode(bytes))
            .collect();
        (String::from_utf8(data).unwrap(), framing)
    }

    #[test]
    fn a_body_reads_the_same_however_it_is_cut() {
        let cases = [
            (
                Framing::CHUNKED,
                "3\r\nabc\r\nA;x=1\r\n0\r\n\r\n56789\r\n0\r\nt: 1\r\n\r\n",
                "abc0\r\n\r\n56789",
                Framing::Done,
            ),
            (
                Framing::CHUNKED,
                "3\r\nabc\r\n2\r\nd",
                "abcd",
                Framing::Data(1),
            ),
            (
                Framing::CHUNKED,
                "1\r\nab\r\n",
                "a",
                Framing::Invalid("a chunk is longer than its size"),
            ),
            (
                Framing::CHUNKED,
                "1\r\na\r\n10000000000000000\r\nb",
                "a",
                Framing::Invalid("invalid chunk size line"),
            ),
            (Framing::of_length(2), "ab", "ab", Framing::Done),
            (Framing::of_length(2), "abc", "ab", Framing::DoneAndUnusable),
            (Framing::UntilClose, "abc", "abc", Framing::UntilClose),
        ];
        for (framing, body, data, end) in cases {
            for piece in 1..=body.len() {
                assert_eq!(decoded(framing, body, piece), (data.to_owned(), end));
            }
        }
    }
}
