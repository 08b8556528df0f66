//! Anthropic's Messages.

use serde_json::{Value, json};

use super::SIGNATURE;
use crate::api::Api;
use crate::api_error::ApiError;
use crate::completion::{BlockKind, Completion, ContentBlock, StreamStep};

pub(super) fn document(completion: &Completion) -> Value {
    let content: Vec<_> = completion.blocks.iter().map(whole).collect();
    message(
        completion,
        &content,
        Some(stop_reason(completion)),
        completion.output_tokens,
    )
}

pub(super) fn events(completion: &Completion, step: StreamStep) -> Vec<Value> {
    let delta = |index: usize, delta: Value| {
        json!({
            "type": "content_block_delta",
            "index": index,
            "delta": delta,
        })
    };
    match step {
        StreamStep::Start => {
            vec![json!({"type": "message_start", "message": message(completion, &[], None, 0)})]
        }
        StreamStep::Open(index) => {
            let block = empty(&completion.blocks[index].kind);
            vec![json!({"type": "content_block_start", "index": index, "content_block": block})]
        }
        StreamStep::Token(index, token) => {
            let (name, field) = match completion.blocks[index].kind {
                BlockKind::Reasoning => ("thinking_delta", "thinking"),
                BlockKind::Text => ("text_delta", "text"),
                BlockKind::ToolCall { .. } => ("input_json_delta", "partial_json"),
            };
            vec![delta(
                index,
                json!({"type": name, field: completion.blocks[index].token(token)}),
            )]
        }
        StreamStep::Close(index) => {
            let mut events = Vec::new();
            if completion.blocks[index].kind == BlockKind::Reasoning {
                events.push(delta(
                    index,
                    json!({"type": "signature_delta", "signature": SIGNATURE}),
                ));
            }
            events.push(json!({"type": "content_block_stop", "index": index}));
            events
        }
        StreamStep::Finish => vec![
            json!({
                "type": "message_delta",
                "delta": {"stop_reason": stop_reason(completion), "stop_sequence": null},
                "usage": {"output_tokens": completion.output_tokens},
            }),
            json!({"type": "message_stop"}),
        ],
        StreamStep::Fail => vec![ApiError::internal().to_json(Some(Api::Messages))],
        StreamStep::Malformed => vec![json!({"type": "content_block_delta"})],
    }
}

fn message(
    completion: &Completion,
    content: &[Value],
    stop_reason: Option<&str>,
    output_tokens: u64,
) -> Value {
    json!({
        "id": format!("msg_{}", completion.id),
        "type": "message",
        "role": "assistant",
        "model": completion.model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "usage": {"input_tokens": completion.input_tokens, "output_tokens": output_tokens},
    })
}

fn empty(kind: &BlockKind) -> Value {
    match kind {
        BlockKind::Reasoning => json!({"type": "thinking", "thinking": "", "signature": ""}),
        BlockKind::Text => json!({"type": "text", "text": ""}),
        BlockKind::ToolCall { id, name } => {
            json!({"type": "tool_use", "id": id, "name": name, "input": {}})
        }
    }
}

fn whole(ContentBlock { kind, text, .. }: &ContentBlock) -> Value {
    match kind {
        BlockKind::Reasoning => {
            json!({"type": "thinking", "thinking": text, "signature": SIGNATURE})
        }
        BlockKind::Text => json!({"type": "text", "text": text}),
        BlockKind::ToolCall { id, name } => {
            // Here the arguments are part of the document, so broken ones can only go as a string.
            let input = serde_json::from_str(text).unwrap_or_else(|_| json!(text));
            json!({"type": "tool_use", "id": id, "name": name, "input": input})
        }
    }
}

fn stop_reason(completion: &Completion) -> &'static str {
    match completion.first_call() {
        _ if completion.hit_token_limit => "max_tokens",
        Some(_) => "tool_use",
        None => "end_turn",
    }
}
