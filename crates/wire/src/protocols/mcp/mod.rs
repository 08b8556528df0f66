//! MCP over streamable HTTP, with the `initialize` handshake (2025) and without it (2026).

mod reader;

use serde_json::Value;

use super::adapter::{Adapter, EventReader, Expectation, JsonEvent, Role, SentRequest, TurnEnding};
use super::asked::{Asked, AskedCall, string};
use super::id::ProtocolId;
use super::reply::{member, str_or_empty};
use super::request_fields::RequestFields;
use crate::json::{Json, Type};

pub const ID: ProtocolId = ProtocolId::of(&Mcp);

const HEADERS: [&str; 3] = ["mcp-protocol-version", "mcp-session-id", "mcp-method"];
/// How the methods begin. A2A has `tasks/` too, so only a header tells those apart.
const METHOD_GROUPS: [&str; 8] = [
    "tools/",
    "resources/",
    "prompts/",
    "completion/",
    "logging/",
    "notifications/",
    "subscriptions/",
    "server/discover",
];
/// All the keys of a tool's result.
const TOOL_RESULT_KEYS: [&str; 4] = ["content", "structuredContent", "isError", "_meta"];
/// The lists that other results hold.
const RESULT_LISTS: [&str; 5] = [
    "tools",
    "resources",
    "resourceTemplates",
    "prompts",
    "contents",
];

struct Mcp;

impl Adapter for Mcp {
    fn id(&self) -> &'static str {
        "mcp"
    }

    fn title(&self) -> &'static str {
        "MCP"
    }

    fn role(&self) -> Role {
        Role::Tool
    }

    fn turn_ending(&self) -> TurnEnding {
        TurnEnding::Specified
    }

    fn proper_end(&self) -> &'static str {
        "a response with the request's id"
    }

    fn marks_resumable_streams(&self) -> bool {
        true
    }

    fn recognises_request(&self, request: &SentRequest<'_>) -> bool {
        let body = request.body;
        let method = body["method"].as_str().unwrap_or_default();
        let has_its_method = METHOD_GROUPS.iter().any(|start| method.starts_with(start))
            || (method == "initialize" && body["params"]["protocolVersion"].is_string());
        // The official clients send these headers with their requests for OAuth too.
        let is_on_its_route = match request.method {
            "POST" => body.get("jsonrpc").is_some(),
            "GET" | "DELETE" => !request.path.contains("/.well-known/"),
            _ => false,
        };
        is_on_its_route && (has_its_method || HEADERS.into_iter().any(request.has_header))
    }

    fn recognises_event(&self, event: &JsonEvent<'_, '_>) -> bool {
        let root = event.root;
        root.get("jsonrpc").is_some()
            && (str_or_empty(root, "method").starts_with("notifications/")
                || root.get("result").is_some_and(is_result))
    }

    fn expectation(&self, request: &SentRequest<'_>) -> Expectation {
        let body = request.body;
        match body["method"].as_str() {
            // A client asks this first, and falls back on `initialize` if it is refused.
            Some("server/discover" | "subscriptions/listen") => Expectation::Nothing,
            Some(_) if body.get("id").is_some() => Expectation::Reply,
            // A notification, or the client's response to a request of the server.
            _ if request.method == "POST" => Expectation::Status,
            // A server need offer neither the standing stream nor the end of a session.
            _ => Expectation::Nothing,
        }
    }

    fn read_request(&self, _path: &str, body: &Value) -> Option<Asked> {
        let method = string(&body["method"])?;
        let params = &body["params"];
        let call = || AskedCall::new(&Value::Null, &params["name"], &params["arguments"]);
        Some(Asked {
            tool_call: (method == "tools/call").then(call),
            method: Some(method),
            rpc_id: body.get("id").cloned(),
            ..Asked::default()
        })
    }

    fn request_fields(&self) -> RequestFields {
        RequestFields {
            echoed: &[("params/_meta/progressToken", &["progressToken"])],
            ignored: &[
                "params/_meta/progressToken",
                "params/_meta/traceparent",
                "params/_meta/tracestate",
                "params/_meta/baggage",
                "params/_meta/io.modelcontextprotocol~1clientInfo",
                "params/clientInfo",
                "params/requestId",
            ],
            ..RequestFields::NONE
        }
    }

    fn reader(&self) -> Box<dyn EventReader> {
        Box::new(reader::McpReader::default())
    }
}

/// Whether a result has a shape that only MCP gives it.
fn is_result(result: Json<'_>) -> bool {
    let has = |key, kind| member(result, key, kind).is_some();
    let is_from_a_tool = member(result, "content", Type::Array).is_some_and(|content| {
        let mut keys = result.members();
        content.items().all(|block| block.get("type").is_some())
            && keys.all(|(key, _)| TOOL_RESULT_KEYS.contains(&&*key))
    });
    is_from_a_tool
        || has("resultType", Type::String)
        || has("serverInfo", Type::Object)
        || RESULT_LISTS.iter().any(|key| has(key, Type::Array))
}
