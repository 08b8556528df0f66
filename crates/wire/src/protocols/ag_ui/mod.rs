//! AG-UI 1.0 over Server-Sent Events, read as `@ag-ui/client` reads it.

mod chunks;
mod driver;
mod events;
mod messages;
mod order;
mod reader;
mod state;

use serde_json::Value;

use super::adapter::{Adapter, EventReader, Framing, JsonEvent, Role, SentRequest, TurnEnding};
use super::asked::{items, text_of};
use super::driver::Driver;
use super::id::ProtocolId;
use super::official_client::{OfficialClient, Throwers};
use super::reply::str_or_empty;
use super::request_fields::RequestFields;

pub const ID: ProtocolId = ProtocolId::of(&AgUi);

const CLIENT: Throwers = Throwers {
    title: "@ag-ui/client",
    clients: &[OfficialClient {
        name: "ag-ui",
        parse_error: "SyntaxError",
    }],
};

struct AgUi;

impl Adapter for AgUi {
    fn id(&self) -> &'static str {
        "ag-ui"
    }

    fn title(&self) -> &'static str {
        "AG-UI"
    }

    fn role(&self) -> Role {
        Role::Agent
    }

    fn turn_ending(&self) -> TurnEnding {
        TurnEnding::Specified
    }

    fn proper_end(&self) -> &'static str {
        "`RUN_FINISHED`"
    }

    fn framing(&self) -> Framing {
        Framing::SseWithLineFeeds
    }

    fn recognises_request(&self, request: &SentRequest<'_>) -> bool {
        let body = request.body;
        let has_id = |keys: [&str; 2]| keys.iter().any(|key| body[key].is_string());
        request.method == "POST"
            && body["messages"].is_array()
            && has_id(["threadId", "thread_id"])
            && has_id(["runId", "run_id"])
    }

    fn recognises_event(&self, event: &JsonEvent<'_, '_>) -> bool {
        events::find(&str_or_empty(event.root, "type")).is_some()
    }

    fn request_fields(&self) -> RequestFields {
        RequestFields {
            ids: &[
                "threadId",
                "runId",
                "messages/*/id",
                "messages/*/toolCalls/*/id",
                "messages/*/toolCallId",
            ],
            echoed: &[("threadId", &["threadId"]), ("runId", &["runId"])],
            tools: &["tools"],
            results: "messages",
            is_result: |message| message["role"] == "tool",
            ..RequestFields::NONE
        }
    }

    fn prompt(&self, body: &Value) -> Option<String> {
        latest_user_text(body)
    }

    fn block_keys(&self) -> &'static [&'static str] {
        &["toolCallId"]
    }

    fn new_id_keys(&self) -> &'static [&'static str] {
        &["messageId", "toolCallId", "parentMessageId", "id"]
    }

    fn official_clients(&self) -> &'static [OfficialClient] {
        CLIENT.clients
    }

    fn reader(&self) -> Box<dyn EventReader> {
        Box::new(reader::AgUiReader::default())
    }

    fn driver(&self) -> Option<&'static dyn Driver> {
        Some(&Self)
    }
}

fn latest_user_text(request: &Value) -> Option<String> {
    let from_user = items(&request["messages"]).filter(|message| message["role"] == "user");
    Some(text_of(&from_user.last()?["content"]))
}
