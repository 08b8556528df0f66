//! Builds the index in one pass, with no allocation once the node buffer has grown.

use super::{Document, Node, Span, Type};

pub const MAX_DEPTH: usize = 128;
/// The longest text in which every value gets a node.
const MAX_DENSE_SIZE: usize = 256 * 1024;
/// The size from which an array or an object gets a node in a longer text.
const LARGE_CONTAINER: usize = 4096;

/// What is wrong with a text as JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SyntaxProblem {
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

/// What is wrong with a JSON text, and at which byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub problem: SyntaxProblem,
    pub offset: usize,
}

/// Indexes one JSON text after another, in the same buffer.
#[derive(Debug, Default)]
pub struct Parser {
    nodes: Vec<Node>,
}

impl Parser {
    /// How many keys and values a reader would build before it stops.
    pub fn count(bytes: &[u8]) -> usize {
        let mut nodes = Vec::new();
        let mut indexer = Indexer::<true>::new(&mut nodes);
        indexer.document(bytes, 0);
        indexer.count
    }

    /// Indexes the one value that starts at `offset`, and ignores whatever follows it.
    pub fn parse<'a>(
        &'a mut self,
        text: &'a str,
        offset: usize,
    ) -> Result<Document<'a>, SyntaxError> {
        if text.len().saturating_sub(offset) <= MAX_DENSE_SIZE {
            self.index::<false>(text, offset)
        } else {
            self.index::<true>(text, offset)
        }
    }

    pub(super) fn index<'a, const IS_SPARSE: bool>(
        &'a mut self,
        text: &'a str,
        offset: usize,
    ) -> Result<Document<'a>, SyntaxError> {
        self.nodes.clear();
        let bytes = text.as_bytes();
        let mut indexer = Indexer::<IS_SPARSE>::new(&mut self.nodes);
        if let Some(end) = indexer.document(bytes, offset) {
            return Ok(Document {
                text,
                lapse: indexer.lapse,
                nodes: &self.nodes,
                sparse_root: IS_SPARSE
                    .then(|| Span::new(end - bytes[offset..end].trim_ascii_start().len()..end)),
            });
        }
        let unfinished = SyntaxError {
            problem: SyntaxProblem::Unfinished,
            offset: text.len(),
        };
        Err(indexer
            .failure
            .filter(|failure| failure.offset < text.len())
            .unwrap_or(unfinished))
    }
}

/// Builds the nodes. Each step takes a position and returns the one after what it read, which keeps
/// both in registers. `None` with no `failure` means that the text ran out.
struct Indexer<'a, const IS_SPARSE: bool> {
    nodes: &'a mut Vec<Node>,
    /// The keys and values so far. Only a sparse indexer counts them.
    count: usize,
    lapse: Option<SyntaxError>,
    failure: Option<SyntaxError>,
}

const NO_PARENT: u32 = u32::MAX;

impl<'a, const IS_SPARSE: bool> Indexer<'a, IS_SPARSE> {
    fn new(nodes: &'a mut Vec<Node>) -> Self {
        Self {
            nodes,
            count: 0,
            lapse: None,
            failure: None,
        }
    }

    /// Indexes one value. An open container's `next` holds its parent's index until it closes, so
    /// no stack is needed.
    fn document(&mut self, bytes: &[u8], mut at: usize) -> Option<usize> {
        let mut open = NO_PARENT;
        let mut depth = 0;
        let mut in_object = false;
        loop {
            let mut byte;
            (byte, at) = token(bytes, at)?;
            if in_object {
                (byte, at) = self.key(bytes, at)?;
            }
            match byte {
                b'"' => at = self.string(bytes, at)?,
                b'{' | b'[' if depth == MAX_DEPTH => return self.fail(SyntaxProblem::TooDeep, at),
                b'{' | b'[' => {
                    in_object = byte == b'{';
                    let kind = if in_object { Type::Object } else { Type::Array };
                    self.nodes.push(Node {
                        kind,
                        escaped: false,
                        span: Span::new(at..at),
                        next: open,
                    });
                    self.count += usize::from(IS_SPARSE);
                    open = self.nodes.len() as u32 - 1;
                    depth += 1;
                    at += 1;
                    if token(bytes, at)?.0 != closer(in_object) {
                        continue;
                    }
                }
                _ => at = self.scalar(bytes, at)?,
            }
            loop {
                if depth == 0 {
                    return Some(at);
                }
                (byte, at) = token(bytes, at)?;
                if byte == b',' {
                    at += 1;
                    break;
                } else if byte != closer(in_object) {
                    return self.fail(SyntaxProblem::Expected("a comma or a closing bracket"), at);
                }
                let next = self.nodes.len() as u32;
                let node = &mut self.nodes[open as usize];
                open = node.next;
                depth -= 1;
                at += 1;
                node.span.end = at as u32;
                node.next = next;
                // All that a small container holds is smaller still, so its node is the last.
                if IS_SPARSE && node.span.range().len() < LARGE_CONTAINER {
                    self.nodes.pop();
                }
                in_object = self
                    .nodes
                    .get(open as usize)
                    .is_some_and(|parent| parent.kind == Type::Object);
            }
        }
    }

    /// Indexes a key, and returns the first token of its value.
    #[inline(always)]
    fn key(&mut self, bytes: &[u8], at: usize) -> Option<(u8, usize)> {
        if bytes.get(at) != Some(&b'"') {
            return self.fail(SyntaxProblem::Expected("a key in double quotes"), at);
        }
        let at = self.string(bytes, at)?;
        // Most agents write no space around the colon.
        if let Some(&[b':', first @ b'!'..=u8::MAX]) = bytes.get(at..at + 2) {
            return Some((first, at + 1));
        }
        match token(bytes, at)? {
            (b':', at) => token(bytes, at + 1),
            (_, at) => self.fail(SyntaxProblem::Expected("a colon"), at),
        }
    }

    #[inline(always)]
    fn string(&mut self, bytes: &[u8], start: usize) -> Option<usize> {
        let mut quote = end_of_plain_text(bytes, start + 1);
        let mut escaped = false;
        if bytes.get(quote) != Some(&b'"') {
            (quote, escaped) = self.rest_of_string(bytes, quote)?;
        }
        Some(self.push(Type::String, start..quote + 1, escaped))
    }

    /// Returns the closing quote, and whether there was an escape on the way.
    fn rest_of_string(&mut self, bytes: &[u8], mut at: usize) -> Option<(usize, bool)> {
        let mut escaped = false;
        loop {
            let length = match bytes.get(at..)? {
                [] => return None,
                [b'"', ..] => return Some((at, escaped)),
                [
                    b'\\',
                    b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't',
                    ..,
                ] => 2,
                [b'\\', b'u', a, b, c, d, ..]
                    if [a, b, c, d].iter().all(|digit| digit.is_ascii_hexdigit()) =>
                {
                    6
                }
                [b'\\', ..] => self.tolerate(SyntaxProblem::BadEscape, at, 1),
                [0..0x20, ..] => self.tolerate(SyntaxProblem::RawControl, at, 1),
                _ => 1,
            };
            escaped |= bytes[at] == b'\\';
            at = end_of_plain_text(bytes, at + length);
        }
    }

    fn scalar(&mut self, bytes: &[u8], at: usize) -> Option<usize> {
        let rest = &bytes[at..];
        let (kind, length) = match rest {
            [b't', b'r', b'u', b'e', ..] => (Type::Bool, 4),
            [b'f', b'a', b'l', b's', b'e', ..] => (Type::Bool, 5),
            [b'n', b'u', b'l', b'l', ..] => (Type::Null, 4),
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => {
                (Type::Number, self.number(bytes, at)? - at)
            }
            _ if ["true", "false", "null", "-0"]
                .iter()
                .any(|word| word.as_bytes().starts_with(rest)) =>
            {
                return None;
            }
            _ => match ["NaN", "Infinity", "-Infinity"]
                .iter()
                .find(|word| rest.starts_with(word.as_bytes()))
            {
                Some(word) => (
                    Type::Number,
                    self.tolerate(SyntaxProblem::NotFinite, at, word.len()),
                ),
                None => return self.fail(SyntaxProblem::Expected("a value"), at),
            },
        };
        Some(self.push(kind, at..at + length, false))
    }

    fn number(&mut self, bytes: &[u8], mut at: usize) -> Option<usize> {
        at += usize::from(bytes[at] == b'-');
        at = if bytes[at] == b'0' {
            at + 1
        } else {
            self.digits(bytes, at)?
        };
        if bytes.get(at) == Some(&b'.') {
            at = self.digits(bytes, at + 1)?;
        }
        match bytes[at..] {
            [b'e' | b'E', b'+' | b'-', ..] => self.digits(bytes, at + 2),
            [b'e' | b'E', ..] => self.digits(bytes, at + 1),
            _ => Some(at),
        }
    }

    fn digits(&mut self, bytes: &[u8], at: usize) -> Option<usize> {
        match bytes[at..]
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count()
        {
            0 => self.fail(SyntaxProblem::Expected("a digit"), at),
            count => Some(at + count),
        }
    }

    #[inline(always)]
    fn push(&mut self, kind: Type, range: std::ops::Range<usize>, escaped: bool) -> usize {
        let end = range.end;
        if IS_SPARSE {
            self.count += 1;
            return end;
        }
        let next = self.nodes.len() as u32 + 1;
        self.nodes.push(Node {
            kind,
            escaped,
            span: Span::new(range),
            next,
        });
        end
    }

    /// Notes a lapse of `length` bytes, and returns that length.
    #[cold]
    fn tolerate(&mut self, problem: SyntaxProblem, offset: usize, length: usize) -> usize {
        self.lapse.get_or_insert(SyntaxError { problem, offset });
        length
    }

    #[cold]
    fn fail<T>(&mut self, problem: SyntaxProblem, offset: usize) -> Option<T> {
        self.failure = Some(SyntaxError { problem, offset });
        None
    }
}

fn closer(in_object: bool) -> u8 {
    if in_object { b'}' } else { b']' }
}

/// The next byte that is not white space, and where it is.
#[inline(always)]
fn token(bytes: &[u8], mut at: usize) -> Option<(u8, usize)> {
    loop {
        let byte = *bytes.get(at)?;
        if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
            return Some((byte, at));
        }
        at += 1;
    }
}

/// Finds the next quote, backslash or control character, eight bytes at a time. It may stop short
/// within the last eight.
#[inline(always)]
fn end_of_plain_text(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    while let Some(chunk) = bytes.get(at..at + 8).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*chunk);
        // Flipping this bit makes the quote the first byte above the controls, so one test finds both.
        let quote_or_control = (word ^ (ONES * 0x02)).wrapping_sub(ONES * 0x21);
        let backslash = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
        let hits = (quote_or_control | backslash) & !word & (ONES << 7);
        if hits != 0 {
            return at + hits.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at
}
