//! OpenAI's Responses. Each block is an output item, and reasoning is that item's summary.

use serde_json::{Value, json};

use crate::answer::{Answer, Kind, Step};
use crate::failure::Failure;

const IN_PROGRESS: &str = "in_progress";

pub(super) fn document(answer: &Answer) -> Value {
    let mut response = response(answer, final_status(answer.hit_token_limit));
    response["output"] = (0..answer.blocks.len())
        .map(|index| Item { answer, index }.whole())
        .collect();
    response["usage"] = json!({
        "input_tokens": answer.input_tokens,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": answer.output_tokens,
        "output_tokens_details": {"reasoning_tokens": answer.reasoning_tokens()},
        "total_tokens": answer.input_tokens + answer.output_tokens,
    });
    if answer.hit_token_limit {
        response["incomplete_details"] = json!({"reason": "max_output_tokens"});
    }
    response
}

pub(super) fn events(answer: &Answer, step: Step) -> Vec<Value> {
    let event = |name: &str, response: Value| json!({"type": format!("response.{name}"), "response": response});
    match step {
        Step::Start => ["created", IN_PROGRESS]
            .map(|name| event(name, response(answer, IN_PROGRESS)))
            .into(),
        Step::Open(index) => Item { answer, index }.opening(),
        Step::Token(index, token) => {
            vec![Item { answer, index }.text_event(
                "delta",
                "delta",
                answer.blocks[index].token(token),
            )]
        }
        Step::Close(index) => Item { answer, index }.closing(),
        Step::Finish => vec![event(
            final_status(answer.hit_token_limit),
            document(answer),
        )],
        Step::Fail => {
            let (message, mut failed) = (Failure::internal().message, response(answer, "failed"));
            failed["error"] = json!({"code": "server_error", "message": message});
            let error =
                json!({"type": "error", "code": "server_error", "message": message, "param": null});
            vec![error, event("failed", failed)]
        }
        Step::Malformed => vec![json!({"type": "response.output_text.delta"})],
    }
}

fn response(answer: &Answer, status: &str) -> Value {
    json!({
        "id": format!("resp_{}", answer.id),
        "object": "response",
        "created_at": answer.created,
        "status": status,
        "model": answer.model,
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

struct Item<'a> {
    answer: &'a Answer,
    index: usize,
}

impl Item<'_> {
    fn kind(&self) -> &Kind {
        &self.answer.blocks[self.index].kind
    }

    fn text(&self) -> &str {
        &self.answer.blocks[self.index].text
    }

    fn id(&self) -> String {
        let prefix = match self.kind() {
            Kind::Reasoning => "rs",
            Kind::Text => "msg",
            Kind::ToolCall { .. } => "fc",
        };
        format!("{prefix}_{}_{}", self.answer.id, self.index)
    }

    fn whole(&self) -> Value {
        let is_last = self.index + 1 == self.answer.blocks.len();
        self.json(
            final_status(self.answer.hit_token_limit && is_last),
            Some(self.text()),
        )
    }

    fn json(&self, status: &str, text: Option<&str>) -> Value {
        let (id, parts) = (
            self.id(),
            Vec::from_iter(text.and_then(|text| self.part(text))),
        );
        match self.kind() {
            Kind::Reasoning => json!({"id": id, "type": "reasoning", "summary": parts}),
            Kind::Text => {
                json!({"id": id, "type": "message", "status": status, "role": "assistant", "content": parts})
            }
            Kind::ToolCall { id: call_id, name } => json!({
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
            Kind::Reasoning => Some(json!({"type": "summary_text", "text": text})),
            Kind::Text => Some(
                json!({"type": "output_text", "text": text, "annotations": [], "logprobs": []}),
            ),
            Kind::ToolCall { .. } => None,
        }
    }

    fn opening(&self) -> Vec<Value> {
        let added = self.item_event("added", self.json(IN_PROGRESS, None));
        [added]
            .into_iter()
            .chain(self.part_event("added", ""))
            .collect()
    }

    fn closing(&self) -> Vec<Value> {
        let text_done = match self.kind() {
            Kind::ToolCall { name, .. } => {
                let mut event = self.text_event("done", "arguments", self.text());
                event["name"] = name.as_str().into();
                event
            }
            _ => self.text_event("done", "text", self.text()),
        };
        let item_done = self.item_event("done", self.whole());
        [text_done]
            .into_iter()
            .chain(self.part_event("done", self.text()))
            .chain([item_done])
            .collect()
    }

    fn item_event(&self, stage: &str, item: Value) -> Value {
        json!({"type": format!("response.output_item.{stage}"), "output_index": self.index, "item": item})
    }

    fn part_event(&self, stage: &str, text: &str) -> Option<Value> {
        let subject = if *self.kind() == Kind::Reasoning {
            "reasoning_summary_part"
        } else {
            "content_part"
        };
        Some(self.inner_event(subject, stage, "part", self.part(text)?))
    }

    fn text_event(&self, stage: &str, field: &str, text: &str) -> Value {
        let subject = match self.kind() {
            Kind::Reasoning => "reasoning_summary_text",
            Kind::Text => "output_text",
            Kind::ToolCall { .. } => "function_call_arguments",
        };
        let mut event = self.inner_event(subject, stage, field, text.into());
        if *self.kind() == Kind::Text {
            event["logprobs"] = json!([]);
        }
        event
    }

    fn inner_event(&self, subject: &str, stage: &str, field: &str, value: Value) -> Value {
        let name = format!("response.{subject}.{stage}");
        let mut event =
            json!({"type": name, "item_id": self.id(), "output_index": self.index, field: value});
        match self.kind() {
            Kind::Reasoning => event["summary_index"] = 0.into(),
            Kind::Text => event["content_index"] = 0.into(),
            Kind::ToolCall { .. } => {}
        }
        event
    }
}
