//! Writes a completion in each API's shape.

mod chat;
mod gemini;
mod messages;
mod responses;

use a2alab_wire::frames::write;
use serde_json::Value;

use crate::api::{Api, Framing};
use crate::completion::{Completion, StreamStep};

/// The signature of the model's thinking. Clients send it back, and some drop a block that has none.
const SIGNATURE: &str = "bW9jaw==";

/// Writes one completion for the API that was called.
pub(crate) struct ApiWriter {
    pub api: Api,
    pub framing: Framing,
    pub completion: Completion,
    /// Only Chat Completions leaves usage out of a stream unless it is asked for.
    include_usage: bool,
    events_written: u64,
}

impl ApiWriter {
    pub fn new(api: Api, framing: Framing, completion: Completion, request: &Value) -> Self {
        let include_usage = request["stream_options"]["include_usage"] == true;
        Self {
            api,
            framing,
            completion,
            include_usage,
            events_written: 0,
        }
    }

    /// Returns the body for a request that does not stream.
    pub fn document(&self) -> Value {
        match self.api {
            Api::ChatCompletions => chat::document(&self.completion),
            Api::Responses => responses::document(&self.completion),
            Api::Messages => messages::document(&self.completion),
            Api::Gemini => gemini::document(&self.completion),
        }
    }

    /// Returns the frames of one step, which may be none.
    pub fn frames(&mut self, step: StreamStep) -> String {
        let events = match self.api {
            Api::ChatCompletions => chat::events(&self.completion, step, self.include_usage),
            Api::Responses => responses::events(&self.completion, step),
            Api::Messages => messages::events(&self.completion, step),
            Api::Gemini => gemini::events(&self.completion, step),
        };
        let mut frames: String = events.into_iter().map(|event| self.frame(event)).collect();
        match (self.api, self.framing, step) {
            (Api::ChatCompletions, _, StreamStep::Finish) => {
                frames.push_str(&write::event("[DONE]"));
            }
            (_, Framing::JsonArray, StreamStep::Start) => frames.insert(0, '['),
            (
                _,
                Framing::JsonArray,
                StreamStep::Finish | StreamStep::Fail | StreamStep::Malformed,
            ) => frames.push(']'),
            _ => {}
        }
        frames
    }

    fn frame(&mut self, mut event: Value) -> String {
        if self.api == Api::Responses {
            event["sequence_number"] = self.events_written.into();
        }
        self.events_written += 1;
        if self.framing == Framing::JsonArray {
            let separator = if self.events_written == 1 {
                ""
            } else {
                ",\r\n"
            };
            return format!("{separator}{event}");
        }
        match event["type"].as_str() {
            Some(name) => write::named_event(name, &event),
            None => write::event(&event),
        }
    }
}
