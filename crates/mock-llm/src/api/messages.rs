//! Anthropic's Messages.

use serde_json::{Value, json};

use super::Api;
use crate::answer::{Answer, Block, Kind, Step};
use crate::failure::Failure;

/// Clients hand it back with the thinking block, and some drop a block that has none.
const SIGNATURE: &str = "bW9jaw==";

pub(super) fn document(answer: &Answer) -> Value {
    let content: Vec<_> = answer.blocks.iter().map(whole).collect();
    message(
        answer,
        &content,
        Some(stop_reason(answer)),
        answer.output_tokens,
    )
}

pub(super) fn events(answer: &Answer, step: Step) -> Vec<Value> {
    let delta = |index: usize, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    match step {
        Step::Start => {
            vec![json!({"type": "message_start", "message": message(answer, &[], None, 0)})]
        }
        Step::Open(index) => {
            let block = empty(&answer.blocks[index].kind);
            vec![json!({"type": "content_block_start", "index": index, "content_block": block})]
        }
        Step::Token(index, token) => {
            let (name, field) = match answer.blocks[index].kind {
                Kind::Reasoning => ("thinking_delta", "thinking"),
                Kind::Text => ("text_delta", "text"),
                Kind::ToolCall { .. } => ("input_json_delta", "partial_json"),
            };
            vec![delta(
                index,
                json!({"type": name, field: answer.blocks[index].token(token)}),
            )]
        }
        Step::Close(index) => {
            let signature = (answer.blocks[index].kind == Kind::Reasoning).then(|| {
                delta(
                    index,
                    json!({"type": "signature_delta", "signature": SIGNATURE}),
                )
            });
            signature
                .into_iter()
                .chain([json!({"type": "content_block_stop", "index": index})])
                .collect()
        }
        Step::Finish => vec![
            json!({
                "type": "message_delta",
                "delta": {"stop_reason": stop_reason(answer), "stop_sequence": null},
                "usage": {"output_tokens": answer.output_tokens},
            }),
            json!({"type": "message_stop"}),
        ],
        Step::Fail => vec![Failure::internal().to_json(Some(Api::Messages))],
        Step::Malformed => vec![json!({"type": "content_block_delta"})],
    }
}

fn message(
    answer: &Answer,
    content: &[Value],
    stop_reason: Option<&str>,
    output_tokens: u64,
) -> Value {
    json!({
        "id": format!("msg_{}", answer.id),
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "usage": {"input_tokens": answer.input_tokens, "output_tokens": output_tokens},
    })
}

fn empty(kind: &Kind) -> Value {
    match kind {
        Kind::Reasoning => json!({"type": "thinking", "thinking": "", "signature": ""}),
        Kind::Text => json!({"type": "text", "text": ""}),
        Kind::ToolCall { id, name } => {
            json!({"type": "tool_use", "id": id, "name": name, "input": {}})
        }
    }
}

fn whole(Block { kind, text, .. }: &Block) -> Value {
    match kind {
        Kind::Reasoning => json!({"type": "thinking", "thinking": text, "signature": SIGNATURE}),
        Kind::Text => json!({"type": "text", "text": text}),
        Kind::ToolCall { id, name } => {
            // Here the arguments are part of the document, so broken ones can only go as a string.
            let input = serde_json::from_str(text).unwrap_or_else(|_| json!(text));
            json!({"type": "tool_use", "id": id, "name": name, "input": input})
        }
    }
}

fn stop_reason(answer: &Answer) -> &'static str {
    match answer.first_call() {
        _ if answer.hit_token_limit => "max_tokens",
        Some(_) => "tool_use",
        None => "end_turn",
    }
}
