//! Google's Gemini. Each event has the shape of a whole reply, and a function call is never split.

use serde_json::{Map, Value, json};

use super::SIGNATURE;
use crate::api::Api;
use crate::api_error::ApiError;
use crate::completion::{BlockKind, Completion, ContentBlock, StreamStep};

pub(super) fn document(completion: &Completion) -> Value {
    let parts = (completion.blocks.iter().enumerate())
        .filter_map(|(index, block)| part(completion, index, &block.text));
    last_event(completion, parts.collect())
}

/// There is no opening event, and the last part goes with the finish reason.
pub(super) fn events(completion: &Completion, step: StreamStep) -> Vec<Value> {
    match step {
        StreamStep::Start | StreamStep::Open(_) | StreamStep::Close(_) => Vec::new(),
        StreamStep::Token(block, token) if Some((block, token)) == last_token(completion) => {
            Vec::new()
        }
        StreamStep::Token(block, token) => {
            let part = streamed_part(completion, block, token);
            Vec::from_iter(part.map(|part| event(completion, vec![part])))
        }
        StreamStep::Finish => {
            let part = last_token(completion)
                .and_then(|(block, token)| streamed_part(completion, block, token));
            vec![last_event(completion, Vec::from_iter(part))]
        }
        StreamStep::Fail => vec![ApiError::internal().to_json(Some(Api::Gemini))],
        StreamStep::Malformed => vec![json!({"candidates": [{}]})],
    }
}

/// Returns the block and the index of the reply's last token.
fn last_token(completion: &Completion) -> Option<(usize, usize)> {
    let mut blocks = completion.blocks.iter().enumerate().rev();
    blocks.find_map(|(index, block)| Some((index, block.token_count().checked_sub(1)?)))
}

/// Returns the part that a token sends. A call is sent whole, with its last token.
fn streamed_part(completion: &Completion, index: usize, token: usize) -> Option<Value> {
    let block = &completion.blocks[index];
    let is_call = matches!(block.kind, BlockKind::ToolCall { .. });
    if is_call && token + 1 < block.token_count() {
        return None;
    }
    part(completion, index, block.token(token))
}

/// Returns the part with `text` from a block, or the block's whole call.
fn part(completion: &Completion, index: usize, text: &str) -> Option<Value> {
    let block = &completion.blocks[index];
    Some(match &block.kind {
        BlockKind::Reasoning => json!({"text": text, "thought": true}),
        BlockKind::Text => json!({"text": text}),
        BlockKind::ToolCall { id, name } => {
            let call = json!({"id": id, "name": name, "args": arguments(block)?});
            let mut part = json!({"functionCall": call});
            if completion.first_call() == Some(index) {
                part["thoughtSignature"] = SIGNATURE.into();
            }
            part
        }
    })
}

/// Returns a call's arguments if they are an object. Gemini has no way to send any others.
fn arguments(call: &ContentBlock) -> Option<Map<String, Value>> {
    serde_json::from_str(&call.text).ok()
}

fn event(completion: &Completion, parts: Vec<Value>) -> Value {
    let mut content = json!({"role": "model"});
    if !parts.is_empty() {
        content["parts"] = parts.into();
    }
    json!({
        "candidates": [{"content": content, "index": 0}],
        "usageMetadata": {
            "promptTokenCount": completion.input_tokens,
            "totalTokenCount": completion.input_tokens,
        },
        "modelVersion": completion.model,
        "responseId": completion.id,
    })
}

fn last_event(completion: &Completion, parts: Vec<Value>) -> Value {
    let mut event = event(completion, parts);
    event["candidates"][0]["finishReason"] = finish_reason(completion).into();
    let thoughts = completion.reasoning_tokens();
    let usage = &mut event["usageMetadata"];
    // Unlike the other APIs, Gemini counts thoughts apart from the rest of the output.
    usage["candidatesTokenCount"] = (completion.output_tokens - thoughts).into();
    usage["totalTokenCount"] = (completion.input_tokens + completion.output_tokens).into();
    if thoughts > 0 {
        usage["thoughtsTokenCount"] = thoughts.into();
    }
    event
}

fn finish_reason(completion: &Completion) -> &'static str {
    let is_broken_call = |block: &ContentBlock| {
        matches!(block.kind, BlockKind::ToolCall { .. }) && arguments(block).is_none()
    };
    if completion.hit_token_limit {
        "MAX_TOKENS"
    } else if completion.blocks.iter().any(is_broken_call) {
        "MALFORMED_FUNCTION_CALL"
    } else {
        "STOP"
    }
}
