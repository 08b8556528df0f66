//! OpenAI Chat Completions, streamed or not. Of several choices, only the first is read.

use serde_json::Value;

use super::adapter::{Adapter, EventReader, JsonEvent, Reading, Role, SentRequest, TurnEnding};
use super::asked::{Asked, AskedCall, items, text_of};
use super::driver::{ChatEndpoint, Driver};
use super::id::ProtocolId;
use super::model_as_agent::ModelDriver;
use super::reply::{Reply, error_in, first_choice, list, member, number, reasoning, text};
use super::request_fields::RequestFields;
use crate::event::{Body, Delta, Kind, Part, StopReason, Target, ToolUse, Usage};
use crate::json::{Json, Type};

pub const ID: ProtocolId = ProtocolId::of(&OpenAiChat);

/// How many of the latest calls are searched for the one that a piece continues.
const SEARCHED_CALLS: usize = 256;

/// Ollama's requests have the same.
pub(super) const REQUEST_FIELDS: RequestFields = RequestFields {
    ids: &["messages/*/tool_calls/*/id", "messages/*/tool_call_id"],
    ignored: &[
        "messages/*/tool_calls/*/extra_content",
        "metadata",
        "prompt_cache_key",
        "safety_identifier",
        "user",
    ],
    tools: &["tools"],
    results: "messages",
    is_result: |message| message["role"] == "tool",
    ..RequestFields::NONE
};

static DRIVER: ModelDriver = ModelDriver {
    endpoint: ChatEndpoint {
        usual_route: Some("chat/completions"),
        headers: &[],
        signs: &["/chat/completions", "chat.completion"],
    },
    messages_key: "messages",
    max_tokens: None,
};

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

    fn recognises_request(&self, request: &SentRequest<'_>) -> bool {
        request.posts_to("/chat/completions") && request.body["messages"].is_array()
    }

    fn recognises_event(&self, event: &JsonEvent<'_, '_>) -> bool {
        let Some(choices) = member(event.root, "choices", Type::Array) else {
            return false;
        };
        // Azure opens a stream with no choice at all.
        choices
            .items()
            .all(|choice| choice.get("delta").or(choice.get("message")).is_some())
    }

    fn read_request(&self, _path: &str, body: &Value) -> Option<Asked> {
        Some(read_request(body))
    }

    fn block_keys(&self) -> &'static [&'static str] {
        &["index"]
    }

    fn request_fields(&self) -> RequestFields {
        REQUEST_FIELDS
    }

    fn reader(&self) -> Box<dyn EventReader> {
        Box::new(ChatReader::default())
    }

    fn driver(&self) -> Option<&'static dyn Driver> {
        Some(&DRIVER)
    }
}

/// Reads a request. Ollama's are laid out alike.
pub(super) fn read_request(body: &Value) -> Asked {
    let mut asked = Asked::of_model(body);
    asked.add_tools(&body["tools"]);
    for message in items(&body["messages"]) {
        let role = message["role"].as_str().unwrap_or_default();
        let text = text_of(&message["content"]);
        if matches!(role, "tool" | "function") {
            let name = message.get("tool_name").unwrap_or(&message["name"]);
            asked.add_result(&message["tool_call_id"], name, text, false);
            continue;
        }
        let calls = items(&message["tool_calls"]).map(|call| {
            let function = &call["function"];
            AskedCall::new(&call["id"], &function["name"], &function["arguments"])
        });
        asked.add_message(role, text, calls.collect());
    }
    asked
}

#[derive(Default)]
struct ChatReader {
    reply: Reply,
    has_finished: bool,
    /// The index and id that the model gave each call so far.
    calls: Vec<(Option<u64>, String)>,
}

impl EventReader for ChatReader {
    fn read<'a>(&mut self, event: &JsonEvent<'a, '_>) -> Option<Reading<'a>> {
        let root = event.root;
        if let Some(error) = error_in(root) {
            return Some(error);
        }
        let usage = member(root, "usage", Type::Object);
        member(root, "choices", Type::Array).or(usage)?;

        let mut deltas = Vec::new();
        if let Some(choice) = first_choice(root, "choices") {
            // A server that does not stream sends the whole message.
            if let Some(message) = choice.get("delta").or(choice.get("message")) {
                self.read_message(message, &mut deltas);
            }
            if let Some((reason, _)) = text(choice, "finish_reason") {
                self.has_finished = true;
                deltas.push(self.reply.finish(StopReason::read(&reason)));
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
        deltas.extend(
            reasoning(message, "reasoning_content").or_else(|| reasoning(message, "reasoning")),
        );
        match message.get("content") {
            Some(list) if list.kind() == Type::Array => {
                for part in list.items() {
                    self.read_part(part, deltas);
                }
            }
            Some(content) => self.read_part(content, deltas),
            None => {}
        }
        deltas.extend(self.reply.text(message, "refusal"));
        for piece in list(message, "tool_calls") {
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
        deltas.push(self.reply.part(Part {
            body,
            span: json.span(),
            metadata: None,
        }));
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
                self.reply.calls = self.calls.len();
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
        let listed = list(part, key).filter_map(|item| text(item, "text"));
        for (thought, json) in text(part, key).into_iter().chain(listed) {
            thoughts.push(Part::of_text(thought, json));
        }
    }
    thoughts
}

/// Returns the finish reason in an event's data, as the server wrote it.
pub fn written_finish_reason(data: &str) -> Option<String> {
    let event: Value = serde_json::from_str(data).ok()?;
    let reason = event["choices"][0]["finish_reason"].as_str()?;
    Some(reason.to_owned())
}
