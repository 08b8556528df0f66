//! Anthropic Messages, streamed or not. Tools that the provider runs itself are not listed as calls.

use std::collections::HashMap;

use serde_json::Value;

use super::adapter::{Adapter, EventReader, JsonEvent, Reading, Role, SentRequest, TurnEnding};
use super::asked::{Asked, AskedCall, items, text_of};
use super::driver::{ChatEndpoint, Driver};
use super::id::ProtocolId;
use super::model_as_agent::ModelDriver;
use super::reply::{
    Reply, error_in, list, member, more_arguments, number, owned_text, reasoning, str_or_empty,
    text, total,
};
use super::request_fields::RequestFields;
use crate::event::{Delta, Kind, StopReason, Usage};
use crate::json::{Json, Type};

pub const ID: ProtocolId = ProtocolId::of(&Anthropic);

/// The counts that add up to the input. The first leaves out the cached tokens.
const INPUT_COUNTS: [&str; 3] = [
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
];

static DRIVER: ModelDriver = ModelDriver {
    endpoint: ChatEndpoint {
        usual_route: Some("messages"),
        headers: &[("anthropic-version", "2023-06-01")],
        signs: &["/v1/messages", "message_start"],
    },
    messages_key: "messages",
    max_tokens: Some(4096),
};

struct Anthropic;

impl Adapter for Anthropic {
    fn id(&self) -> &'static str {
        "anthropic"
    }

    fn title(&self) -> &'static str {
        "Anthropic Messages"
    }

    fn role(&self) -> Role {
        Role::Model
    }

    fn turn_ending(&self) -> TurnEnding {
        TurnEnding::Specified
    }

    fn proper_end(&self) -> &'static str {
        "its `message_stop` event"
    }

    fn recognises_request(&self, request: &SentRequest<'_>) -> bool {
        let body = request.body;
        let is_on_vertex = body["anthropic_version"].is_string()
            && (request.posts_to(":rawPredict") || request.posts_to(":streamRawPredict"));
        (request.posts_to("/messages") || is_on_vertex)
            && body["messages"].is_array()
            && body["max_tokens"].is_number()
    }

    fn recognises_event(&self, event: &JsonEvent<'_, '_>) -> bool {
        let root = event.root;
        let has = |key, kind| member(root, key, kind).is_some();
        match &*str_or_empty(root, "type") {
            "message" => str_or_empty(root, "role") == "assistant" && has("content", Type::Array),
            "message_start" => has("message", Type::Object),
            "message_delta" => has("delta", Type::Object),
            "content_block_start" | "content_block_delta" | "content_block_stop" => {
                has("index", Type::Number)
            }
            "message_stop" => true,
            "error" => root
                .get("error")
                .is_some_and(|error| str_or_empty(error, "type").ends_with("_error")),
            _ => false,
        }
    }

    fn read_request(&self, _path: &str, body: &Value) -> Option<Asked> {
        let mut asked = Asked::of_model(body);
        asked.add_system(&text_of(&body["system"]));
        asked.add_tools(&body["tools"]);
        for message in items(&body["messages"]) {
            let content = &message["content"];
            let blocks = |kind| items(content).filter(move |block| block["type"] == kind);
            for result in blocks("tool_result") {
                let text = text_of(&result["content"]);
                let is_error = result["is_error"] == true;
                asked.add_result(&result["tool_use_id"], &Value::Null, text, is_error);
            }
            let calls = blocks("tool_use")
                .map(|call| AskedCall::new(&call["id"], &call["name"], &call["input"]));
            let role = message["role"].as_str().unwrap_or_default();
            asked.add_message(role, text_of(content), calls.collect());
        }
        Some(asked)
    }

    fn block_keys(&self) -> &'static [&'static str] {
        &["index"]
    }

    fn request_fields(&self) -> RequestFields {
        RequestFields {
            ids: &[
                "messages/*/content/*/id",
                "messages/*/content/*/tool_use_id",
            ],
            ignored: &["messages/*/content/*/signature", "metadata"],
            tools: &["tools"],
            results: "messages/*/content",
            is_result: |block| block["type"] == "tool_result",
            headers: &["anthropic-beta"],
            ..RequestFields::NONE
        }
    }

    fn reader(&self) -> Box<dyn EventReader> {
        Box::new(MessagesReader::default())
    }

    fn driver(&self) -> Option<&'static dyn Driver> {
        Some(&DRIVER)
    }
}

#[derive(Default)]
struct MessagesReader {
    reply: Reply,
    /// The tool calls whose blocks are open, by the index of the block.
    open_calls: HashMap<Option<u64>, OpenCall>,
    stop_reason: Option<StopReason>,
    /// The latest value of each of [`INPUT_COUNTS`].
    input_tokens: [Option<u64>; 3],
    output_tokens: Option<u64>,
}

struct OpenCall {
    position: usize,
    /// The input that the block opened with. It stands only if no piece follows.
    opening_input: Option<String>,
}

impl EventReader for MessagesReader {
    fn read<'a>(&mut self, event: &JsonEvent<'a, '_>) -> Option<Reading<'a>> {
        let root = event.root;
        if let Some(error) = error_in(root) {
            return Some(error);
        }
        let index = number(root, "index");
        let mut deltas = Vec::new();
        match &*text(root, "type")?.0 {
            "message" => {
                self.read_message(root, &mut deltas);
                deltas.push(self.finish());
            }
            "message_start" => self.read_message(root.get("message")?, &mut deltas),
            "content_block_start" => {
                deltas.extend(self.open_block(index, root.get("content_block")?));
            }
            "content_block_delta" => deltas.extend(self.read_piece(index, root.get("delta")?)),
            "content_block_stop" => deltas.extend(self.close_block(index)),
            "message_delta" => {
                self.note_stop_reason(root.get("delta")?);
                deltas.extend(self.read_usage(root));
            }
            "message_stop" => deltas.push(self.finish()),
            // This is a `ping`, or one of the new types that clients are told to skip.
            _ => {}
        }
        Some(Reading::new(Kind::Chunk, deltas))
    }

    /// Some gateways add the end marker of Chat Completions.
    fn read_marker(&mut self, data: &str) -> Option<Reading<'static>> {
        (data == "[DONE]").then(|| Reading::new(Kind::Chunk, Vec::new()))
    }
}

impl MessagesReader {
    fn read_message<'a>(&mut self, message: Json<'a>, deltas: &mut Vec<Delta<'a>>) {
        for block in list(message, "content") {
            deltas.extend(self.open_block(None, block));
            deltas.extend(self.close_block(None));
        }
        self.note_stop_reason(message);
        deltas.extend(self.read_usage(message));
    }

    fn open_block<'a>(&mut self, index: Option<u64>, block: Json<'a>) -> Option<Delta<'a>> {
        match &*str_or_empty(block, "type") {
            "text" => self.reply.text(block, "text"),
            "thinking" => reasoning(block, "thinking"),
            "tool_use" => {
                let call = OpenCall {
                    position: self.reply.calls,
                    opening_input: owned_text(block, "input"),
                };
                self.open_calls.insert(index, call);
                let name = str_or_empty(block, "name").into_owned();
                Some(
                    self.reply
                        .call(owned_text(block, "id"), name, String::new()),
                )
            }
            _ => None,
        }
    }

    fn read_piece<'a>(&mut self, index: Option<u64>, piece: Json<'a>) -> Option<Delta<'a>> {
        match &*str_or_empty(piece, "type") {
            "text_delta" => self.reply.text(piece, "text"),
            "thinking_delta" => reasoning(piece, "thinking"),
            "input_json_delta" => {
                let (arguments, _) = text(piece, "partial_json")?;
                let call = self.open_calls.get_mut(&index)?;
                call.opening_input = None;
                Some(more_arguments(call.position, arguments.into_owned()))
            }
            _ => None,
        }
    }

    fn close_block(&mut self, index: Option<u64>) -> Option<Delta<'static>> {
        let call = self.open_calls.remove(&index)?;
        Some(more_arguments(call.position, call.opening_input?))
    }

    fn note_stop_reason(&mut self, object: Json<'_>) {
        if let Some((reason, _)) = text(object, "stop_reason") {
            self.stop_reason = Some(StopReason::read(&reason));
        }
    }

    /// Each count is a running total, and one that is left out keeps its value.
    fn read_usage(&mut self, object: Json<'_>) -> Option<Delta<'static>> {
        let usage = object.get("usage")?;
        for (count, key) in self.input_tokens.iter_mut().zip(INPUT_COUNTS) {
            *count = number(usage, key).or(*count);
        }
        self.output_tokens = number(usage, "output_tokens").or(self.output_tokens);
        Some(Delta::Usage(Usage {
            input_tokens: total(self.input_tokens),
            output_tokens: self.output_tokens,
        }))
    }

    fn finish(&self) -> Delta<'static> {
        let reason = self.stop_reason.unwrap_or(StopReason::Other);
        self.reply.finish(reason)
    }
}
