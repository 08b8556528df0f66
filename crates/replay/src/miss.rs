//! Explains a request that has no recording, by how it differs from the nearest one.

use std::fmt;

use a2alab_check::{count_of, shortened};
use serde_json::{Value, json};
use similar::{Algorithm, ChangeTag, DiffOp, TextDiff, capture_diff_slices};

use crate::entry::Entry;
use crate::key::RequestKey;
use crate::request::ReadRequest;

/// How many differences are listed.
const MAX_LISTED: usize = 8;
/// How many recordings are compared field by field. Those are the ones that begin and end most alike.
const MAX_COMPARED: usize = 16;
/// How many characters of unchanged text stand beside a change.
const CONTEXT: usize = 30;
/// The most characters of a value, or of the changes in a text.
const MAX_VALUE_LENGTH: usize = 200;
const MAX_DIFF_TIME: std::time::Duration = std::time::Duration::from_millis(200);

/// A request that no recording matches. Credentials in it are masked.
#[derive(Clone, Debug)]
pub struct Miss {
    request: String,
    /// `None` if nothing is recorded.
    nearest: Option<Nearest>,
}

#[derive(Clone, Debug)]
struct Nearest {
    file: Option<String>,
    differences: Vec<Difference>,
}

/// One place in which a request differs from a recording.
#[derive(Clone, Debug)]
struct Difference {
    described: String,
    /// How many bytes differ.
    size: usize,
}

impl Miss {
    pub(crate) fn new(
        request: &ReadRequest<'_>,
        key: &RequestKey,
        entries: &[Entry],
        running_cases: &[String],
    ) -> Self {
        let is_of_another_case =
            |entry: &Entry| !running_cases.iter().any(|case| case == entry.call.case());
        let mut candidates: Vec<_> = entries.iter().collect();
        candidates.sort_by_cached_key(|entry| {
            (
                is_of_another_case(entry),
                unlike_length(&entry.key.text, &key.text),
            )
        });
        let sent: Value = serde_json::from_str(&key.text).unwrap_or_default();
        let compared = candidates.into_iter().take(MAX_COMPARED).map(|entry| {
            let recorded: Value = serde_json::from_str(&entry.key.text).unwrap_or_default();
            let is_elsewhere = recorded["route"] != sent["route"]
                || recorded["body"]["method"] != sent["body"]["method"];
            let mut differences = Vec::new();
            compare("", &recorded, &sent, &mut differences);
            if differences.is_empty() {
                differences.extend(entry.key.differing_times(key).map(of_time));
            }
            if differences.is_empty() {
                let id =
                    |key: &RequestKey| json!({"body": {"previous_response_id": key.continues}});
                compare("", &id(&entry.key), &id(key), &mut differences);
            }
            let size: usize = differences.iter().map(|difference| difference.size).sum();
            let distance = (is_elsewhere, is_of_another_case(entry), size);
            let file = entry.call.file.clone();
            (distance, Nearest { file, differences })
        });
        let nearest = compared.min_by_key(|(distance, _)| *distance);
        Self {
            request: request.described(),
            nearest: nearest.map(|(_, nearest)| nearest),
        }
    }
}

impl fmt::Display for Miss {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let request = &self.request;
        let Some(Nearest { file, differences }) = &self.nearest else {
            return write!(out, "nothing is recorded yet, so {request} has no reply");
        };
        let nearest = file
            .as_ref()
            .map(|file| format!(", {file}"))
            .unwrap_or_default();
        write!(
            out,
            "no recording matches {request}. It differs from the nearest one{nearest}:"
        )?;
        for difference in differences.iter().take(MAX_LISTED) {
            write!(out, "\n  {}", difference.described)?;
        }
        if differences.len() > MAX_LISTED {
            let more = count_of(differences.len() - MAX_LISTED, "other place");
            write!(out, "\n  and in {more}")?;
        }
        Ok(())
    }
}

/// Counts the bytes of two texts that are in neither their common start nor their common end.
fn unlike_length(one: &str, other: &str) -> usize {
    let is_same = |(one, other): &(u8, u8)| one == other;
    let start = one.bytes().zip(other.bytes()).take_while(is_same).count();
    let end = one
        .bytes()
        .rev()
        .zip(other.bytes().rev())
        .take_while(is_same)
        .count();
    (one.len() + other.len()).saturating_sub(2 * (start + end))
}

fn of_time((recorded, sent): (&str, &str)) -> Difference {
    Difference {
        described: format!("a time that is not the present one: [-{recorded}-]{{+{sent}+}}"),
        size: 1,
    }
}

/// Adds the differences between the two values at `path`.
fn compare(path: &str, recorded: &Value, sent: &Value, found: &mut Vec<Difference>) {
    match (recorded, sent) {
        _ if recorded == sent => {}
        (Value::Object(old), Value::Object(new)) => {
            let added = new.keys().filter(|key| !old.contains_key(*key));
            for key in old.keys().chain(added) {
                // Paths are those of the body, which is what `ignore` takes.
                let path = match (path, key.as_str()) {
                    ("", "body") => "$".to_owned(),
                    ("", key) => format!("the {key}"),
                    (path, key) => format!("{path}.{key}"),
                };
                match (old.get(key), new.get(key)) {
                    (Some(old), Some(new)) => compare(&path, old, new, found),
                    (old, new) => found.push(of_values(&path, old, new)),
                }
            }
        }
        (Value::Array(old), Value::Array(new)) => compare_lists(path, old, new, found),
        (Value::String(old), Value::String(new)) => found.push(of_texts(path, old, new)),
        _ => found.push(of_values(path, Some(recorded), Some(sent))),
    }
}

/// Pairs the items so that one which was added does not make all later ones differ.
fn compare_lists(path: &str, old: &[Value], new: &[Value], found: &mut Vec<Difference>) {
    let texts = |items: &[Value]| items.iter().map(Value::to_string).collect::<Vec<_>>();
    for step in capture_diff_slices(Algorithm::Patience, &texts(old), &texts(new)) {
        if matches!(step, DiffOp::Equal { .. }) {
            continue;
        }
        let removed = &old[step.old_range()];
        let added = &new[step.new_range()];
        for offset in 0..removed.len().max(added.len()) {
            let path = format!("{path}[{}]", step.new_range().start + offset);
            match (removed.get(offset), added.get(offset)) {
                (Some(old), Some(new)) => compare(&path, old, new, found),
                (old, new) => found.push(of_values(&path, old, new)),
            }
        }
    }
}

fn of_values(path: &str, old: Option<&Value>, new: Option<&Value>) -> Difference {
    let mut described = format!("{path}: ");
    let mut size = 0;
    for (value, open, close) in [(old, "[-", "-]"), (new, "{+", "+}")] {
        if let Some(text) = value.map(Value::to_string) {
            size += text.len();
            described += &format!("{open}{}{close}", shortened(&text, MAX_VALUE_LENGTH));
        }
    }
    Difference { described, size }
}

/// Shows the words that changed, as `git diff --word-diff` does.
fn of_texts(path: &str, old: &str, new: &str) -> Difference {
    let diff = TextDiff::configure()
        .timeout(MAX_DIFF_TIME)
        .diff_words(old, new);
    let mut stretches = Vec::<(ChangeTag, String)>::new();
    for change in diff.iter_all_changes() {
        match stretches.last_mut() {
            Some((tag, text)) if *tag == change.tag() => *text += change.value(),
            _ => stretches.push((change.tag(), change.value().to_owned())),
        }
    }
    let mut shown = String::new();
    let mut size = 0;
    for (index, (tag, text)) in stretches.iter().enumerate() {
        shown += &match tag {
            ChangeTag::Equal => context(text, index > 0, index + 1 < stretches.len()),
            ChangeTag::Delete => format!("[-{text}-]"),
            ChangeTag::Insert => format!("{{+{text}+}}"),
        };
        size += if *tag == ChangeTag::Equal {
            0
        } else {
            text.len()
        };
    }
    let shown = shortened(&shown.replace('\n', "\\n"), 2 * MAX_VALUE_LENGTH);
    Difference {
        described: format!("{path}: \"{shown}\""),
        size,
    }
}

/// Shortens unchanged text to the ends that touch a change.
fn context(text: &str, keeps_start: bool, keeps_end: bool) -> String {
    let length = |is_kept: bool| if is_kept { CONTEXT } else { 0 };
    let start = text.ceil_char_boundary(length(keeps_start));
    let end = text.floor_char_boundary(text.len().saturating_sub(length(keeps_end)));
    if end <= start + CONTEXT / 2 {
        return text.to_owned();
    }
    format!("{}…{}", &text[..start], &text[end..])
}
