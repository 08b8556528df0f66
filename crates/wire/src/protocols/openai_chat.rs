//! OpenAI Chat Completions, streamed or not. Of several choices, only the first is read.

use std::borrow::Cow;

use serde_json::Value;

use super::adapter::{Adapter, EventReader, JsonEvent, ProtocolId, Reading, Role, TurnEnding};
use crate::event::{Block, Body, Delta, Kind, Part, StopReason, Target, ToolUse, Usage};
use crate::json::{Json, Type};

pub const ID: ProtocolId = ProtocolId(&OpenAiChat);

/// How many of the latest calls are searched for the one that a piece continues.
const SEARCHED_CALLS: usize = 256;

struct OpenAiChat;

impl Adapter for OpenAiChat {
    fn id(&self) -> &'static str {
        "openai-chat"
    }

    fn title(&self) -> &'static str {
        "OpenAI Chat Completions"
    }

    fn role(&self) -> Role {
        Role::Model
    }

    fn turn_ending(&self) -> TurnEnding {
        TurnEnding::Specified
    }

    fn recognises_request(&self, path: &str, body: &Value) -> bool {
        path.trim_end_matches('/').ends_with("/chat/completions") && body["messages"].is_array()
    }

    fn recognises_event(&self, event: &JsonEvent<'_, '_>) -> bool {
        let Some(choices) = event
            .root
            .get("choices")
            .filter(|json| json.kind() == Type::Array)
        else {
            return false;
        };
        // Azure opens a stream with no choice at all.
        choices
            .items()
            .all(|choice| choice.get("delta").or(choice.get("message")).is_some())
    }

    fn prompt(&self, body: &Value) -> Option<String> {
        let messages = body["messages"].as_array()?;
        let content = &messages.iter().rfind(|message| message["role"] == "user")?["content"];
        match content.as_array() {
            Some(parts) => Some(
                parts
                    .iter()
                    .filter_map(|part| part["text"].as_str())
                    .collect(),
            ),
            None => content.as_str().map(str::to_owned),
        }
    }

    fn block_keys(&self) -> &'static [&'static str] {
        &["index"]
    }

    fn reader(&self) -> Box<dyn EventReader> {
        Box::new(ChatReader::default())
    }
}

#[derive(Default)]
struct ChatReader {
    has_text: bool,
    has_finished: bool,
    /// The index and id that the model gave each call so far.
    calls: Vec<(Option<u64>, String)>,
}

impl EventReader for ChatReader {
    fn read<'a>(&mut self, event: &JsonEvent<'a, '_>) -> Option<Reading<'a>> {
        let root = event.root;
        if let Some(error) = root.get("error") {
            return Some(Reading::new(Kind::Error, vec![Delta::error(error)]));
        }
        let choices = root
            .get("choices")
            .filter(|json| json.kind() == Type::Array);
        let usage = root.get("usage").filter(|json| json.kind() == Type::Object);
        choices.or(usage)?;

        let mut deltas = Vec::new();
        let is_first = |choice: &Json<'_>| number(*choice, "index").unwrap_or(0) == 0;
        if let Some(choice) = choices.and_then(|choices| choices.items().find(is_first)) {
            // A server that does not stream sends the whole message.
            if let Some(message) = choice.get("delta").or(choice.get("message")) {
                self.read_message(message, &mut deltas);
            }
            if let Some((reason, _)) = text(choice, "finish_reason") {
                self.has_finished = true;
                deltas.push(Delta::Finish(StopReason::read(&reason)));
            }
        }
        if let Some(usage) = usage {
            deltas.push(Delta::Usage(Usage {
                input_tokens: number(usage, "prompt_tokens"),
                output_tokens: number(usage, "completion_tokens"),
            }));
        }
        Some(Reading::new(Kind::Chunk, deltas))
    }

    fn read_marker(&mut self, data: &str) -> Option<Reading<'static>> {
        let deltas = match data {
            // This marker ends the reply, but only a finish reason says that it is whole.
            "[DONE]" if !self.has_finished => vec![Delta::Finish(StopReason::Other)],
            "[DONE]" | "" => Vec::new(),
            _ => return None,
        };
        Some(Reading::new(Kind::Chunk, deltas))
    }
}

impl ChatReader {
    fn read_message<'a>(&mut self, message: Json<'a>, deltas: &mut Vec<Delta<'a>>) {
        // OpenAI sends no reasoning. Other servers send it under one of these keys, or under both.
        if let Some((reasoning, json)) =
            text(message, "reasoning_content").or_else(|| text(message, "reasoning"))
        {
            deltas.push(Delta::content(
                Target::Reasoning,
                vec![Part::of_text(reasoning, json)],
            ));
        }
        match message.get("content") {
            Some(list) if list.kind() == Type::Array => {
                for part in list.items() {
                    self.read_part(part, deltas);
                }
            }
            Some(content) => self.read_part(content, deltas),
            None => {}
        }
        if let Some((refusal, json)) = text(message, "refusal") {
            deltas.push(self.answer_delta(Part::of_text(refusal, json)));
        }
        for piece in message.get("tool_calls").into_iter().flat_map(Json::items) {
            deltas.push(Delta::Tool(Box::new(self.read_call(piece))));
        }
    }

    /// Reads a string, or one of the typed parts that Mistral and some gateways send in its place.
    fn read_part<'a>(&mut self, part: Json<'a>, deltas: &mut Vec<Delta<'a>>) {
        let kind = text(part, "type").map(|(kind, _)| kind);
        if kind.is_some_and(|kind| kind.contains("thinking") || kind.contains("reasoning")) {
            let thoughts = reasoning_in(part);
            if !thoughts.is_empty() {
                deltas.push(Delta::content(Target::Reasoning, thoughts));
            }
            return;
        }
        let json = part.get("text").or(part.get("refusal")).unwrap_or(part);
        let body = match json.as_str() {
            Some(text) if text.is_empty() => return,
            Some(text) => Body::Text(text),
            None => Body::Data(json),
        };
        deltas.push(self.answer_delta(Part {
            body,
            span: json.span(),
            metadata: None,
        }));
    }

    fn answer_delta<'a>(&mut self, part: Part<'a>) -> Delta<'a> {
        let block = Block {
            id: "content",
            appends: self.has_text,
            ..Block::default()
        };
        self.has_text = true;
        Delta::content(Target::Block(block), vec![part])
    }

    fn read_call(&mut self, piece: Json<'_>) -> ToolUse {
        let function = piece.get("function");
        let in_function = |key| function?.get(key).map(|value| value.to_text().into_owned());
        let id = text(piece, "id").map(|(id, _)| id.into_owned());
        let name = in_function("name").unwrap_or_default();

        let index = number(piece, "index");
        let position = match self.continued_call(index, id.as_deref(), !name.is_empty()) {
            Some(position) => position,
            None => {
                self.calls.push((index, id.clone().unwrap_or_default()));
                self.calls.len() - 1
            }
        };
        ToolUse {
            is_result: false,
            position: Some(position),
            id,
            name,
            arguments: in_function("arguments").unwrap_or_default(),
            // Gemini puts a thought signature here, which it must get back.
            provider_data: piece.get("extra_content").map(|json| json.raw().to_owned()),
        }
    }

    /// The position of the call that a piece adds to, unless it starts one.
    fn continued_call(
        &self,
        index: Option<u64>,
        id: Option<&str>,
        has_name: bool,
    ) -> Option<usize> {
        let mut recent = self.calls.iter().enumerate().rev().take(SEARCHED_CALLS);
        let (position, (_, known_id)) =
            recent.find(|(_, (known, _))| index.is_none() || *known == index)?;
        // Some servers give every call no index, or the same one. Then a name starts the next call.
        let is_same_call = index.is_some() && id.is_none_or(|id| id == known_id);
        (!has_name || is_same_call).then_some(position)
    }
}

/// The texts of a reasoning part, which holds either a string or a list of text parts.
fn reasoning_in(part: Json<'_>) -> Vec<Part<'_>> {
    let mut thoughts = Vec::new();
    for key in ["thinking", "reasoning", "summary", "text"] {
        let items = part.get(key).into_iter().flat_map(Json::items);
        let listed = items.filter_map(|item| text(item, "text"));
        for (thought, json) in text(part, key).into_iter().chain(listed) {
            thoughts.push(Part::of_text(thought, json));
        }
    }
    thoughts
}

/// A string member that is not empty, and its JSON.
fn text<'a>(object: Json<'a>, key: &str) -> Option<(Cow<'a, str>, Json<'a>)> {
    let json = object.get(key)?;
    let text = json.as_str()?;
    (!text.is_empty()).then_some((text, json))
}

fn number(object: Json<'_>, key: &str) -> Option<u64> {
    object.get(key)?.raw().parse().ok()
}

/// Returns the finish reason in an event's data, as the server wrote it.
pub fn written_finish_reason(data: &str) -> Option<String> {
    let event: Value = serde_json::from_str(data).ok()?;
    let reason = event["choices"][0]["finish_reason"].as_str()?;
    Some(reason.to_owned())
}
