//! Writes an answer in each API's shape.

mod chat;
mod messages;
mod responses;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::answer::{Answer, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    /// OpenAI's Chat Completions.
    ChatCompletions,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Messages,
}

impl Api {
    pub(crate) const ALL: [Self; 3] = [Self::ChatCompletions, Self::Responses, Self::Messages];

    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::ChatCompletions => "/chat/completions",
            Self::Responses => "/responses",
            Self::Messages => "/messages",
        }
    }
}

pub(crate) struct Writer {
    pub api: Api,
    pub answer: Answer,
    /// Only Chat Completions leaves usage out of a stream unless it is asked for.
    include_usage: bool,
    events_written: u64,
}

impl Writer {
    pub fn new(api: Api, answer: Answer, request: &Value) -> Self {
        let include_usage = request["stream_options"]["include_usage"] == true;
        Self {
            api,
            answer,
            include_usage,
            events_written: 0,
        }
    }

    /// The reply to a request that does not stream.
    pub fn document(&self) -> Value {
        match self.api {
            Api::ChatCompletions => chat::document(&self.answer),
            Api::Responses => responses::document(&self.answer),
            Api::Messages => messages::document(&self.answer),
        }
    }

    /// The SSE frames of one step, which may be none.
    pub fn frames(&mut self, step: Step) -> String {
        let events = match self.api {
            Api::ChatCompletions => chat::events(&self.answer, step, self.include_usage),
            Api::Responses => responses::events(&self.answer, step),
            Api::Messages => messages::events(&self.answer, step),
        };
        let mut frames: String = events.into_iter().map(|event| self.frame(event)).collect();
        if matches!((self.api, step), (Api::ChatCompletions, Step::Finish)) {
            frames.push_str("data: [DONE]\n\n");
        }
        frames
    }

    fn frame(&mut self, mut event: Value) -> String {
        if self.api == Api::Responses {
            event["sequence_number"] = self.events_written.into();
        }
        self.events_written += 1;
        match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        }
    }
}
