//! Gemini's `generateContent`, whole or streamed as SSE or as one JSON array. Of several candidates,
//! only the first is read.

mod partial_arguments;
mod reader;

use serde_json::Value;

use super::adapter::{Adapter, EventReader, Framing, JsonEvent, Role, SentRequest, TurnEnding};
use super::asked::{Asked, AskedCall, items, text_of};
use super::id::ProtocolId;
use super::reply::member;
use super::request_fields::RequestFields;
use crate::json::Type;

pub const ID: ProtocolId = ProtocolId::of(&Gemini);

struct Gemini;

impl Adapter for Gemini {
    fn id(&self) -> &'static str {
        "gemini"
    }

    fn title(&self) -> &'static str {
        "Gemini"
    }

    fn role(&self) -> Role {
        Role::Model
    }

    fn turn_ending(&self) -> TurnEnding {
        TurnEnding::Specified
    }

    fn framing(&self) -> Framing {
        Framing::SseOrJson
    }

    fn recognises_request(&self, request: &SentRequest<'_>) -> bool {
        (request.posts_to(":generateContent") || request.posts_to(":streamGenerateContent"))
            && !request.body["contents"].is_null()
    }

    fn recognises_event(&self, event: &JsonEvent<'_, '_>) -> bool {
        let root = event.root;
        let has = |key| root.get(key).is_some();
        match member(root, "candidates", Type::Array) {
            Some(candidates) => candidates.items().all(|candidate| {
                let content = member(candidate, "content", Type::Object);
                content.or(candidate.get("finishReason")).is_some()
            }),
            // ADK's own events pass on the usage, beside their `content`.
            None => {
                has("promptFeedback")
                    || (has("usageMetadata") && has("modelVersion") && !has("content"))
            }
        }
    }

    fn read_request(&self, path: &str, body: &Value) -> Option<Asked> {
        let model = path
            .rsplit('/')
            .next()
            .and_then(|segment| segment.rsplit_once(':'));
        let mut asked = Asked {
            model: model.map(|(name, _)| name.to_owned()),
            ..Asked::of_model(body)
        };
        let system = field(body, "systemInstruction", "system_instruction");
        asked.add_system(&text_of(&system["parts"]));
        for tool in items(&body["tools"]) {
            match field(tool, "functionDeclarations", "function_declarations") {
                // A built-in tool is named by its key, such as `googleSearch`.
                Value::Null => {
                    let keys = tool.as_object().into_iter().flat_map(|tool| tool.keys());
                    asked.tools.extend(keys.cloned());
                }
                functions => asked.add_tools(functions),
            }
        }
        for content in items(&body["contents"]) {
            read_content(content, &mut asked);
        }
        Some(asked)
    }

    fn request_fields(&self) -> RequestFields {
        RequestFields {
            ids: &[
                "contents/*/parts/*/functionCall/id",
                "contents/*/parts/*/function_call/id",
                "contents/*/parts/*/functionResponse/id",
                "contents/*/parts/*/function_response/id",
            ],
            ignored: &[
                "contents/*/parts/*/thoughtSignature",
                "contents/*/parts/*/thought_signature",
                "labels",
            ],
            tools: &[
                "tools/*/functionDeclarations",
                "tools/*/function_declarations",
                "tools",
            ],
            results: "contents/*/parts",
            is_result: |part| field(part, "functionResponse", "function_response").is_object(),
            ..RequestFields::NONE
        }
    }

    fn reader(&self) -> Box<dyn EventReader> {
        Box::new(reader::GeminiReader::default())
    }
}

fn read_content(content: &Value, asked: &mut Asked) {
    let mut calls = Vec::new();
    for part in items(&content["parts"]) {
        let call = field(part, "functionCall", "function_call");
        if call.is_object() {
            calls.push(AskedCall::new(&call["id"], &call["name"], &call["args"]));
        }
        let result = field(part, "functionResponse", "function_response");
        if result.is_object() {
            // A result is always an object, and its key `error` is the one for a failure.
            let response = &result["response"];
            let is_error = !response["error"].is_null();
            let text = response.to_string();
            asked.add_result(&result["id"], &result["name"], text, is_error);
        }
    }
    let role = content["role"].as_str().unwrap_or_default();
    asked.add_message(role, text_of(&content["parts"]), calls);
}

/// A field of a request, which the API takes in either spelling.
fn field<'a>(object: &'a Value, camel_case: &str, snake_case: &str) -> &'a Value {
    object.get(camel_case).unwrap_or(&object[snake_case])
}
