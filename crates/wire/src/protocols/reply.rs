//! What the readers of protocols other than A2A share: a running answer, numbered tool calls, and
//! ways to read JSON.

use std::borrow::Cow;

use super::adapter::Reading;
use crate::event::{Block, Delta, Kind, Part, StopReason, Target, ToolUse};
use crate::json::{Json, Type};

/// What a reply has held so far. It makes the deltas that add to it.
#[derive(Default)]
pub(super) struct Reply {
    has_answer: bool,
    /// The next part is the final copy of an answer that was streamed.
    is_starting_over: bool,
    /// The bytes of text in the answer.
    pub text_length: usize,
    pub calls: usize,
}

impl Reply {
    /// Adds a part to the answer.
    pub fn part<'a>(&mut self, part: Part<'a>) -> Delta<'a> {
        let block = Block {
            id: "content".into(),
            appends: self.has_answer,
            is_last: std::mem::take(&mut self.is_starting_over),
            ..Block::default()
        };
        self.has_answer = true;
        self.text_length += part.text().map_or(0, str::len);
        Delta::content(Target::Block(block), vec![part])
    }

    /// Adds the string under `key` to the answer, if there is one.
    pub fn text<'a>(&mut self, object: Json<'a>, key: &str) -> Option<Delta<'a>> {
        let (text, json) = text(object, key)?;
        Some(self.part(Part::of_text(text, json)))
    }

    /// Adds something that is not text to the answer, such as an image.
    pub fn data<'a>(&mut self, json: Json<'a>) -> Delta<'a> {
        self.part(Part::of_data(json))
    }

    /// Makes the next part replace the answer.
    pub fn start_over(&mut self) {
        self.has_answer = false;
        self.is_starting_over = true;
        self.text_length = 0;
    }

    /// Begins the next tool call. `arguments` is all of their JSON, or its start.
    pub fn call(&mut self, id: Option<String>, name: String, arguments: String) -> Delta<'static> {
        self.calls += 1;
        Delta::Tool(Box::new(ToolUse {
            position: Some(self.calls - 1),
            id,
            name,
            arguments,
            ..ToolUse::default()
        }))
    }

    /// Ends the reply. Several APIs give the same reason whether or not it called a tool.
    pub fn finish(&self, reason: StopReason) -> Delta<'static> {
        Delta::Finish(match reason {
            StopReason::Stop if self.calls > 0 => StopReason::ToolCalls,
            reason => reason,
        })
    }
}

/// Adds to the arguments of the call at `position`.
pub(super) fn more_arguments(position: usize, arguments: String) -> Delta<'static> {
    Delta::Tool(Box::new(ToolUse {
        position: Some(position),
        arguments,
        ..ToolUse::default()
    }))
}

/// Reads the string under `key` as reasoning, if there is one.
pub(super) fn reasoning<'a>(object: Json<'a>, key: &str) -> Option<Delta<'a>> {
    let (text, json) = text(object, key)?;
    let parts = vec![Part::of_text(text, json)];
    Some(Delta::content(Target::Reasoning, parts))
}

/// Reads an event that has an `error` in place of a reply.
pub(super) fn error_in(event: Json<'_>) -> Option<Reading<'_>> {
    let error = event.get("error")?;
    Some(Reading::new(Kind::Error, vec![Delta::error(error)]))
}

/// A string member that is not empty, and its JSON.
pub(super) fn text<'a>(object: Json<'a>, key: &str) -> Option<(Cow<'a, str>, Json<'a>)> {
    let json = object.get(key)?;
    let text = json.as_str()?;
    (!text.is_empty()).then_some((text, json))
}

/// A string member, or the empty string.
pub(super) fn str_or_empty<'a>(object: Json<'a>, key: &str) -> Cow<'a, str> {
    object.get(key).and_then(Json::as_str).unwrap_or_default()
}

/// A copy of a member: the content of a string, or any other value as it was written.
pub(super) fn owned_text(object: Json<'_>, key: &str) -> Option<String> {
    Some(object.get(key)?.to_text().into_owned())
}

/// The member `key`, even if it is null.
pub(super) fn member_or_null<'a>(object: Json<'a>, key: &str) -> Option<Json<'a>> {
    let (_, value) = object.members().find(|(name, _)| name == key)?;
    Some(value)
}

pub(super) fn number(object: Json<'_>, key: &str) -> Option<u64> {
    object.get(key)?.raw().parse().ok()
}

/// The sum of those counts that are known.
pub(super) fn total(counts: impl IntoIterator<Item = Option<u64>>) -> Option<u64> {
    counts.into_iter().flatten().reduce(u64::saturating_add)
}

/// The member `key`, if it has the type `kind`.
pub(super) fn member<'a>(object: Json<'a>, key: &str, kind: Type) -> Option<Json<'a>> {
    object.get(key).filter(|json| json.kind() == kind)
}

/// The items of the array under `key`.
pub(super) fn list<'a>(object: Json<'a>, key: &str) -> impl Iterator<Item = Json<'a>> + use<'a> {
    object.get(key).into_iter().flat_map(Json::items)
}

pub(super) fn is_true(object: Json<'_>, key: &str) -> bool {
    object.get(key).and_then(Json::as_bool) == Some(true)
}

/// Of the alternatives that a model offers under `key`, the one that is read.
pub(super) fn first_choice<'a>(object: Json<'a>, key: &str) -> Option<Json<'a>> {
    list(object, key).find(|choice| number(*choice, "index").unwrap_or(0) == 0)
}
