//! Writes a conversation as a Chat Completions request.

use serde_json::{Value, json};

use crate::tools::Tool;
use crate::work::{Call, Round, Stage, Work};

pub(super) fn body(
    model: &str,
    instructions: Option<&str>,
    earlier: &[Work],
    work: &Work,
    tools: &[Tool],
) -> String {
    let mut messages =
        Vec::from_iter(instructions.map(|text| json!({"role": "system", "content": text})));
    for Work { prompt, rounds, .. } in earlier.iter().chain([work]) {
        messages.push(json!({"role": "user", "content": prompt}));
        for round in rounds {
            messages.push(reply(round));
            messages.extend(round.calls.iter().filter_map(result));
        }
    }
    let mut body = json!({"model": model, "stream": true});
    body["messages"] = messages.into();
    // OpenAI refuses an empty list.
    if !tools.is_empty() {
        body["tools"] = tools.iter().map(offer).collect();
    }
    body.to_string()
}

pub(super) fn reply(
    Round {
        text,
        reasoning,
        calls,
    }: &Round,
) -> Value {
    let mut message = json!({"role": "assistant", "content": text});
    if !reasoning.is_empty() {
        message["reasoning_content"] = json!(reasoning);
    }
    if !calls.is_empty() {
        let written = |call: &Call| {
            // Some servers parse them, and refuse the whole conversation for a model's own broken JSON.
            let arguments = Value::Object(call.read_arguments().unwrap_or_default()).to_string();
            let function = json!({"name": call.tool, "arguments": arguments});
            let mut written = json!({"id": call.id, "type": "function", "function": function});
            if let Some(extra) = &call.extra_content {
                written["extra_content"] = serde_json::from_str(extra).unwrap_or_default();
            }
            written
        };
        message["tool_calls"] = calls.iter().map(written).collect();
    }
    message
}

fn result(call: &Call) -> Option<Value> {
    let Stage::Done(text) = &call.stage else {
        return None;
    };
    Some(json!({"role": "tool", "tool_call_id": call.id, "content": text}))
}

fn offer(
    Tool {
        name,
        description,
        parameters,
        ..
    }: &Tool,
) -> Value {
    json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
}
