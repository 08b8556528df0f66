//! The UI message stream of Vercel's AI SDK, read as its chat reads it in versions 6 and 7.

mod chunks;
mod driver;
mod message;
mod reader;

use serde_json::Value;

use super::adapter::{Adapter, EventReader, JsonEvent, Role, SentRequest, TurnEnding};
use super::asked::{items, text_of};
use super::driver::Driver;
use super::id::ProtocolId;
use super::official_client::{OfficialClient, Throwers};
use super::reply::str_or_empty;
use super::request_fields::RequestFields;

pub const ID: ProtocolId = ProtocolId::of(&AiSdk);

const fn client(name: &'static str) -> OfficialClient {
    OfficialClient {
        name,
        parse_error: "AI_JSONParseError",
    }
}

const EVERY_VERSION: Throwers = Throwers {
    title: "the AI SDK's chat",
    clients: &[client("ai-sdk-6"), client("ai-sdk-7")],
};

const VERSION_6: Throwers = Throwers {
    title: "version 6 of the AI SDK's chat",
    clients: &[client("ai-sdk-6")],
};

struct AiSdk;

impl Adapter for AiSdk {
    fn id(&self) -> &'static str {
        "ai-sdk"
    }

    fn title(&self) -> &'static str {
        "AI SDK"
    }

    fn role(&self) -> Role {
        Role::Agent
    }

    fn turn_ending(&self) -> TurnEnding {
        TurnEnding::Specified
    }

    fn proper_end(&self) -> &'static str {
        "its `finish` chunk"
    }

    fn recognises_request(&self, request: &SentRequest<'_>) -> bool {
        let is_a_ui_message = |message: &Value| {
            message["role"].is_string()
                && message["parts"].is_array()
                && items(&message["parts"]).all(|part| part["type"].is_string())
        };
        let body = request.body;
        let is_the_chats_own = body["messages"].is_array() || body["message"]["id"].is_string();
        request.method == "POST"
            && is_the_chats_own
            && messages_in(body).last().is_some_and(is_a_ui_message)
    }

    /// Words such as `start` and `error` are common, so such a chunk may have only its own fields.
    fn recognises_event(&self, event: &JsonEvent<'_, '_>) -> bool {
        let root = event.root;
        let name = str_or_empty(root, "type");
        chunks::find(&name).is_some_and(|chunk_type| {
            let is_its_own = |key: &str| {
                key == "type"
                    || key == "messageMetadata"
                    || chunk_type.fields.iter().any(|it| it.is(key))
            };
            name.contains('-') || root.members().all(|(key, _)| is_its_own(&key))
        })
    }

    fn request_fields(&self) -> RequestFields {
        RequestFields {
            ids: &[
                "id",
                "messages/*/id",
                "message/id",
                "messageId",
                "messages/*/parts/*/toolCallId",
            ],
            ..RequestFields::NONE
        }
    }

    fn prompt(&self, body: &Value) -> Option<String> {
        let from_user = messages_in(body).filter(|message| message["role"] == "user");
        Some(text_of(&from_user.last()?["parts"]))
    }

    fn block_keys(&self) -> &'static [&'static str] {
        &["toolCallId"]
    }

    fn new_id_keys(&self) -> &'static [&'static str] {
        &["messageId", "toolCallId"]
    }

    fn explains(&self, stray_text: &str) -> Option<&'static str> {
        let is_old = stray_text.starts_with("0:\"") || stray_text.starts_with("f:{");
        is_old.then_some(
            "the data stream of the AI SDK's version 4, of which a later chat shows nothing",
        )
    }

    fn official_clients(&self) -> &'static [OfficialClient] {
        EVERY_VERSION.clients
    }

    fn reader(&self) -> Box<dyn EventReader> {
        Box::new(reader::AiSdkReader::default())
    }

    fn driver(&self) -> Option<&'static dyn Driver> {
        Some(&Self)
    }
}

/// Lists the messages of a request. A chat whose server stores them sends only the last.
fn messages_in(body: &Value) -> impl Iterator<Item = &Value> {
    items(body.get("messages").unwrap_or(&body["message"]))
}
