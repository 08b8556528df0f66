//! Writes a completion in each API's shape.

mod chat;
mod messages;
mod responses;

use a2alab_wire::frames::write;
use serde_json::Value;

use crate::api::Api;
use crate::completion::{Completion, StreamStep};

/// Writes one completion for the API that was called.
pub(crate) struct ApiWriter {
    pub api: Api,
    pub completion: Completion,
    /// Only Chat Completions leaves usage out of a stream unless it is asked for.
    include_usage: bool,
    events_written: u64,
}

impl ApiWriter {
    pub fn new(api: Api, completion: Completion, request: &Value) -> Self {
        let include_usage = request["stream_options"]["include_usage"] == true;
        Self {
            api,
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
        }
    }

    /// Returns the SSE frames of one step, which may be none.
    pub fn frames(&mut self, step: StreamStep) -> String {
        let events = match self.api {
            Api::ChatCompletions => chat::events(&self.completion, step, self.include_usage),
            Api::Responses => responses::events(&self.completion, step),
            Api::Messages => messages::events(&self.completion, step),
        };
        let mut frames: String = events.into_iter().map(|event| self.frame(event)).collect();
        if matches!((self.api, step), (Api::ChatCompletions, StreamStep::Finish)) {
            frames.push_str(&write::event("[DONE]"));
        }
        frames
    }

    fn frame(&mut self, mut event: Value) -> String {
        if self.api == Api::Responses {
            event["sequence_number"] = self.events_written.into();
        }
        self.events_written += 1;
        match event["type"].as_str() {
            Some(name) => write::named_event(name, &event),
            None => write::event(&event),
        }
    }
}
