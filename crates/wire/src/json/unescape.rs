//! String escapes, read so that half a surrogate pair is reported instead of refused.

enum Piece<'a> {
    Text(&'a str),
    Char(char),
    LoneSurrogate,
}

/// The text of a JSON string, given without its quotes.
pub fn unescape(escaped: &str) -> String {
    let mut text = String::with_capacity(escaped.len());
    for piece in pieces(escaped) {
        match piece {
            Piece::Text(plain) => text.push_str(plain),
            Piece::Char(character) => text.push(character),
            Piece::LoneSurrogate => text.push(char::REPLACEMENT_CHARACTER),
        }
    }
    text
}

pub(super) fn has_lone_surrogate(escaped: &str) -> bool {
    pieces(escaped).any(|piece| matches!(piece, Piece::LoneSurrogate))
}

fn pieces(mut rest: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let (piece, length) = match rest.as_bytes() {
            [] => return None,
            [b'\\', b'n', ..] => (Piece::Char('\n'), 2),
            [b'\\', b't', ..] => (Piece::Char('\t'), 2),
            [b'\\', b'r', ..] => (Piece::Char('\r'), 2),
            [b'\\', b'b', ..] => (Piece::Char('\u{8}'), 2),
            [b'\\', b'f', ..] => (Piece::Char('\u{c}'), 2),
            [b'\\', byte @ (b'"' | b'\\' | b'/'), ..] => (Piece::Char(char::from(*byte)), 2),
            [b'\\', ..] => unicode_escape(rest).unwrap_or((Piece::Char('\\'), 1)),
            bytes => {
                let length = memchr::memchr(b'\\', bytes).unwrap_or(bytes.len());
                (Piece::Text(&rest[..length]), length)
            }
        };
        rest = &rest[length..];
        Some(piece)
    })
}

fn unicode_escape(text: &str) -> Option<(Piece<'static>, usize)> {
    let first = code_unit(text)?;
    let second = text.get(6..).and_then(code_unit);
    Some(
        match char::decode_utf16(std::iter::once(first).chain(second)).next()? {
            Ok(character) => (Piece::Char(character), 6 * character.len_utf16()),
            Err(_) => (Piece::LoneSurrogate, 6),
        },
    )
}

fn code_unit(text: &str) -> Option<u16> {
    let digits = text
        .strip_prefix("\\u")?
        .get(..4)
        .filter(|digits| !digits.starts_with('+'))?;
    u16::from_str_radix(digits, 16).ok()
}
