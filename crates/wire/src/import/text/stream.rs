//! Tidies a body that still has its SSE fields. It mends only what the saving is known to have done.

use a2alab_capture::Response;
use serde_json::Value;

use super::OTHER_TEXT;
use super::found::Found;
use super::lines::{self, Line};
use super::notes::Notes;
use super::search;
use crate::frames::Balance;

/// A line that is broken sooner than this was not broken for its width.
const MIN_WRAPPED_LENGTH: usize = 20;

pattern!(FIELD, r"^(data|event|id|retry)(:|\s*$)|^:");
pattern!(LABELLED_DATA, r#"^([^{}"]*[^{}"\w])data: ?\{""#);
pattern!(MISSPELLED_DATA, r#"(?im)^\W*data\s*:?\s*\{""#);

/// Whether the lines are an event stream, and not YAML or a log that has a `data:` key.
pub(super) fn is_sse(lines: &[Line<'_>]) -> bool {
    let mut values = lines
        .iter()
        .filter_map(|line| line.text.strip_prefix(b"data:"));
    let is_json = |value: &[u8]| {
        let rest = value.trim_ascii().strip_prefix(b"{");
        rest.is_some_and(|rest| matches!(rest.trim_ascii().first(), None | Some(b'"' | b'\'')))
    };
    let has_only_fields = lines
        .iter()
        .all(|line| line.is_blank() || FIELD.is_match(&line.text));
    (has_only_fields && lines.iter().any(|line| !line.is_blank())) || values.any(is_json)
}

/// Whether a line is meant as a `data:` field, however it is spelled.
pub(super) fn is_misspelled(line: &[u8]) -> bool {
    MISSPELLED_DATA.is_match(line)
}

/// Leaves out the text between events that is no part of the response.
///
/// Bytes that are known to be the wire's lose only the text before the first event, and requests.
pub(super) fn remove_other_text<'a>(
    lines: Vec<Line<'a>>,
    is_wire: bool,
    notes: &mut Notes,
) -> Vec<Line<'a>> {
    let mut kept = Vec::with_capacity(lines.len());
    let mut other = Vec::new();
    let mut event = OpenEvent::default();
    let mut follows_request = false;
    let mut has_begun = false;
    for mut line in lines {
        if !is_wire && !event.is_open() && !FIELD.is_match(&line.text) {
            strip_label(&mut line, notes);
        }
        if !(line.is_blank() || FIELD.is_match(&line.text) || event.is_open()) {
            other.push(line);
            continue;
        }
        follows_request |= keep_or_drop(&mut other, &mut kept, is_wire, has_begun, notes);
        has_begun |= !line.is_blank();
        line.follows_request |= std::mem::take(&mut follows_request);
        event.add(&line);
        kept.push(line);
    }
    keep_or_drop(&mut other, &mut kept, is_wire, has_begun, notes);
    kept
}

/// Removes a label such as `Response: ` from before a `data:` field.
fn strip_label(line: &mut Line<'_>, notes: &mut Notes) {
    if let Some(found) = LABELLED_DATA.captures(&line.text)
        && found[1].iter().any(u8::is_ascii_alphanumeric)
    {
        notes.leave_out(OTHER_TEXT);
        line.strip(found[1].len());
    }
}

/// Keeps or drops a run of lines that are no SSE fields. Returns whether it showed a request.
fn keep_or_drop<'a>(
    other: &mut Vec<Line<'a>>,
    kept: &mut Vec<Line<'a>>,
    is_wire: bool,
    has_begun: bool,
    notes: &mut Notes,
) -> bool {
    if other.is_empty() {
        return false;
    }
    let bytes = lines::joined(other);
    let text = String::from_utf8_lossy(&bytes);
    let found = search::events_in(&text);
    let is_sent = |event: &Found| is_wire || (event.is_verbatim() && event.is_unlabelled);
    let has_events = found.events.iter().any(is_sent) || is_misspelled(&bytes);
    if has_events || (is_wire && has_begun && !found.has_request) {
        kept.append(other);
        return false;
    }
    notes.leave_out(OTHER_TEXT);
    let follows_command = other.iter().any(|line| line.follows_request);
    other.clear();
    found.has_request || follows_command
}

/// Whether several events have not one blank line between them, as after `grep data:`.
pub(super) fn has_no_blank_lines(lines: &[Line<'_>]) -> bool {
    let is_data = |line: &Line<'_>| line.starts_with("data:");
    match (
        lines.iter().position(is_data),
        lines.iter().rposition(is_data),
    ) {
        (Some(first), Some(last)) => {
            let is_event =
                |line: &&Line<'_>| line.starts_with("data:") && line.content().ends_with(b"}");
            let between = &lines[first..=last];
            between.iter().filter(is_event).count() > 1 && !between.iter().any(Line::is_blank)
        }
        _ => false,
    }
}

/// The first wrapped line, if most events go on in mid-line. An agent that breaks its events does so
/// after the brace, or only where the text has a line break.
pub(super) fn first_wrapped_line(lines: &[Line<'_>]) -> Option<u32> {
    let is_data = |line: &Line<'_>| line.starts_with("data:");
    let is_wrapped = |pair: &&[Line<'_>]| {
        let goes_on = !pair[1].is_blank() && !FIELD.is_match(&pair[1].text);
        is_data(&pair[0]) && pair[0].text.len() > MIN_WRAPPED_LENGTH && goes_on
    };
    let mut wrapped = lines.windows(2).filter(is_wrapped);
    let first = wrapped.next()?;
    let further = wrapped.count();
    let events = lines.iter().filter(|line| is_data(line)).count();
    (further > 0 && 4 * (further + 1) > 3 * events).then_some(first[0].number)
}

/// Ends each whole event with a blank line, where it has none.
pub(super) fn restore_blank_lines(lines: Vec<Line<'_>>) -> Vec<Line<'_>> {
    let mut restored: Vec<Line<'_>> = Vec::with_capacity(lines.len());
    let mut event = OpenEvent::default();
    for line in lines {
        if !line.is_blank() && event.is_whole() {
            end_event(&mut restored);
            event = OpenEvent::default();
        }
        event.add(&line);
        restored.push(line);
    }
    restored
}

/// Adds the blank line after a whole last event, which a fence or a prompt takes the place of.
pub(super) fn end_last_event(lines: &mut Vec<Line<'_>>) {
    let mut event = OpenEvent::default();
    let start = lines.iter().rposition(Line::is_blank).unwrap_or(0);
    for line in &lines[start..] {
        event.add(line);
    }
    if event.is_whole() {
        end_event(lines);
    }
}

fn end_event(lines: &mut Vec<Line<'_>>) {
    if let Some(last) = lines.last_mut() {
        last.close();
        let blank = last.added("\n");
        lines.push(blank);
    }
}

/// Whether HTTPie has laid out the events. It indents by four, and sorts both keys and headers.
pub(super) fn is_from_httpie(lines: &[Line<'_>], head: Option<&Response>) -> bool {
    let Some(first) = lines.iter().position(|line| line.starts_with("data:")) else {
        return false;
    };
    let event = lines[first..].split(Line::is_blank).next();
    let Some(event @ [opening, second, ..]) = event else {
        return false;
    };
    if opening.content() != b"data: {" || !second.starts_with("    \"") {
        return false;
    }
    let Ok(json) = serde_json::from_slice::<Value>(&lines::joined(event)["data:".len()..]) else {
        return false;
    };
    let mut sorted = json.clone();
    sorted.sort_all_objects();
    // Objects are equal in any order, so their texts are compared.
    serde_json::to_vec(&json).ok() == serde_json::to_vec(&sorted).ok()
        && head.is_none_or(|head| head.headers.is_sorted_by_key(|(name, _)| name))
}

/// Gives a `data:` field to each line of an indented event.
pub(super) fn prefix_continuations(lines: &mut [Line<'_>]) {
    let mut event = OpenEvent::default();
    for line in lines {
        if event.is_open() && !line.is_blank() {
            line.prepend("data: ");
        }
        event.add(line);
    }
}

/// The data of the event that is being read.
#[derive(Default)]
struct OpenEvent {
    data: Vec<u8>,
    balance: Balance,
}

impl OpenEvent {
    fn add(&mut self, line: &Line<'_>) {
        if line.is_blank() {
            self.data.clear();
            self.balance = Balance::default();
        } else if let Some(value) = line.text.strip_prefix(b"data:") {
            self.data.extend_from_slice(value.trim_ascii_start());
        } else if self.is_open() {
            self.data.extend_from_slice(&line.text);
        }
    }

    /// Whether its JSON has begun and not ended.
    fn is_open(&mut self) -> bool {
        self.data.starts_with(b"{") && !self.balance.is_closed(&self.data)
    }

    fn is_whole(&mut self) -> bool {
        !self.data.is_empty() && !self.is_open()
    }
}
