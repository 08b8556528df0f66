//! The lines of a saved file. Each keeps its place in the file while the text around it is removed.

use std::borrow::Cow;

use crate::import::ImportError;

/// The most lines that are held. Each takes several times the size of a short one.
const MAX_LINES: usize = 4_000_000;

/// One line, with its line break.
#[derive(Clone, Debug)]
pub(in crate::import) struct Line<'a> {
    pub text: Cow<'a, [u8]>,
    /// Its line in the file, from 1.
    pub number: u32,
    /// What turns a column of `text` into one of the file. `None` once the text has been rewritten.
    pub shift: Option<i32>,
    /// The file shows a request just before this line.
    pub follows_request: bool,
}

impl<'a> Line<'a> {
    /// The text without its line break.
    pub fn content(&self) -> &[u8] {
        let text = self.text.strip_suffix(b"\n").unwrap_or(&self.text);
        text.strip_suffix(b"\r").unwrap_or(text)
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim_ascii().is_empty()
    }

    pub fn starts_with(&self, text: &str) -> bool {
        self.text.starts_with(text.as_bytes())
    }

    pub fn has_break(&self) -> bool {
        matches!(self.text.last(), Some(b'\n' | b'\r'))
    }

    /// Removes the first `length` bytes.
    pub fn strip(&mut self, length: usize) {
        let columns = String::from_utf8_lossy(&self.text[..length])
            .chars()
            .count();
        self.shift = self.shift.map(|shift| shift + columns as i32);
        match &mut self.text {
            Cow::Borrowed(text) => *text = &text[length..],
            Cow::Owned(text) => drop(text.drain(..length)),
        }
    }

    /// Keeps only the first `length` bytes.
    pub fn truncate(&mut self, length: usize) {
        match &mut self.text {
            Cow::Borrowed(text) => *text = &text[..length],
            Cow::Owned(text) => text.truncate(length),
        }
    }

    /// Puts `prefix`, which is ASCII, in front of the text.
    pub fn prepend(&mut self, prefix: &str) {
        self.text = [prefix.as_bytes(), &self.text].concat().into();
        self.shift = self.shift.map(|shift| shift - prefix.len() as i32);
    }

    /// Gives the line other text, whose columns are not the file's.
    pub fn rewrite(&mut self, text: Vec<u8>) {
        self.text = text.into();
        self.shift = None;
    }

    /// A line that the file does not have, at the place of this one.
    pub fn added(&self, text: impl Into<Vec<u8>>) -> Line<'static> {
        Line {
            text: text.into().into(),
            number: self.number,
            shift: None,
            follows_request: false,
        }
    }

    /// Adds a line break, if there is none.
    pub fn close(&mut self) {
        if !self.has_break() {
            self.text.to_mut().push(b'\n');
        }
    }
}

/// Cuts a file into lines as an editor shows them.
pub(super) fn of_file(bytes: &[u8]) -> Result<Vec<Line<'_>>, ImportError> {
    let line_break = memchr::memchr(b'\n', bytes).map_or(b'\r', |_| b'\n');
    let ends_a_line = |at: &usize| !bytes[*at..].starts_with(b"\r\n");
    let breaks = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(ends_a_line);
    if breaks.count() > MAX_LINES {
        return Err(ImportError::TooManyLines { limit: MAX_LINES });
    }
    let texts = bytes.split_inclusive(|byte| *byte == line_break);
    let lines = (1..).zip(texts).map(|(number, text)| Line {
        text: text.into(),
        number,
        shift: Some(0),
        follows_request: false,
    });
    Ok(lines.collect())
}

/// Makes whole lines again after an edit: it joins a line that lost its break to the next, and cuts
/// one that has a break inside.
pub(super) fn regroup<'a>(lines: impl IntoIterator<Item = Line<'a>>) -> Vec<Line<'a>> {
    let mut whole: Vec<Line<'a>> = Vec::new();
    for line in lines.into_iter().filter(|line| !line.text.is_empty()) {
        if memchr::memchr2(b'\n', b'\r', line.content()).is_none() {
            append(&mut whole, line);
            continue;
        }
        for text in crate::frames::lines_of(&line.text) {
            append(&mut whole, line.added(text));
        }
    }
    whole
}

fn append<'a>(lines: &mut Vec<Line<'a>>, line: Line<'a>) {
    match lines.last_mut() {
        Some(last) if !last.has_break() || (last.text.ends_with(b"\r") && *line.text == *b"\n") => {
            last.text.to_mut().extend_from_slice(&line.text);
            last.shift = None;
        }
        _ => lines.push(line),
    }
}

pub(super) fn joined(lines: &[Line<'_>]) -> Vec<u8> {
    let texts: Vec<_> = lines.iter().map(|line| &*line.text).collect();
    texts.concat()
}
