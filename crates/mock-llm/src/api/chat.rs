//! OpenAI's Chat Completions. It has no reasoning, so that goes where compatible servers put it.

use serde_json::{Value, json};

use crate::answer::{Answer, Kind, Step};
use crate::failure::Failure;

const CHUNK: &str = "chat.completion.chunk";

pub(super) fn document(answer: &Answer) -> Value {
    let calls: Vec<_> = answer
        .blocks
        .iter()
        .filter_map(|block| call(&block.kind, &block.text))
        .collect();
    let text = answer.block(&Kind::Text).map(|block| block.text.as_str());
    let mut message =
        json!({"role": "assistant", "content": text.or(calls.is_empty().then_some(""))});
    if let Some(reasoning) = answer.block(&Kind::Reasoning) {
        message["reasoning_content"] = reasoning.text.as_str().into();
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    let choice = json!({"index": 0, "message": message, "logprobs": null, "finish_reason": finish_reason(answer)});
    let mut completion = envelope(answer, "chat.completion", &[choice]);
    completion["usage"] = usage(answer);
    completion
}

pub(super) fn events(answer: &Answer, step: Step, include_usage: bool) -> Vec<Value> {
    let chunk = |delta: Value, finish_reason: Option<&str>| {
        let choice =
            json!({"index": 0, "delta": delta, "logprobs": null, "finish_reason": finish_reason});
        let mut chunk = envelope(answer, CHUNK, &[choice]);
        if include_usage {
            chunk["usage"] = Value::Null;
        }
        chunk
    };
    let call_delta = |block: usize, mut call: Value| {
        call["index"] = (block - answer.first_call().unwrap_or(block)).into();
        json!({"tool_calls": [call]})
    };
    let delta = match step {
        Step::Start => Some(json!({"role": "assistant", "content": ""})),
        Step::Open(block) => {
            call(&answer.blocks[block].kind, "").map(|call| call_delta(block, call))
        }
        Step::Token(block, token) => {
            let token = answer.blocks[block].token(token);
            Some(match answer.blocks[block].kind {
                Kind::Reasoning => json!({"reasoning_content": token}),
                Kind::Text => json!({"content": token}),
                Kind::ToolCall { .. } => {
                    call_delta(block, json!({"function": {"arguments": token}}))
                }
            })
        }
        Step::Close(_) => None,
        Step::Finish => {
            let mut chunks = vec![chunk(json!({}), Some(finish_reason(answer)))];
            if include_usage {
                let mut last = envelope(answer, CHUNK, &[]);
                last["usage"] = usage(answer);
                chunks.push(last);
            }
            return chunks;
        }
        Step::Fail => return vec![Failure::internal().to_json(None)],
        Step::Malformed => return vec![json!({"object": CHUNK})],
    };
    delta.into_iter().map(|delta| chunk(delta, None)).collect()
}

fn envelope(answer: &Answer, object: &str, choices: &[Value]) -> Value {
    json!({
        "id": format!("chatcmpl-{}", answer.id),
        "object": object,
        "created": answer.created,
        "model": answer.model,
        "choices": choices,
    })
}

fn call(kind: &Kind, arguments: &str) -> Option<Value> {
    let Kind::ToolCall { id, name } = kind else {
        return None;
    };
    Some(json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}))
}

fn finish_reason(answer: &Answer) -> &'static str {
    match answer.first_call() {
        _ if answer.hit_token_limit => "length",
        Some(_) => "tool_calls",
        None => "stop",
    }
}

fn usage(answer: &Answer) -> Value {
    json!({
        "prompt_tokens": answer.input_tokens,
        "completion_tokens": answer.output_tokens,
        "total_tokens": answer.input_tokens + answer.output_tokens,
        "completion_tokens_details": {"reasoning_tokens": answer.reasoning_tokens()},
    })
}
