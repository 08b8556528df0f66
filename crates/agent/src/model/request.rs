//! Writes a conversation as a Chat Completions request.

use serde_json::{Value, json};

use crate::dialogue::{CallStage, Dialogue, ModelRound, RequestedCall};
use crate::tools::OfferedTool;

/// Writes the request body: the instructions, the earlier tasks, and then the current one.
pub(super) fn body(
    model: &str,
    instructions: Option<&str>,
    earlier: &[Dialogue],
    current: &Dialogue,
    tools: &[OfferedTool],
) -> String {
    let mut messages = Vec::new();
    if let Some(instructions) = instructions {
        messages.push(json!({"role": "system", "content": instructions}));
    }
    for dialogue in earlier.iter().chain([current]) {
        messages.push(json!({"role": "user", "content": dialogue.prompt}));
        for round in &dialogue.rounds {
            messages.push(assistant_message(round));
            messages.extend(round.calls.iter().filter_map(tool_message));
        }
    }
    let mut body = json!({"model": model, "stream": true});
    body["messages"] = messages.into();
    // OpenAI refuses an empty list.
    if !tools.is_empty() {
        body["tools"] = tools.iter().map(tool_definition).collect();
    }
    body.to_string()
}

pub(super) fn assistant_message(round: &ModelRound) -> Value {
    let mut message = json!({"role": "assistant", "content": round.text});
    if !round.reasoning.is_empty() {
        message["reasoning_content"] = json!(round.reasoning);
    }
    if !round.calls.is_empty() {
        message["tool_calls"] = round.calls.iter().map(tool_call).collect();
    }
    message
}

fn tool_call(call: &RequestedCall) -> Value {
    // Broken arguments are sent back as `{}`, since some servers would refuse the whole request.
    let arguments = Value::Object(call.read_arguments().unwrap_or_default()).to_string();
    let function = json!({"name": call.tool, "arguments": arguments});
    let mut json = json!({"id": call.id, "type": "function", "function": function});
    if let Some(extra) = &call.extra_content {
        json["extra_content"] = serde_json::from_str(extra).unwrap_or_default();
    }
    json
}

/// Writes the result of a call, if it has one.
fn tool_message(call: &RequestedCall) -> Option<Value> {
    let CallStage::Done(text) = &call.stage else {
        return None;
    };
    Some(json!({"role": "tool", "tool_call_id": call.id, "content": text}))
}

fn tool_definition(tool: &OfferedTool) -> Value {
    json!({
        "type": "function",
        "function": {
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
        },
    })
}
