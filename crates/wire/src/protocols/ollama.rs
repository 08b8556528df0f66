//! Ollama's own API, `/api/chat` and `/api/generate`. A stream is one JSON object a line.

use serde_json::Value;

use super::adapter::{
    Adapter, EventReader, Framing, JsonEvent, Reading, Role, SentRequest, TurnEnding,
};
use super::asked::{Asked, items, text_of};
use super::id::ProtocolId;
use super::openai_chat;
use super::reply::{Reply, error_in, list, member, number, owned_text, reasoning, text};
use super::request_fields::RequestFields;
use crate::event::{Delta, Kind, StopReason, Usage};
use crate::json::Type;

pub const ID: ProtocolId = ProtocolId::of(&Ollama);

struct Ollama;

impl Adapter for Ollama {
    fn id(&self) -> &'static str {
        "ollama"
    }

    fn title(&self) -> &'static str {
        "Ollama"
    }

    fn role(&self) -> Role {
        Role::Model
    }

    fn turn_ending(&self) -> TurnEnding {
        TurnEnding::Specified
    }

    fn proper_end(&self) -> &'static str {
        "a line with `done: true`"
    }

    fn framing(&self) -> Framing {
        Framing::SseOrJson
    }

    fn recognises_request(&self, request: &SentRequest<'_>) -> bool {
        let body = request.body;
        // Chat pages often post to `/api/chat` too, with the id of a chat or with messages in parts.
        let is_from_a_page = body.get("id").is_some()
            || items(&body["messages"]).any(|message| message.get("parts").is_some());
        (request.posts_to("/api/chat") || request.posts_to("/api/generate"))
            && body["model"].is_string()
            && !is_from_a_page
    }

    fn recognises_event(&self, event: &JsonEvent<'_, '_>) -> bool {
        member(event.root, "model", Type::String).is_some()
            && member(event.root, "done", Type::Bool).is_some()
    }

    fn read_request(&self, _path: &str, body: &Value) -> Option<Asked> {
        let mut asked = openai_chat::read_request(body);
        asked.add_system(&text_of(&body["system"]));
        asked.add_message("user", text_of(&body["prompt"]), Vec::new());
        Some(asked)
    }

    fn request_fields(&self) -> RequestFields {
        openai_chat::REQUEST_FIELDS
    }

    fn reader(&self) -> Box<dyn EventReader> {
        Box::new(OllamaReader::default())
    }
}

#[derive(Default)]
struct OllamaReader {
    reply: Reply,
}

impl EventReader for OllamaReader {
    fn read<'a>(&mut self, event: &JsonEvent<'a, '_>) -> Option<Reading<'a>> {
        let root = event.root;
        if let Some(error) = error_in(root) {
            return Some(error);
        }
        let is_done = root.get("done")?.as_bool()?;

        let mut deltas = Vec::new();
        let (message, text_key) = match root.get("message") {
            Some(message) => (message, "content"),
            None => (root, "response"),
        };
        deltas.extend(reasoning(message, "thinking"));
        deltas.extend(self.reply.text(message, text_key));
        deltas.extend(text(root, "image").map(|(_, image)| self.reply.data(image)));
        for call in list(message, "tool_calls") {
            let in_function = |key| owned_text(call.get("function")?, key);
            deltas.push(self.reply.call(
                owned_text(call, "id"),
                in_function("name").unwrap_or_default(),
                in_function("arguments").unwrap_or_else(|| "{}".to_owned()),
            ));
        }
        if is_done {
            // Early releases give no reason.
            let reason = text(root, "done_reason")
                .map_or(StopReason::Stop, |(reason, _)| StopReason::read(&reason));
            deltas.push(self.reply.finish(reason));
            let usage = Usage {
                input_tokens: number(root, "prompt_eval_count"),
                output_tokens: number(root, "eval_count"),
            };
            if usage.input_tokens.or(usage.output_tokens).is_some() {
                deltas.push(Delta::Usage(usage));
            }
        }
        Some(Reading::new(Kind::Chunk, deltas))
    }
}
