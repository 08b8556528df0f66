//! OpenAI Responses, streamed or not. Tools that the provider runs itself are not listed as calls.

mod reader;

use serde_json::Value;

use super::adapter::{Adapter, EventReader, JsonEvent, Role, SentRequest, TurnEnding};
use super::asked::{Asked, AskedCall, items, string, text_of};
use super::driver::{ChatEndpoint, Driver};
use super::id::ProtocolId;
use super::model_as_agent::ModelDriver;
use super::reply::str_or_empty;
use super::request_fields::RequestFields;

pub const ID: ProtocolId = ProtocolId::of(&OpenAiResponses);

/// Where each kind of call has its arguments. A built-in tool, such as the shell, has an action.
const ARGUMENT_KEYS: [&str; 5] = ["arguments", "input", "action", "actions", "operation"];

static DRIVER: ModelDriver = ModelDriver {
    endpoint: ChatEndpoint {
        usual_route: Some("responses"),
        headers: &[],
        signs: &["/responses", "response.created"],
    },
    messages_key: "input",
    max_tokens: None,
};

struct OpenAiResponses;

impl Adapter for OpenAiResponses {
    fn id(&self) -> &'static str {
        "openai-responses"
    }

    fn title(&self) -> &'static str {
        "OpenAI Responses"
    }

    fn role(&self) -> Role {
        Role::Model
    }

    fn turn_ending(&self) -> TurnEnding {
        TurnEnding::Specified
    }

    fn proper_end(&self) -> &'static str {
        "`response.completed`, `response.incomplete` or `response.failed`"
    }

    fn recognises_request(&self, request: &SentRequest<'_>) -> bool {
        let body = request.body;
        // A stored prompt may name both the model and the input.
        let has_stored_prompt = body["prompt"]["id"].is_string();
        request.posts_to("/responses")
            && (body["model"].is_string() || !body["input"].is_null() || has_stored_prompt)
    }

    fn recognises_event(&self, event: &JsonEvent<'_, '_>) -> bool {
        str_or_empty(event.root, "object") == "response"
            || str_or_empty(event.root, "type").starts_with("response.")
    }

    fn read_request(&self, _path: &str, body: &Value) -> Option<Asked> {
        let mut asked = Asked::of_model(body);
        asked.previous_response_id = string(&body["previous_response_id"]);
        asked.add_system(&text_of(&body["instructions"]));
        asked.add_tools(&body["tools"]);
        for item in items(&body["input"]) {
            read_item(item, &mut asked);
        }
        Some(asked)
    }

    fn block_keys(&self) -> &'static [&'static str] {
        &["output_index"]
    }

    fn request_fields(&self) -> RequestFields {
        RequestFields {
            ids: &[
                "previous_response_id",
                "conversation/id",
                "conversation",
                "input/*/call_id",
                "input/*/id",
            ],
            ignored: &[
                "input/*/encrypted_content",
                "metadata",
                "prompt_cache_key",
                "safety_identifier",
                "user",
            ],
            tools: &["tools"],
            results: "input",
            is_result: |item| {
                item["type"]
                    .as_str()
                    .is_some_and(|kind| kind.ends_with("_output"))
            },
            ..RequestFields::NONE
        }
    }

    fn reader(&self) -> Box<dyn EventReader> {
        Box::new(reader::ResponsesReader::default())
    }

    fn driver(&self) -> Option<&'static dyn Driver> {
        Some(&DRIVER)
    }
}

fn read_item(item: &Value, asked: &mut Asked) {
    let kind = item["type"].as_str().unwrap_or_default();
    let call_id = &item["call_id"];
    if let Some(text) = item.as_str() {
        asked.add_message("user", text.to_owned(), Vec::new());
    } else if let Some(role) = item["role"].as_str() {
        asked.add_message(role, text_of(&item["content"]), Vec::new());
    } else if kind.ends_with("_call_output") {
        asked.add_result(call_id, &Value::Null, text_of(&item["output"]), false);
    } else if call_id.is_string() {
        let name = item.get("name").unwrap_or(&item["type"]);
        let arguments = ARGUMENT_KEYS.iter().find_map(|key| item.get(key));
        let call = AskedCall::new(call_id, name, arguments.unwrap_or(&Value::Null));
        asked.add_message("assistant", String::new(), vec![call]);
    }
}
