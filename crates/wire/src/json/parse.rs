//! Builds the index in one pass, with no allocation once the node buffer has grown.

use super::{Document, Node, Span, Type};

pub const MAX_DEPTH: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("the JSON stops before it is complete")]
    Unfinished,
    #[error("JSON is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("a string holds a control character that is not escaped")]
    RawControl,
    #[error("a string holds an escape that JSON does not have")]
    BadEscape,
    #[error("NaN and Infinity are not JSON numbers")]
    NotFinite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub problem: Problem,
    pub offset: usize,
}

#[derive(Debug, Default)]
pub struct Parser {
    nodes: Vec<Node>,
}

impl Parser {
    /// Indexes the one value that starts at `offset`, and ignores whatever follows it.
    pub fn parse<'a>(&'a mut self, text: &'a str, offset: usize) -> Result<Document<'a>, SyntaxError> {
        self.nodes.clear();
        let mut cursor = Cursor { bytes: text.as_bytes(), at: offset, nodes: &mut self.nodes, lapse: None };
        match cursor.value(0) {
            Ok(()) => Ok(Document { text, lapse: cursor.lapse, nodes: &self.nodes }),
            Err(Problem::Expected(_)) if cursor.at >= text.len() => {
                Err(SyntaxError { problem: Problem::Unfinished, offset: text.len() })
            }
            Err(problem) => Err(SyntaxError { problem, offset: cursor.at.min(text.len()) }),
        }
    }
}

struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
    nodes: &'a mut Vec<Node>,
    lapse: Option<SyntaxError>,
}

impl Cursor<'_> {
    /// The next byte that is not white space, left unread.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.bytes.get(self.at)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[inline(always)]
    fn push(&mut self, kind: Type, start: usize, escaped: bool) {
        let next = self.nodes.len() as u32 + 1;
        self.nodes.push(Node { kind, escaped, span: Span::new(start..self.at), next });
    }

    #[cold]
    fn tolerate(&mut self, problem: Problem) {
        self.lapse.get_or_insert(SyntaxError { problem, offset: self.at });
    }

    #[inline(always)]
    fn value(&mut self, depth: usize) -> Result<(), Problem> {
        match self.peek() {
            Some(b'"') => self.string(),
            Some(b'{') => self.container(Type::Object, b'}', depth),
            Some(b'[') => self.container(Type::Array, b']', depth),
            Some(b't') => self.word(b"true", Type::Bool),
            Some(b'f') => self.word(b"false", Type::Bool),
            Some(b'n') => self.word(b"null", Type::Null),
            _ => self.number(),
        }
    }

    fn container(&mut self, kind: Type, close: u8, depth: usize) -> Result<(), Problem> {
        if depth == MAX_DEPTH {
            return Err(Problem::TooDeep);
        }
        let index = self.nodes.len();
        self.push(kind, self.at, false);
        self.at += 1;
        let mut closed = self.eat(close);
        while !closed {
            if kind == Type::Object {
                self.key()?;
            }
            self.value(depth + 1)?;
            if !self.eat(b',') {
                closed = self.eat(close);
                if !closed {
                    return Err(Problem::Expected("a comma or a closing bracket"));
                }
            }
        }
        let next = self.nodes.len() as u32;
        let node = &mut self.nodes[index];
        (node.span.end, node.next) = (self.at as u32, next);
        Ok(())
    }

    #[inline(always)]
    fn key(&mut self) -> Result<(), Problem> {
        if self.peek() != Some(b'"') {
            return Err(Problem::Expected("a key in double quotes"));
        }
        self.string()?;
        if self.eat(b':') { Ok(()) } else { Err(Problem::Expected("a colon")) }
    }

    #[inline(always)]
    fn string(&mut self) -> Result<(), Problem> {
        let start = self.at;
        let mut escaped = false;
        self.at += 1;
        loop {
            self.skip_plain_text();
            match *self.bytes.get(self.at).ok_or(Problem::Unfinished)? {
                b'"' => break,
                b'\\' => {
                    escaped = true;
                    self.escape();
                }
                0..0x20 => self.tolerate(Problem::RawControl),
                _ => {}
            }
            self.at += 1;
        }
        self.at += 1;
        self.push(Type::String, start, escaped);
        Ok(())
    }

    /// Moves to the next quote, backslash or control character, eight bytes at a time.
    #[inline(always)]
    fn skip_plain_text(&mut self) {
        const ONES: u64 = u64::MAX / 255;
        let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
        let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        while let Some(chunk) = self.bytes.get(self.at..).and_then(|rest| rest.first_chunk()) {
            let word = u64::from_le_bytes(*chunk);
            let hits = (equal(word, b'"') | equal(word, b'\\') | below(word, 0x20)) & (ONES << 7);
            if hits != 0 {
                self.at += hits.trailing_zeros() as usize / 8;
                return;
            }
            self.at += 8;
        }
    }

    fn escape(&mut self) {
        match &self.bytes[self.at + 1..] {
            [b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => self.at += 1,
            [b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(|digit| digit.is_ascii_hexdigit()) => {
                self.at += 5
            }
            _ => self.tolerate(Problem::BadEscape),
        }
    }

    #[inline]
    fn word(&mut self, word: &[u8], kind: Type) -> Result<(), Problem> {
        let (start, rest) = (self.at, &self.bytes[self.at..]);
        if !rest.starts_with(word) {
            return Err(if word.starts_with(rest) {
                Problem::Unfinished
            } else {
                Problem::Expected("a value")
            });
        }
        self.at += word.len();
        self.push(kind, start, false);
        Ok(())
    }

    fn number(&mut self) -> Result<(), Problem> {
        let start = self.at;
        let rest = self.bytes.get(start..).unwrap_or_default();
        if let Some(word) =
            [&b"NaN"[..], b"Infinity", b"-Infinity"].iter().find(|word| rest.starts_with(word))
        {
            self.tolerate(Problem::NotFinite);
            return self.word(word, Type::Number);
        }
        self.skip_one_of(b"-");
        if !self.skip_one_of(b"0") {
            self.digits("a value")?;
        }
        if self.skip_one_of(b".") {
            self.digits("a digit")?;
        }
        if self.skip_one_of(b"eE") {
            self.skip_one_of(b"+-");
            self.digits("a digit")?;
        }
        self.push(Type::Number, start, false);
        Ok(())
    }

    fn skip_one_of(&mut self, bytes: &[u8]) -> bool {
        let found = self.bytes.get(self.at).is_some_and(|byte| bytes.contains(byte));
        self.at += usize::from(found);
        found
    }

    fn digits(&mut self, expected: &'static str) -> Result<(), Problem> {
        let start = self.at;
        while self.bytes.get(self.at).is_some_and(u8::is_ascii_digit) {
            self.at += 1;
        }
        if self.at > start { Ok(()) } else { Err(Problem::Expected(expected)) }
    }
}
