//! The words, numbers and strings that the printed notations share.

use serde_json::Value;

use crate::json::MAX_DEPTH;

/// A position in a text. After a step fails, it is where the reading stopped.
pub(super) struct Cursor<'a> {
    text: &'a str,
    pub position: usize,
    depth: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, position: usize) -> Self {
        Self {
            text,
            position,
            depth: 0,
        }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    /// The text from `start` up to here.
    pub fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.position]
    }

    /// Steps over `expected`, if it comes next.
    pub fn eat(&mut self, expected: &str) -> bool {
        let is_next = self.rest().starts_with(expected);
        if is_next {
            self.position += expected.len();
        }
        is_next
    }

    pub fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c| !belongs(c)).unwrap_or(rest.len());
        self.position += length;
        &rest[..length]
    }

    pub fn skip_space(&mut self) {
        self.take_while(char::is_whitespace);
    }

    /// Goes into a bracket. `None` if there are too many around it.
    pub fn enter(&mut self) -> Option<()> {
        self.depth += 1;
        (self.depth < MAX_DEPTH).then_some(())
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Whether the current value is inside another.
    pub fn is_nested(&self) -> bool {
        self.depth > 1
    }

    /// Reads a name or a number.
    pub fn word(&mut self) -> Option<&'a str> {
        let word = self.take_while(|c| c.is_alphanumeric() || "_$.+-".contains(c));
        (!word.is_empty()).then_some(word)
    }

    pub fn is_at_quote(&self) -> bool {
        self.rest().starts_with(['\'', '"', '`'])
    }

    pub fn string(&mut self, has_bytes: bool) -> Option<String> {
        Some(String::from_utf8_lossy(&self.quoted(has_bytes)?).into_owned())
    }

    /// Reads a string on one line. With `has_bytes`, a numeric escape is a byte and not a character.
    pub fn quoted(&mut self, has_bytes: bool) -> Option<Vec<u8>> {
        let quote = self.next().filter(|c| "'\"`".contains(*c))?;
        let mut bytes = Vec::new();
        loop {
            bytes.extend(
                self.take_while(|c| c != quote && c != '\\' && c != '\n')
                    .bytes(),
            );
            match self.next()? {
                '\\' => self.escape(has_bytes, &mut bytes)?,
                '\n' => return None,
                _ => return Some(bytes),
            }
        }
    }

    fn escape(&mut self, has_bytes: bool, bytes: &mut Vec<u8>) -> Option<()> {
        let code = match self.next()? {
            'n' => 0x0a,
            'r' => 0x0d,
            't' => 0x09,
            'b' => 0x08,
            'f' => 0x0c,
            'v' => 0x0b,
            'x' => self.digits(2, 16)?,
            'u' => self.utf_16()?,
            'U' => self.digits(8, 16)?,
            '0'..='3' => {
                self.position -= 1;
                self.digits(3, 8)?
            }
            other if other.is_ascii() => other.into(),
            _ => return None,
        };
        match u8::try_from(code) {
            Ok(byte) if has_bytes => bytes.push(byte),
            _ => {
                let character = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
                bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
            }
        }
        Some(())
    }

    /// Reads the digits of a `\u` escape, and the next escape too if the two are a surrogate pair.
    fn utf_16(&mut self) -> Option<u32> {
        let first = self.digits(4, 16)?;
        let after_first = self.position;
        if self.eat("\\u")
            && let Some(second) = self.digits(4, 16)
            && let Some(Ok(pair)) = char::decode_utf16([first as u16, second as u16]).next()
            && pair.len_utf16() == 2
        {
            return Some(pair.into());
        }
        self.position = after_first;
        Some(first)
    }

    fn digits(&mut self, count: usize, radix: u32) -> Option<u32> {
        let code = u32::from_str_radix(self.rest().get(..count)?, radix).ok()?;
        self.position += count;
        Some(code)
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest().chars().next()?;
        self.position += next.len_utf8();
        Some(next)
    }
}

/// The value of a word that stands alone: a constant, a number, or else the word as text.
pub(super) fn value_of_word(word: &str) -> Value {
    match word {
        "None" | "null" | "undefined" => Value::Null,
        "True" | "true" => Value::Bool(true),
        "False" | "false" => Value::Bool(false),
        _ => word.parse().map_or_else(|_| word.into(), Value::Number),
    }
}
