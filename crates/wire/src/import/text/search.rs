//! Finds the events in any text: JSON, printed objects, and either of them inside a log record.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::found::{Damage, Found, Results};
use super::shape::Shape;
use crate::import::printed::{self, Notation, Printed};
use crate::json::{Json, Parser, Type};

/// How deep inside a log record an event is looked for.
const MAX_NESTING: u8 = 3;

/// Where a value may begin. An array is not one, so that each of its items is found by itself.
static OPENING: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r#"(?m)\{|['"](data: ?)?\{|(^|data: ?)\[DONE\]"#,
        r"|\(Task\(|(?-u:\b)(Task|Message|Send|GetTask|CancelTask|JSONRPC)[A-Za-z]*\(",
        r"|(?-u:\b)(root|id|error|append|artifacts?|context_id|contextId)=",
        r"|(?-u:\b)(task|message|msg|status_update|artifact_update) \{",
        r#"|(^|, )(id|task_id|message_id): ""#,
    );
    Regex::new(pattern).expect("the pattern is valid")
});
pattern!(
    SIGN_OF_EVENT,
    r#"jsonrpc|(status|artifact)(-update|_update|Update)|(context|artifact)(Id|_id)['"]?[:=] ?['"]"#
);
pattern!(SIGN_OF_REQUEST, r#"method\\?['"]?[:=]|params\\?['"]?[:=]"#);

pub(super) fn events_in(text: &str) -> Results {
    search(text, 0)
}

fn search(text: &str, depth: u8) -> Results {
    let mut search = Search {
        text,
        depth,
        results: Results::default(),
        follows_request: false,
        label: 0..0,
    };
    let mut parser = Parser::default();
    let mut position = 0;
    while let Some(opening) = OPENING.find_at(text, position) {
        search.move_to(opening.start());
        let end = search.read_value(opening.start(), &mut parser);
        position = text.ceil_char_boundary(end.max(opening.start() + 1));
    }
    search.results
}

struct Search<'a> {
    text: &'a str,
    depth: u8,
    results: Results,
    follows_request: bool,
    /// What stands before the current value on its line.
    label: Range<usize>,
}

/// The value in which events are being looked for.
#[derive(Clone)]
struct Outer {
    range: Range<usize>,
    notation: Notation,
    /// The spans of the JSON that is visited are those of the searched text.
    is_verbatim: bool,
    is_abridged: bool,
}

impl Search<'_> {
    fn move_to(&mut self, start: usize) {
        let passed = &self.text[self.label.end..start];
        let line_start = passed.rfind('\n').map(|at| self.label.end + at + 1);
        self.label = line_start.unwrap_or(self.label.start)..start;
    }

    /// Reads the value that may begin at `start`, and returns where the search goes on.
    fn read_value(&mut self, start: usize, parser: &mut Parser) -> usize {
        let rest = &self.text[start..];
        if rest.starts_with("data:") || rest.starts_with('[') {
            let marker = start + rest.find('[').unwrap_or_default();
            self.move_to(marker);
            return self.add_as_it_is(marker..marker + "[DONE]".len(), Shape::Doubtful);
        }
        let inside = rest.strip_prefix('{').map(str::trim_start);
        if inside.is_some_and(|inside| inside.starts_with('"')) {
            return self.read_json(start, parser);
        }
        match printed::parse(self.text, start) {
            // Python's client gives each event with the task so far, which is no event.
            Ok(printed) if rest.starts_with(", ") => printed.end,
            Ok(printed) => self.read_printed(start, &printed, parser),
            Err(stop) => {
                self.note_damage(start, stop);
                stop
            }
        }
    }

    fn read_json(&mut self, start: usize, parser: &mut Parser) -> usize {
        let stop = match parser.parse(self.text, start) {
            Ok(document) => {
                let range = document.root().span().range();
                // A terminal that wraps long lines puts line breaks into strings.
                if document.lapse.is_some() && self.text[range.clone()].contains('\n') {
                    self.note_damage(start, range.end);
                    return range.end;
                }
                let outer = Outer {
                    range: range.clone(),
                    notation: Notation::Json,
                    is_verbatim: true,
                    is_abridged: false,
                };
                self.visit(document.root(), &outer, 0);
                return range.end;
            }
            Err(error) => error.offset,
        };
        // A broken event on a line of its own is passed on, since no tool that writes JSON broke it.
        let stop = self.text.floor_char_boundary(stop);
        if self.text[start..].starts_with("{\"") && self.looks_like_an_event(start, stop) {
            let line = self.text[start..].lines().next().unwrap_or_default();
            let is_field = self.text[self.label.clone()].trim_end().ends_with("data:");
            let is_response = line.contains("\"jsonrpc\":") && (is_field || self.is_unlabelled());
            let shape = if is_response {
                Shape::Enveloped
            } else {
                Shape::Doubtful
            };
            return self.add_as_it_is(start..start + line.len(), shape);
        }
        self.note_damage(start, stop);
        stop
    }

    fn read_printed(&mut self, start: usize, printed: &Printed, parser: &mut Parser) -> usize {
        let json = printed.value.to_string();
        let outer = Outer {
            range: start..printed.end,
            notation: printed.notation,
            is_verbatim: false,
            is_abridged: printed.is_abridged,
        };
        if let Ok(document) = parser.parse(&json, 0) {
            self.visit(document.root(), &outer, 0);
        }
        printed.end
    }

    /// Adds `json` if it is an event, and else the events inside it.
    fn visit(&mut self, json: Json<'_>, outer: &Outer, nesting: u8) {
        match json.kind() {
            Type::Object if self.visit_object(json, outer, nesting) => {}
            _ if self.depth + nesting >= MAX_NESTING => {}
            Type::Object => {
                for (_, member) in json.members() {
                    self.visit(member, outer, nesting + 1);
                }
            }
            Type::Array => {
                for item in json.items() {
                    self.visit(item, outer, nesting + 1);
                }
            }
            Type::String => self.visit_string(&json.to_text(), outer, nesting),
            _ => {}
        }
    }

    /// Returns whether the object is an event or a request, and so is not to be searched further.
    fn visit_object(&mut self, json: Json<'_>, outer: &Outer, nesting: u8) -> bool {
        let renamed = printed::in_wire_names(json, outer.notation);
        let mut parser = Parser::default();
        let shape = match &renamed {
            Some(renamed) => parser
                .parse(renamed, 0)
                .map_or(Shape::Unrelated, |document| Shape::of(document.root())),
            None => Shape::of(json),
        };
        match shape {
            Shape::Unrelated => return false,
            Shape::Doubtful if nesting > 0 => return false,
            Shape::Request => self.note_request(),
            _ if outer.is_abridged => self.set_damage(outer.range.start, Damage::Abridged),
            _ => {
                let range = if outer.is_verbatim {
                    json.span().range()
                } else {
                    outer.range.clone()
                };
                let is_renamed = renamed.is_some();
                let copied = || (!outer.is_verbatim).then(|| json.raw().to_owned());
                let found = Found {
                    converted: renamed.or_else(copied),
                    notation: outer.notation,
                    is_nested: nesting > 0,
                    is_renamed,
                    ..self.found(range, shape)
                };
                self.results.events.push(found);
            }
        }
        true
    }

    /// Searches a string, such as the message of a log record.
    fn visit_string(&mut self, string: &str, outer: &Outer, nesting: u8) {
        let inner = search(string, self.depth + nesting + 1);
        if inner.has_request {
            self.note_request();
        }
        if let Some((_, damage)) = inner.damage {
            self.set_damage(outer.range.start, damage);
        }
        for event in inner.events {
            let found = Found {
                converted: Some(event.json(string).to_owned()),
                notation: event.notation,
                is_nested: true,
                is_renamed: event.is_renamed,
                is_unlabelled: false,
                ..self.found(outer.range.clone(), event.shape)
            };
            self.results.events.push(found);
        }
    }

    /// Adds text that is no JSON, for the rules to report. Returns where it ends.
    fn add_as_it_is(&mut self, range: Range<usize>, shape: Shape) -> usize {
        let found = self.found(range.clone(), shape);
        self.results.events.push(found);
        range.end
    }

    fn found(&mut self, range: Range<usize>, shape: Shape) -> Found {
        Found {
            range,
            converted: None,
            notation: Notation::Json,
            shape,
            label: self.label.clone(),
            is_unlabelled: self.is_unlabelled(),
            is_nested: false,
            is_renamed: false,
            follows_request: std::mem::take(&mut self.follows_request),
        }
    }

    /// Whether the current value opens its line, or follows another with nothing but punctuation.
    fn is_unlabelled(&self) -> bool {
        let is_punctuation = |c: char| c.is_whitespace() || matches!(c, '[' | ',' | '\u{1e}');
        let label = self.text[self.label.clone()].trim_end_matches(is_punctuation);
        label.is_empty() || label.ends_with('}')
    }

    fn looks_like_an_event(&self, start: usize, stop: usize) -> bool {
        let read = &self.text.as_bytes()[start..stop.max(start)];
        SIGN_OF_EVENT.is_match(read) && !SIGN_OF_REQUEST.is_match(read)
    }

    /// Notes a value that stops being readable at `stop`, if it was an event up to there.
    fn note_damage(&mut self, start: usize, stop: usize) {
        if self.looks_like_an_event(start, stop) {
            self.set_damage(start, Damage::Broken);
        }
    }

    fn set_damage(&mut self, start: usize, damage: Damage) {
        self.results.damage.get_or_insert((start, damage));
    }

    fn note_request(&mut self) {
        self.follows_request = true;
        self.results.has_request = true;
    }
}
