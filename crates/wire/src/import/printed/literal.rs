//! Reads Python's dicts and Pydantic models, and Node's objects. One grammar covers all three.

use serde_json::{Map, Value};

use super::cursor::{Cursor, value_of_word};
use super::{Notation, Printed};

/// The fields of the SDK's models that hold further models.
const NESTING_FIELDS: [&str; 7] = [
    "root",
    "result",
    "artifact",
    "artifacts",
    "history",
    "parts",
    "status",
];

const NOT_FINITE: [&str; 4] = ["nan", "inf", "NaN", "Infinity"];

pub(super) fn parse(cursor: Cursor<'_>) -> Result<Printed, usize> {
    let mut reader = LiteralReader {
        cursor,
        notation: Notation::Python,
        is_abridged: false,
        has_variable: false,
    };
    let value = match reader.outermost() {
        _ if reader.has_variable => Value::Null,
        value => value.ok_or(reader.cursor.position)?,
    };
    Ok(Printed {
        value,
        end: reader.cursor.position,
        notation: reader.notation,
        is_abridged: reader.is_abridged,
    })
}

struct LiteralReader<'a> {
    cursor: Cursor<'a>,
    notation: Notation,
    is_abridged: bool,
    /// A name stands for a value, so this is source code and nothing that was printed.
    has_variable: bool,
}

impl<'a> LiteralReader<'a> {
    fn outermost(&mut self) -> Option<Value> {
        // Python's client gives the task so far with each update, or with `None` if a Task came.
        if self.cursor.eat("(") {
            let items = self.items(")")?;
            return items.into_iter().rfind(|item| !item.is_null());
        }
        if self.cursor.is_at_quote() {
            let start = self.cursor.position;
            let string = self.cursor.string(false);
            // JSON over several lines may stand in a shell's quotes.
            if string.is_none() {
                self.cursor.position = start;
            }
            return string.map(Value::String);
        }
        // `str` gives a model's fields with no class around them.
        let mut fields = Map::new();
        let mut end = self.cursor.position;
        while let Some(name) = self.keyword() {
            let is_empty = self.cursor.rest().starts_with([' ', '\n']);
            let value = if is_empty { None } else { self.value() };
            match value {
                Some(value) => fields.insert(name.to_owned(), value),
                None if NESTING_FIELDS.contains(&name) => return None,
                // A log's own `name=value` pairs may hold anything.
                None if fields.is_empty() => return None,
                None => break,
            };
            end = self.cursor.position;
            self.cursor.eat(" ");
        }
        self.cursor.position = end;
        if fields.is_empty() {
            self.value()
        } else {
            Some(model(fields))
        }
    }

    fn value(&mut self) -> Option<Value> {
        self.cursor.skip_space();
        self.cursor.enter()?;
        let value = if self.cursor.is_at_quote() {
            self.string()?
        } else if self.cursor.eat("{") {
            self.object()?
        } else if ["[Object]", "[Array]", "{...}", "[...]"]
            .iter()
            .any(|mark| self.cursor.eat(mark))
        {
            self.is_abridged = true;
            Value::Object(Map::new())
        } else if self.cursor.eat("[") {
            self.items("]")?.into()
        } else if self.cursor.eat("(") {
            // `pprint` puts brackets around a string that it breaks over lines.
            let mut items = self.items(")")?;
            match items[..] {
                [Value::String(_)] => items.remove(0),
                _ => items.into(),
            }
        } else if self.cursor.eat("<") {
            self.angled()?
        } else {
            self.named()?
        };
        self.cursor.leave();
        Some(value)
    }

    /// Reads a string, which either printer may break into several.
    fn string(&mut self) -> Option<Value> {
        let mut text = self.cursor.string(false)?;
        loop {
            let end = self.cursor.position;
            self.cursor.eat(" +");
            let is_broken = self.cursor.eat("\n");
            self.cursor.take_while(|c| c == ' ');
            if !is_broken || !self.cursor.is_at_quote() {
                self.cursor.position = end;
                self.skip_omission();
                return Some(text.into());
            }
            text += &self.cursor.string(false)?;
        }
    }

    /// Steps over Node's `... 5 more items`.
    fn skip_omission(&mut self) -> bool {
        let is_omission = self.cursor.eat("... ");
        if is_omission {
            self.is_abridged = true;
            self.cursor.take_while(|c| c.is_alphanumeric() || c == ' ');
        }
        is_omission
    }

    fn object(&mut self) -> Option<Value> {
        let mut members = Map::new();
        self.list("}", |reader| {
            let key = if reader.cursor.is_at_quote() {
                reader.cursor.string(false)?
            } else {
                let word = reader.cursor.word()?;
                if word.starts_with(char::is_alphabetic) {
                    reader.notation = Notation::JavaScript;
                }
                word.to_owned()
            };
            reader.cursor.eat(":").then_some(())?;
            members.insert(key, reader.value()?);
            Some(())
        })?;
        Some(members.into())
    }

    fn items(&mut self, closing: &str) -> Option<Vec<Value>> {
        let mut items = Vec::new();
        self.list(closing, |reader| {
            items.push(reader.value()?);
            Some(())
        })?;
        Some(items)
    }

    /// Calls `read` for each entry of a list with commas, up to `closing`.
    fn list(&mut self, closing: &str, mut read: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        loop {
            self.cursor.skip_space();
            if self.cursor.eat(closing) {
                return Some(());
            }
            if !self.skip_omission() {
                read(self)?;
            }
            self.cursor.skip_space();
            if !self.cursor.eat(",") {
                return self.cursor.eat(closing).then_some(());
            }
        }
    }

    /// Reads an enum such as `<Role.user: 'user'>` as its value, and anything else as its text.
    fn angled(&mut self) -> Option<Value> {
        let name = self.cursor.take_while(|c| !":>\n".contains(c));
        let value = if self.cursor.eat(":") {
            self.value()?
        } else {
            name.into()
        };
        self.cursor.eat(">").then_some(value)
    }

    /// Reads a constant, a number, Python's bytes, or an instance of a class.
    fn named(&mut self) -> Option<Value> {
        let start = self.cursor.position;
        let word = self.cursor.word()?;
        if word == "b" && self.cursor.is_at_quote() {
            return self.cursor.string(true).map(Value::String);
        }
        if self.cursor.eat(" {") {
            return self.object();
        }
        if !self.cursor.eat("(") {
            // Node prints a date with no quotes.
            if word.starts_with(|c: char| c.is_ascii_digit()) && self.cursor.eat(":") {
                self.cursor
                    .take_while(|c| c.is_ascii_digit() || ":.Z".contains(c));
            }
            let value = value_of_word(self.cursor.since(start));
            let is_name = value.is_string() && word.starts_with(char::is_alphabetic);
            self.has_variable |= is_name && self.cursor.is_nested() && !NOT_FINITE.contains(&word);
            return Some(value);
        }
        let mut fields = Map::new();
        let mut arguments = Vec::new();
        self.list(")", |reader| {
            match reader.keyword() {
                Some(name) => drop(fields.insert(name.to_owned(), reader.value()?)),
                None => arguments.push(reader.value()?),
            }
            Some(())
        })?;
        Some(match arguments.len() {
            0 => model(fields),
            1 => arguments.remove(0),
            _ => self.cursor.since(start).into(),
        })
    }

    /// Reads `name=`, if that comes next.
    fn keyword(&mut self) -> Option<&'a str> {
        let start = self.cursor.position;
        let name = self.cursor.word().filter(|_| self.cursor.eat("="));
        if name.is_none() {
            self.cursor.position = start;
        }
        name
    }
}

/// A model's fields as an object. A union of models is printed as its one field, `root`.
fn model(mut fields: Map<String, Value>) -> Value {
    fields.retain(|_, value| !value.is_null());
    match fields.remove("root") {
        Some(root) => root,
        None => fields.into(),
    }
}
