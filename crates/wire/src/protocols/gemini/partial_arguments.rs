//! Writes a call's `partialArgs` as pieces of JSON text, which is how the other APIs stream them.
//!
//! Each one is a value, or a piece of a string, with a path such as `$.stops[0].name`. They come in
//! the order of the document.

use serde_json::Value;

use crate::json::Json;
use crate::protocols::reply::{is_true, str_or_empty};

/// One step of a path.
#[derive(PartialEq, Eq)]
enum Step {
    Key(String),
    Index(String),
}

/// Writes what follows the opening brace of one call's arguments.
#[derive(Default)]
pub(super) struct ArgumentWriter {
    /// The path of the latest value.
    path: Vec<Step>,
    is_in_string: bool,
}

impl ArgumentWriter {
    /// Returns the text that `piece` adds.
    pub fn write(&mut self, piece: Json<'_>) -> String {
        let path = steps_of(&str_or_empty(piece, "jsonPath"));
        let mut text = String::new();
        if path.is_empty() {
            return text;
        }
        if !self.is_in_string || path != self.path {
            self.move_to(path, &mut text);
            if piece.get("stringValue").is_none() {
                let value = piece.get("numberValue").or(piece.get("boolValue"));
                return text + value.map_or("null", Json::raw);
            }
            text.push('"');
        }
        let quoted = Value::from(str_or_empty(piece, "stringValue")).to_string();
        text += &quoted[1..quoted.len() - 1];
        self.is_in_string = is_true(piece, "willContinue");
        if !self.is_in_string {
            text.push('"');
        }
        text
    }

    /// Returns the text that closes the arguments.
    pub fn finish(mut self) -> String {
        let mut text = String::new();
        self.close_below(0, &mut text);
        text + "}"
    }

    /// Closes what the latest value was in, and opens what the value at `path` is in.
    fn move_to(&mut self, path: Vec<Step>, text: &mut String) {
        let pairs = self.path.iter().zip(&path[..path.len() - 1]);
        let shared = pairs.take_while(|(old, new)| old == new).count();
        self.close_below(shared, text);
        if !self.path.is_empty() {
            text.push(',');
        }
        for (depth, step) in path.iter().enumerate().skip(shared) {
            if depth > shared {
                text.push(step.brackets().0);
            }
            if let Step::Key(key) = step {
                *text += &format!("{}:", Value::from(key.as_str()));
            }
        }
        self.path = path;
    }

    /// Closes the open string, and the arrays and objects that lie deeper than `depth`.
    fn close_below(&mut self, depth: usize, text: &mut String) {
        if std::mem::take(&mut self.is_in_string) {
            text.push('"');
        }
        for step in self.path.iter().skip(depth + 1).rev() {
            text.push(step.brackets().1);
        }
    }
}

impl Step {
    /// The brackets of the value that this step leads into.
    fn brackets(&self) -> (char, char) {
        match self {
            Self::Key(_) => ('{', '}'),
            Self::Index(_) => ('[', ']'),
        }
    }
}

/// Reads a path's steps, as far as they are `.key`, `['key']`, `["key"]` or `[index]`.
fn steps_of(path: &str) -> Vec<Step> {
    let mut rest = path.strip_prefix('$').unwrap_or(path);
    let mut steps = Vec::new();
    while let Some((step, after)) = first_step(rest) {
        steps.push(step);
        rest = after;
    }
    steps
}

fn first_step(path: &str) -> Option<(Step, &str)> {
    if let Some(rest) = path.strip_prefix('.') {
        let (key, rest) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
        return Some((Step::Key(key.to_owned()), rest));
    }
    for (opening, closing) in [("['", "']"), ("[\"", "\"]")] {
        if let Some(rest) = path.strip_prefix(opening) {
            let (key, rest) = rest.split_once(closing)?;
            return Some((Step::Key(key.to_owned()), rest));
        }
    }
    let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
    Some((Step::Index(index.to_owned()), rest))
}
