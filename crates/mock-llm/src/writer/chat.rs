//! OpenAI's Chat Completions. It has no reasoning, so that goes where compatible servers put it.

use serde_json::{Value, json};

use crate::api_error::ApiError;
use crate::completion::{BlockKind, Completion, StreamStep};

const CHUNK: &str = "chat.completion.chunk";

pub(super) fn document(completion: &Completion) -> Value {
    let calls: Vec<_> = completion
        .blocks
        .iter()
        .filter_map(|block| call(&block.kind, &block.text))
        .collect();
    let text = completion
        .block(&BlockKind::Text)
        .map(|block| block.text.as_str());
    let mut message =
        json!({"role": "assistant", "content": text.or(calls.is_empty().then_some(""))});
    if let Some(reasoning) = completion.block(&BlockKind::Reasoning) {
        message["reasoning_content"] = reasoning.text.as_str().into();
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    let choice = json!({
        "index": 0,
        "message": message,
        "logprobs": null,
        "finish_reason": finish_reason(completion),
    });
    let mut document = envelope(completion, "chat.completion", &[choice]);
    document["usage"] = usage(completion);
    document
}

pub(super) fn events(completion: &Completion, step: StreamStep, include_usage: bool) -> Vec<Value> {
    let chunk = |delta: Value, finish_reason: Option<&str>| {
        let choice =
            json!({"index": 0, "delta": delta, "logprobs": null, "finish_reason": finish_reason});
        let mut chunk = envelope(completion, CHUNK, &[choice]);
        if include_usage {
            chunk["usage"] = Value::Null;
        }
        chunk
    };
    let call_delta = |block: usize, mut call: Value| {
        call["index"] = (block - completion.first_call().unwrap_or(block)).into();
        json!({"tool_calls": [call]})
    };
    let delta = match step {
        StreamStep::Start => Some(json!({"role": "assistant", "content": ""})),
        StreamStep::Open(block) => {
            call(&completion.blocks[block].kind, "").map(|call| call_delta(block, call))
        }
        StreamStep::Token(block, token) => {
            let token = completion.blocks[block].token(token);
            Some(match completion.blocks[block].kind {
                BlockKind::Reasoning => json!({"reasoning_content": token}),
                BlockKind::Text => json!({"content": token}),
                BlockKind::ToolCall { .. } => {
                    call_delta(block, json!({"function": {"arguments": token}}))
                }
            })
        }
        StreamStep::Close(_) => None,
        StreamStep::Finish => {
            let mut chunks = vec![chunk(json!({}), Some(finish_reason(completion)))];
            if include_usage {
                let mut last = envelope(completion, CHUNK, &[]);
                last["usage"] = usage(completion);
                chunks.push(last);
            }
            return chunks;
        }
        StreamStep::Fail => return vec![ApiError::internal().to_json(None)],
        StreamStep::Malformed => return vec![json!({"object": CHUNK})],
    };
    delta.into_iter().map(|delta| chunk(delta, None)).collect()
}

fn envelope(completion: &Completion, object: &str, choices: &[Value]) -> Value {
    json!({
        "id": format!("chatcmpl-{}", completion.id),
        "object": object,
        "created": completion.created,
        "model": completion.model,
        "choices": choices,
    })
}

fn call(kind: &BlockKind, arguments: &str) -> Option<Value> {
    let BlockKind::ToolCall { id, name } = kind else {
        return None;
    };
    Some(json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}))
}

fn finish_reason(completion: &Completion) -> &'static str {
    match completion.first_call() {
        _ if completion.hit_token_limit => "length",
        Some(_) => "tool_calls",
        None => "stop",
    }
}

fn usage(completion: &Completion) -> Value {
    json!({
        "prompt_tokens": completion.input_tokens,
        "completion_tokens": completion.output_tokens,
        "total_tokens": completion.input_tokens + completion.output_tokens,
        "completion_tokens_details": {"reasoning_tokens": completion.reasoning_tokens()},
    })
}
