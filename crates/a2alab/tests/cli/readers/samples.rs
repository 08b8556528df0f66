//! A request and a streamed reply in each protocol of a model, and in each of its framings.

use serde_json::{Value, json};

use super::{entry, sse};

pub const PROMPT: &str = "When does the ferry leave?";
const SSE: &str = "text/event-stream";

pub struct Sample {
    pub protocol: &'static str,
    pub path: &'static str,
    pub request: Value,
    pub media_type: &'static str,
    /// The events that bring the text.
    pub text: Vec<Value>,
    /// The events that end it well, after 12 tokens in and 3 out.
    pub end: Vec<Value>,
    /// An error in mid-stream, which says "Overloaded".
    pub error: Value,
    frame: fn(&[Value]) -> String,
}

impl Sample {
    pub fn body(&self, ending: &[Value]) -> String {
        (self.frame)(&[&self.text, ending].concat())
    }

    pub fn entry(&self, ending: &[Value]) -> Value {
        entry(
            self.path,
            &self.request,
            self.media_type,
            &self.body(ending),
        )
    }
}

/// Each sample, with `pieces` as its text.
pub fn all(pieces: &[&str]) -> Vec<Sample> {
    let in_an_array = |frame| Sample {
        path: "/v1/models/small:streamGenerateContent",
        media_type: "application/json",
        frame,
        ..gemini(pieces)
    };
    vec![
        responses(pieces),
        anthropic(pieces),
        gemini(pieces),
        in_an_array(indented_array),
        in_an_array(|events| json!(events).to_string()),
        ollama_chat(pieces),
        ollama_generate(pieces),
    ]
}

/// An array as Google's servers write it.
fn indented_array(events: &[Value]) -> String {
    let items: Vec<_> = events.iter().map(|event| format!("{event:#}")).collect();
    format!("[{}\n]", items.join("\n,\r\n"))
}

pub fn json_lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

pub fn response_with(status: &str, output: Value) -> Value {
    let usage = json!({"input_tokens": 12, "output_tokens": 3});
    let response =
        json!({"object": "response", "status": status, "output": output, "usage": usage});
    json!({"type": format!("response.{status}"), "response": response})
}

pub fn message_item(text: &str) -> Value {
    let content = json!([{"type": "output_text", "text": text}]);
    json!({"type": "message", "role": "assistant", "content": content})
}

pub fn responses(pieces: &[&str]) -> Sample {
    let whole = pieces.concat();
    let delta = |piece| json!({"type": "response.output_text.delta", "output_index": 0, "content_index": 0, "delta": piece});
    Sample {
        protocol: "openai-responses",
        path: "/v1/responses",
        request: json!({"model": "small", "input": PROMPT}),
        media_type: SSE,
        text: pieces.iter().map(delta).collect(),
        end: vec![
            json!({"type": "response.output_text.done", "output_index": 0, "content_index": 0, "text": whole}),
            json!({"type": "response.output_item.done", "output_index": 0, "item": message_item(&whole)}),
            response_with("completed", json!([message_item(&whole)])),
        ],
        error: json!({"type": "error", "code": "server_error", "message": "Overloaded"}),
        frame: sse,
    }
}

pub fn anthropic_end(reason: &str) -> Vec<Value> {
    vec![
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 3}}),
        json!({"type": "message_stop"}),
    ]
}

pub fn anthropic(pieces: &[&str]) -> Sample {
    let usage = json!({"input_tokens": 2, "cache_read_input_tokens": 10, "output_tokens": 1});
    let mut text = vec![
        json!({"type": "message_start", "message": {"role": "assistant", "content": [], "usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
    ];
    for piece in pieces {
        text.push(json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": piece}}));
        text.push(json!({"type": "ping"}));
    }
    let messages = json!([{"role": "user", "content": PROMPT}]);
    Sample {
        protocol: "anthropic",
        path: "/v1/messages",
        request: json!({"model": "small", "max_tokens": 9, "messages": messages}),
        media_type: SSE,
        text,
        end: anthropic_end("end_turn"),
        error: json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
        frame: sse,
    }
}

pub fn gemini_part(part: Value) -> Value {
    json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]})
}

pub fn gemini_end(reason: &str) -> Vec<Value> {
    let usage = json!({"promptTokenCount": 12, "candidatesTokenCount": 2, "thoughtsTokenCount": 1});
    vec![json!({"candidates": [{"finishReason": reason}], "usageMetadata": usage})]
}

pub fn gemini(pieces: &[&str]) -> Sample {
    let chunk = |piece| gemini_part(json!({"text": piece}));
    Sample {
        protocol: "gemini",
        path: "/v1beta/models/small:streamGenerateContent?alt=sse",
        request: json!({"contents": [{"role": "user", "parts": [{"text": PROMPT}]}]}),
        media_type: SSE,
        text: pieces.iter().map(chunk).collect(),
        end: gemini_end("STOP"),
        error: json!({"error": {"code": 503, "message": "Overloaded", "status": "UNAVAILABLE"}}),
        frame: sse,
    }
}

pub fn ollama_end(reason: &str) -> Vec<Value> {
    vec![
        json!({"model": "small", "done": true, "done_reason": reason, "prompt_eval_count": 12, "eval_count": 3}),
    ]
}

pub fn ollama_chat(pieces: &[&str]) -> Sample {
    let line = |piece| json!({"model": "small", "created_at": "2030-01-01T00:00:00Z", "message": {"role": "assistant", "content": piece}, "done": false});
    Sample {
        protocol: "ollama",
        path: "/api/chat",
        request: json!({"model": "small", "messages": [{"role": "user", "content": PROMPT}]}),
        media_type: "application/x-ndjson",
        text: pieces.iter().map(line).collect(),
        end: ollama_end("stop"),
        error: json!({"error": "Overloaded"}),
        frame: json_lines,
    }
}

fn ollama_generate(pieces: &[&str]) -> Sample {
    let line = |piece| json!({"model": "small", "response": piece, "done": false});
    Sample {
        path: "/api/generate",
        request: json!({"model": "small", "prompt": PROMPT}),
        text: pieces.iter().map(line).collect(),
        ..ollama_chat(pieces)
    }
}
