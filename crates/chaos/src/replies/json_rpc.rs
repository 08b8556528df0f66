//! Replies of an MCP server, and the error event of any JSON-RPC stream.

use a2alab_http::player::ResponsePlan;
use a2alab_replay::ReadRequest;
use a2alab_wire::a2a::write::envelope;
use a2alab_wire::frames::write;
use axum::http::StatusCode;
use serde_json::{Value, json};

const INTERNAL_ERROR: i32 = -32603;

/// Puts `content` into a response to `request`, if that is in JSON-RPC.
pub(super) fn response(request: &ReadRequest<'_>, member: &str, content: Value) -> Value {
    match request.rpc_id() {
        Some(id) => envelope(id, member, content),
        None => content,
    }
}

pub(super) fn tool_result(request: &ReadRequest<'_>, text: &str, is_error: bool) -> ResponsePlan {
    let mut result = json!({
        "resultType": "complete",
        "content": [{"type": "text", "text": text}],
        "isError": is_error,
    });
    // Clients demand this of a tool with an output schema, and most such tools return one string.
    if !is_error {
        result["structuredContent"] = json!({"result": text});
    }
    ResponsePlan::of_json(
        StatusCode::OK,
        response(request, "result", result).to_string(),
    )
}

pub(super) fn error_event(request: &ReadRequest<'_>, message: &str) -> String {
    let error = json!({"code": INTERNAL_ERROR, "message": message});
    write::event(response(request, "error", error))
}
