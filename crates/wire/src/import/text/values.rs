//! Writes the events that a tool has printed as the stream that they came in.

use super::found::{Damage, Found};
use super::lines::Line;
use super::notes::Notes;
use super::shape::{self, Shape};
use super::{describe, search, select};
use crate::a2a::read::shape::wrapper_key;
use crate::event::Kind;
use crate::import::ImportError;
use crate::json::Parser;
use crate::protocols::Framing;

pattern!(FIELD_AT_END, r"(^|[\s:\]|])((id|event): ?\S+)\s*$");

/// How far into a line columns are counted. One line may hold every event.
const MAX_COLUMN: usize = 4096;

/// The lines as one text, in which each offset can be traced to its line.
struct Text<'l, 'a> {
    text: String,
    lines: &'l [Line<'a>],
    /// Where each line starts.
    starts: Vec<usize>,
}

/// Returns the lines of a body that has the events in `lines`. It is empty if there are none.
pub(super) fn rebuild(
    lines: &[Line<'_>],
    notes: &mut Notes,
) -> Result<Vec<Line<'static>>, ImportError> {
    let text = Text::new(lines);
    let results = search::events_in(&text.text);
    if let Some((offset, damage)) = results.damage {
        let line = lines[text.index_at(offset)].number;
        return Err(match damage {
            Damage::Broken => ImportError::DamagedEvent { line },
            Damage::Abridged => ImportError::AbridgedEvent { line },
        });
    }
    let mut events = select::events(results.events, &text.text);
    if events.is_empty() {
        return Ok(Vec::new());
    }
    text.check_encoding(&events)?;
    describe::layout(&events, &text.text, notes);
    unwrap_polled_tasks(&mut events, &text.text, notes);

    // One reply that is not streamed needs neither framing nor an envelope.
    let is_stream = events.len() > 1;
    let missing = is_stream
        .then(|| Missing::of(&events, &text.text))
        .flatten();
    if missing == Some(Missing::Envelope) {
        notes.remark("the results have no JSON-RPC envelope, so that is not judged");
    }

    let envelope = envelope_for(&events, &text.text);
    let mut body = Vec::new();
    let mut next_index = 0;
    for event in &events {
        let opening = missing.and_then(|missing| missing.opening_for(event, &envelope));
        let mut written = text.write(event, opening, is_stream);
        let index = text.index_at(event.range.start);
        let passed = &lines[next_index.min(index + 1)..=index];
        written[0].follows_request =
            event.follows_request || passed.iter().any(|line| line.follows_request);
        next_index = index + 1;
        body.append(&mut written);
    }
    Ok(body)
}

/// Whether the lines hold anything that is or resembles an event.
pub(super) fn resemble_events(lines: &[Line<'_>]) -> bool {
    !search::events_in(&Text::new(lines).text).events.is_empty()
}

/// Whether the lines are a JSON array of events in a protocol that may stream so.
pub(super) fn are_a_streamed_array(lines: &[Line<'_>]) -> bool {
    let first = lines.iter().find(|line| !line.is_blank());
    if !first.is_some_and(|line| line.starts_with("[")) {
        return false;
    }
    let text = Text::new(lines).text;
    let events = search::events_in(&text).events;
    let mut parser = Parser::default();
    let first = events
        .first()
        .map(|event| parser.parse(event.json(&text), 0));
    let Some(Ok(document)) = first else {
        return false;
    };
    shape::protocol_of(document.root())
        .is_some_and(|protocol| protocol.framing() == Framing::SseOrJson)
}

/// What the saving took from around the events.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Missing {
    Envelope,
    /// The key that names each event of 1.0.
    Key,
}

impl Missing {
    /// If only some events lack it, that is the agent's doing, and is left for the rules to report.
    fn of(events: &[Found], text: &str) -> Option<Self> {
        let any = |test: fn(Shape) -> bool| events.iter().any(|event| test(event.shape));
        if any(|shape| shape == Shape::Enveloped) {
            return None;
        }
        let is_wrapped = any(|shape| matches!(shape, Shape::Wrapped(_)));
        let is_tagged = any(|shape| matches!(shape, Shape::Tagged(_)));
        let has_proto_state = |event: &Found| event.json(text).contains("\"TASK_STATE_");
        let is_proto = !is_tagged && (is_wrapped || events.iter().any(has_proto_state));
        // A get returns its Task with no key, whatever the other replies have.
        let lacks_keys = !is_wrapped || any(|shape| shape == Shape::Unnamed(Kind::Task));
        if is_proto && lacks_keys {
            Some(Self::Key)
        } else if is_proto && !any(|shape| shape == Shape::RpcError) {
            None
        } else {
            any(|shape| shape.kind().is_some()).then_some(Self::Envelope)
        }
    }

    /// The JSON to put before `event`. One closing brace goes after it.
    fn opening_for(self, event: &Found, envelope: &str) -> Option<String> {
        match (self, event.shape) {
            (Self::Key, Shape::Unnamed(kind)) => Some(format!("{{\"{}\":", wrapper_key(kind)?)),
            (Self::Key, _) | (_, Shape::RpcError) => None,
            (Self::Envelope, _) => Some(envelope.to_owned()),
        }
    }
}

/// The start of an envelope. It has the id of an error that kept its own, or else a stand-in.
fn envelope_for(events: &[Found], text: &str) -> String {
    let id_of = |event: &Found| {
        let mut parser = Parser::default();
        let document = parser.parse(event.json(text), 0).ok()?;
        Some(document.root().get("id")?.raw().to_owned())
    };
    let mut errors = events.iter().filter(|event| event.shape == Shape::RpcError);
    let id = errors.find_map(id_of).unwrap_or_else(|| "\"-\"".to_owned());
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":"#)
}

/// Takes the replies to a send and its polls out of their envelopes, so that they read as the
/// snapshots of one task and not as one response with many ids.
fn unwrap_polled_tasks(events: &mut [Found], text: &str, notes: &mut Notes) {
    let mut parser = Parser::default();
    let mut task_of = |event: &Found| {
        let document = parser.parse(event.json(text), 0).ok()?;
        let result = document.root().get("result")?;
        let shape = shape::of_event(result);
        (shape.kind() == Some(Kind::Task)).then(|| (shape, result.raw().to_owned()))
    };
    let tasks: Option<Vec<_>> = events.iter().map(&mut task_of).collect();
    let Some(tasks) = tasks.filter(|tasks| tasks.len() > 1) else {
        return;
    };
    notes.remark("each reply is a Task, so their JSON-RPC ids are not compared");
    for (event, (shape, json)) in events.iter_mut().zip(tasks) {
        event.shape = shape;
        event.converted = Some(json);
        event.follows_request = false;
    }
}

impl<'l, 'a> Text<'l, 'a> {
    fn new(lines: &'l [Line<'a>]) -> Self {
        let mut text = String::new();
        let mut starts = Vec::with_capacity(lines.len());
        for line in lines {
            starts.push(text.len());
            text += &String::from_utf8_lossy(line.content());
            if line.has_break() {
                text.push('\n');
            }
        }
        Self {
            text,
            lines,
            starts,
        }
    }

    /// The index of the line that holds `offset`.
    fn index_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|start| *start <= offset) - 1
    }

    /// Refuses events in another encoding, whose letters would pass for the agent's mistakes.
    fn check_encoding(&self, events: &[Found]) -> Result<(), ImportError> {
        let mut unchecked = 0;
        for event in events.iter().filter(|_| events.len() > 1) {
            let first = self.index_at(event.range.start).max(unchecked);
            unchecked = first.max(self.index_at(event.range.end - 1) + 1);
            for line in &self.lines[first..unchecked] {
                // A character that the end of the file cut in two is no sign of an encoding.
                if str::from_utf8(&line.text).is_err_and(|error| error.error_len().is_some()) {
                    return Err(ImportError::NotUtf8 { line: line.number });
                }
            }
        }
        Ok(())
    }

    /// The `id` and `event` fields that a log shows just before the line at `index`.
    fn fields_before(&self, index: usize) -> Vec<Line<'static>> {
        let fields = self.lines[..index].iter().rev().take(2).map_while(|line| {
            let found = FIELD_AT_END.captures(line.content());
            Some(line.added(&found.filter(|_| !line.text.contains(&b'{'))?[2]))
        });
        fields.collect()
    }

    /// The lines of one event. What is put around it gets lines of its own, so that no excerpt
    /// shows it.
    fn write(&self, event: &Found, opening: Option<String>, is_sse: bool) -> Vec<Line<'static>> {
        let index = self.index_at(event.range.start);
        let first = &self.lines[index];
        let mut lines = Vec::new();
        lines.extend(opening.as_deref().map(|opening| first.added(opening)));
        match &event.converted {
            Some(json) => lines.push(first.added(json.as_str())),
            None => {
                let before = &self.text[self.starts[index]..event.range.start];
                let mut indent = (before.len() < MAX_COLUMN).then(|| before.chars().count() as i32);
                let texts = event.json(&self.text).split('\n');
                for (text, source) in texts.zip(&self.lines[index..]) {
                    let shift = source.shift.zip(indent.replace(0));
                    lines.push(Line {
                        shift: shift.map(|(shift, indent)| shift + indent),
                        ..source.added(text)
                    });
                }
            }
        }
        lines.extend(opening.map(|_| first.added("}")));
        if is_sse {
            for line in &mut lines {
                line.prepend("data: ");
            }
        }
        // JSON that the file ends in may have been cut off, which the rules have to see.
        let is_cut = event.range.end >= self.text.trim_end().len()
            && Parser::default().parse(event.json(&self.text), 0).is_err()
            && event.json(&self.text).starts_with("{\"");
        if is_sse && self.text[event.label.clone()].trim_end().ends_with("data:") {
            lines.splice(0..0, self.fields_before(index));
        }
        if is_sse && !is_cut {
            lines.push(first.added(""));
        }
        let closed = lines.len() - usize::from(is_cut);
        for line in &mut lines[..closed] {
            line.close();
        }
        lines
    }
}
