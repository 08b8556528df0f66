//! Runs a JSONPath on an agent's JSON, without parsing the whole of a large value.

use a2alab_wire::json::{Json, MAX_PARSED_VALUES, Parser, RawJson, Type};
use serde::Deserialize;
use serde_json::Value;
use serde_json_path::JsonPath;

/// The largest value that is parsed without first following the path into it.
const MAX_PARSED_SIZE: usize = 64 * 1024;

/// The path needs a value as a whole that is too large to parse.
#[derive(Debug, thiserror::Error)]
#[error(
    "it needs more than {MAX_PARSED_VALUES} keys and values at once; \
     start the path with names, indexes or `*`"
)]
pub(crate) struct TooLarge;

/// A value that a path has selected.
pub(crate) enum Selected<'a> {
    Parsed(&'a Value),
    /// The text of a value that is large.
    Raw(&'a str),
}

/// A JSONPath, with the text that it was read from.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct JsonQuery {
    pub written: String,
    path: JsonPath,
}

impl TryFrom<String> for JsonQuery {
    type Error = serde_json_path::ParseError;

    fn try_from(written: String) -> Result<Self, Self::Error> {
        let path = JsonPath::parse(&written)?;
        Ok(Self { written, path })
    }
}

impl JsonQuery {
    /// Calls `visit` with each value that the path selects in `document`.
    pub fn select(
        &self,
        document: &RawJson,
        visit: &mut dyn FnMut(Selected<'_>),
    ) -> Result<(), TooLarge> {
        let mut parser = Parser::default();
        // A second `$` may be a filter that refers to the root.
        if document.as_str().len() > MAX_PARSED_SIZE
            && let Some(segments) = self.written.strip_prefix('$')
            && !segments.contains('$')
            && let Ok(indexed) = parser.parse(document.as_str(), 0)
        {
            return descend(segments, indexed.root(), visit);
        }
        query(&self.path, &document.parse().ok_or(TooLarge)?, visit);
        Ok(())
    }
}

fn query(path: &JsonPath, value: &Value, visit: &mut dyn FnMut(Selected<'_>)) {
    for found in path.query(value) {
        visit(Selected::Parsed(found));
    }
}

/// Follows the plain segments at the start of `segments`, and parses only what the rest applies to.
fn descend(
    segments: &str,
    json: Json<'_>,
    visit: &mut dyn FnMut(Selected<'_>),
) -> Result<(), TooLarge> {
    let parse = || a2alab_wire::json::parse_within_limit(json.raw().as_bytes());
    if segments.is_empty() {
        match (json.raw().len() <= MAX_PARSED_SIZE).then(parse).flatten() {
            Some(value) => visit(Selected::Parsed(&value)),
            None => visit(Selected::Raw(json.raw())),
        }
        return Ok(());
    }
    let Some((segment, rest)) = Segment::split_off(segments) else {
        let path = JsonPath::parse(&format!("${segments}")).map_err(|_| TooLarge)?;
        query(&path, &parse().ok_or(TooLarge)?, visit);
        return Ok(());
    };
    let child = match segment {
        Segment::Name(name) => {
            let named = json.members().filter(|(key, _)| key == name);
            named.last().map(|(_, value)| value)
        }
        Segment::Index(index) if index >= 0 => json.items().nth(index.unsigned_abs()),
        Segment::Index(index) => {
            let position = json.items().count().checked_sub(index.unsigned_abs());
            position.and_then(|position| json.items().nth(position))
        }
        Segment::All if json.kind() == Type::Array => {
            return json.items().try_for_each(|item| descend(rest, item, visit));
        }
        Segment::All => {
            let mut members = json.members();
            return members.try_for_each(|(_, value)| descend(rest, value, visit));
        }
    };
    child.map_or(Ok(()), |child| descend(rest, child, visit))
}

/// A segment of a path that selects children without looking into them.
enum Segment<'a> {
    Name(&'a str),
    Index(isize),
    All,
}

impl<'a> Segment<'a> {
    /// Reads the first of `segments`, and returns it with the rest. Returns `None` if it is of any
    /// other kind, such as a filter.
    fn split_off(segments: &'a str) -> Option<(Self, &'a str)> {
        if let Some(dotted) = segments.strip_prefix('.') {
            let (name, rest) = dotted.split_at(dotted.find(['.', '[']).unwrap_or(dotted.len()));
            return match name.trim_ascii_end() {
                "" => None,
                "*" => Some((Self::All, rest)),
                name => Some((Self::Name(name), rest)),
            };
        }
        let (selector, rest) = segments.strip_prefix('[')?.split_once(']')?;
        let is_quote = |character| matches!(character, '\'' | '"');
        let quoted = selector
            .strip_prefix(is_quote)
            .and_then(|name| name.strip_suffix(is_quote));
        let segment = match quoted {
            Some(name) if !name.contains(['\'', '"', '\\']) => Self::Name(name),
            _ if selector == "*" => Self::All,
            _ => Self::Index(selector.parse().ok()?),
        };
        Some((segment, rest))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_large_value_gives_what_it_would_if_it_were_parsed() {
        let rows: Vec<_> = (0..5000)
            .map(|id| json!({"id": id, "a b": [null]}))
            .collect();
        let value = json!({"rows": rows, "wanted": 7, "x]": 1});
        let document = RawJson::from(&value);
        assert!(document.as_str().len() > MAX_PARSED_SIZE);
        for path in [
            "$",
            "$.rows[2].id",
            "$.rows[-1]['a b'][0]",
            "$.rows[-5001]",
            "$.*[*].id",
            "$['x]']",
            "$['wanted','x]']",
            "$.missing.id",
            "$.rows [2][\"id\"]",
            "$['w\\u0061nted']",
            "$.rows[1:3]",
            "$.rows[?@.id == 3].id",
            "$.rows[?@.id == $.wanted].id",
            "$..id",
        ] {
            let query = JsonQuery::try_from(path.to_owned()).unwrap();
            let mut found = Vec::new();
            let mut keep = |selected: Selected<'_>| match selected {
                Selected::Parsed(value) => found.push(value.to_string()),
                Selected::Raw(text) => found.push(text.to_owned()),
            };
            query.select(&document, &mut keep).unwrap();
            let expected = query.path.query(&value).into_iter().map(Value::to_string);
            assert!(found.into_iter().eq(expected), "{path}");
        }
    }
}
