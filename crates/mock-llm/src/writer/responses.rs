//! OpenAI's Responses. Each block is an output item, and reasoning is that item's summary.

use serde_json::{Value, json};

use crate::api_error::ApiError;
use crate::completion::{BlockKind, Completion, StreamStep};

const IN_PROGRESS: &str = "in_progress";

pub(super) fn document(completion: &Completion) -> Value {
    let mut response = response(completion, final_status(completion.hit_token_limit));
    response["output"] = (0..completion.blocks.len())
        .map(|index| OutputItem { completion, index }.whole())
        .collect();
    response["usage"] = json!({
        "input_tokens": completion.input_tokens,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": completion.output_tokens,
        "output_tokens_details": {"reasoning_tokens": completion.reasoning_tokens()},
        "total_tokens": completion.input_tokens + completion.output_tokens,
    });
    if completion.hit_token_limit {
        response["incomplete_details"] = json!({"reason": "max_output_tokens"});
    }
    response
}

pub(super) fn events(completion: &Completion, step: StreamStep) -> Vec<Value> {
    let event = |name: &str, response: Value| {
        let name = format!("response.{name}");
        json!({"type": name, "response": response})
    };
    match step {
        StreamStep::Start => ["created", IN_PROGRESS]
            .map(|name| event(name, response(completion, IN_PROGRESS)))
            .into(),
        StreamStep::Open(index) => OutputItem { completion, index }.opening(),
        StreamStep::Token(index, token) => {
            vec![OutputItem { completion, index }.text_event(
                "delta",
                "delta",
                completion.blocks[index].token(token),
            )]
        }
        StreamStep::Close(index) => OutputItem { completion, index }.closing(),
        StreamStep::Finish => vec![event(
            final_status(completion.hit_token_limit),
            document(completion),
        )],
        StreamStep::Fail => {
            let message = ApiError::internal().message;
            let mut failed = response(completion, "failed");
            failed["error"] = json!({"code": "server_error", "message": message});
            let error =
                json!({"type": "error", "code": "server_error", "message": message, "param": null});
            vec![error, event("failed", failed)]
        }
        StreamStep::Malformed => vec![json!({"type": "response.output_text.delta"})],
    }
}

fn response(completion: &Completion, status: &str) -> Value {
    json!({
        "id": format!("resp_{}", completion.id),
        "object": "response",
        "created_at": completion.created,
        "status": status,
        "model": completion.model,
        "output": [],
        "error": null,
        "incomplete_details": null,
        "parallel_tool_calls": true,
        "tool_choice": "auto",
        "tools": [],
        "usage": null,
    })
}

fn final_status(was_cut_short: bool) -> &'static str {
    if was_cut_short {
        "incomplete"
    } else {
        "completed"
    }
}

/// One block of a completion, as an item of the response's `output`.
struct OutputItem<'a> {
    completion: &'a Completion,
    index: usize,
}

impl OutputItem<'_> {
    fn kind(&self) -> &BlockKind {
        &self.completion.blocks[self.index].kind
    }

    fn text(&self) -> &str {
        &self.completion.blocks[self.index].text
    }

    fn id(&self) -> String {
        let prefix = match self.kind() {
            BlockKind::Reasoning => "rs",
            BlockKind::Text => "msg",
            BlockKind::ToolCall { .. } => "fc",
        };
        format!("{prefix}_{}_{}", self.completion.id, self.index)
    }

    fn whole(&self) -> Value {
        let is_last = self.index + 1 == self.completion.blocks.len();
        self.json(
            final_status(self.completion.hit_token_limit && is_last),
            Some(self.text()),
        )
    }

    fn json(&self, status: &str, text: Option<&str>) -> Value {
        let id = self.id();
        let parts = Vec::from_iter(text.and_then(|text| self.part(text)));
        match self.kind() {
            BlockKind::Reasoning => json!({"id": id, "type": "reasoning", "summary": parts}),
            BlockKind::Text => {
                json!({
                    "id": id,
                    "type": "message",
                    "status": status,
                    "role": "assistant",
                    "content": parts,
                })
            }
            BlockKind::ToolCall { id: call_id, name } => json!({
                "id": id,
                "type": "function_call",
                "status": status,
                "call_id": call_id,
                "name": name,
                "arguments": text.unwrap_or_default(),
            }),
        }
    }

    fn part(&self, text: &str) -> Option<Value> {
        match self.kind() {
            BlockKind::Reasoning => Some(json!({"type": "summary_text", "text": text})),
            BlockKind::Text => Some(
                json!({"type": "output_text", "text": text, "annotations": [], "logprobs": []}),
            ),
            BlockKind::ToolCall { .. } => None,
        }
    }

    fn opening(&self) -> Vec<Value> {
        let mut events = vec![self.item_event("added", self.json(IN_PROGRESS, None))];
        events.extend(self.part_event("added", ""));
        events
    }

    fn closing(&self) -> Vec<Value> {
        let text_done = match self.kind() {
            BlockKind::ToolCall { name, .. } => {
                let mut event = self.text_event("done", "arguments", self.text());
                event["name"] = name.as_str().into();
                event
            }
            _ => self.text_event("done", "text", self.text()),
        };
        let mut events = vec![text_done];
        events.extend(self.part_event("done", self.text()));
        events.push(self.item_event("done", self.whole()));
        events
    }

    fn item_event(&self, stage: &str, item: Value) -> Value {
        let name = format!("response.output_item.{stage}");
        json!({"type": name, "output_index": self.index, "item": item})
    }

    fn part_event(&self, stage: &str, text: &str) -> Option<Value> {
        let subject = if *self.kind() == BlockKind::Reasoning {
            "reasoning_summary_part"
        } else {
            "content_part"
        };
        Some(self.inner_event(subject, stage, "part", self.part(text)?))
    }

    fn text_event(&self, stage: &str, field: &str, text: &str) -> Value {
        let subject = match self.kind() {
            BlockKind::Reasoning => "reasoning_summary_text",
            BlockKind::Text => "output_text",
            BlockKind::ToolCall { .. } => "function_call_arguments",
        };
        let mut event = self.inner_event(subject, stage, field, text.into());
        if *self.kind() == BlockKind::Text {
            event["logprobs"] = json!([]);
        }
        event
    }

    fn inner_event(&self, subject: &str, stage: &str, field: &str, value: Value) -> Value {
        let name = format!("response.{subject}.{stage}");
        let mut event =
            json!({"type": name, "item_id": self.id(), "output_index": self.index, field: value});
        match self.kind() {
            BlockKind::Reasoning => event["summary_index"] = 0.into(),
            BlockKind::Text => event["content_index"] = 0.into(),
            BlockKind::ToolCall { .. } => {}
        }
        event
    }
}
