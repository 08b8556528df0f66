//! What an event adds to a reply, in terms that belong to no protocol.

use std::borrow::Cow;
use std::ops::Deref;

use schemars::JsonSchema;
use serde::Serialize;

use super::part::{Part, Text};
use crate::json::{Json, Span};
use crate::state::State;

/// One change to a reply.
#[derive(Debug)]
pub enum Delta<'a> {
    Content(Content<'a>),
    Tool(Box<ToolUse>),
    Approval(Box<Approval>),
    /// The task has this state. Only protocols with tasks have it.
    Status(Status<'a>),
    Usage(Usage),
    Error(Box<Error<'a>>),
    /// The reply is over. A protocol with tasks says so by a [`Delta::Status`].
    Finish(StopReason),
    Signal(Signal),
}

/// What an event says beside the reply's content and state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// A reply begins after an earlier one, so a saved file may hold two responses.
    NewReply,
    /// The reply could end here, but the sender may still add to it.
    MoreMayFollow,
    /// The application got state or an event of its own, which it may draw.
    AppData,
}

/// Text, data or files, and where they belong.
#[derive(Debug)]
pub struct Content<'a> {
    pub target: Target<'a>,
    pub parts: Parts<'a>,
    pub metadata: Option<Json<'a>>,
}

/// The place in a reply that some content belongs to.
#[derive(Clone, Debug)]
pub enum Target<'a> {
    Block(Block<'a>),
    /// More of a model's reasoning.
    Reasoning,
    /// A tool's note on how its work goes.
    Progress,
    /// A message, alone or with a status. It may be a token, a snapshot or a whole remark.
    Message {
        id: Option<&'a str>,
        from_user: bool,
    },
    /// An earlier message, which a snapshot of the task lists.
    History {
        from_user: bool,
    },
}

/// A result that is built up under one id, such as an A2A artifact or a model's text.
#[derive(Clone, Debug, Default)]
pub struct Block<'a> {
    pub id: Cow<'a, str>,
    pub name: Option<&'a str>,
    pub description: Option<&'a str>,
    /// The content adds to the block. Otherwise it replaces what the block held.
    pub appends: bool,
    /// The sender says that no more will be added.
    pub is_last: bool,
}

/// The parts of some content. `Cow` would do, but it would make every event's lifetime invariant.
#[derive(Debug)]
pub enum Parts<'a> {
    Borrowed(&'a [Part<'a>]),
    Owned(Vec<Part<'a>>),
}

/// A tool call, a piece of one, or its result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolUse {
    pub is_result: bool,
    /// Set where a call comes in pieces: the position of that call among all the reply's calls.
    pub position: Option<usize>,
    pub id: Option<String>,
    /// Empty in the later pieces of a call.
    pub name: String,
    /// The arguments as JSON text, or the next piece of that text.
    pub arguments: String,
    /// JSON that the provider wants sent back with the call.
    pub provider_data: Option<String>,
}

/// A tool call that waits for a person's decision.
#[derive(Clone, Debug, PartialEq)]
pub struct Approval {
    pub id: String,
    pub tool: String,
    pub arguments: Option<serde_json::Value>,
}

/// A task's state, and when the agent says that it was reached.
#[derive(Clone, Debug)]
pub struct Status<'a> {
    pub state: State,
    /// The state as it was written.
    pub name: Text<'a>,
    pub timestamp: Option<Cow<'a, str>>,
}

/// The tokens that a model reports for one reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Usage {
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

/// An error that was sent in place of an event.
#[derive(Clone, Debug)]
pub struct Error<'a> {
    pub code: Option<Cow<'a, str>>,
    pub message: Cow<'a, str>,
    pub json: Json<'a>,
}

/// Why a model stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StopReason {
    Stop,
    Length,
    ToolCalls,
    ContentFilter,
    Error,
    Other,
}

impl<'a> Delta<'a> {
    /// Content that a reader has made, with no metadata.
    pub fn content(target: Target<'a>, parts: Vec<Part<'a>>) -> Self {
        Self::Content(Content {
            target,
            parts: Parts::Owned(parts),
            metadata: None,
        })
    }

    /// A state that a reader has worked out from the bytes at `span`.
    pub fn state(state: State, span: Span, timestamp: Option<Cow<'a, str>>) -> Self {
        let name = Text {
            value: state.name().into(),
            span,
        };
        Self::Status(Status {
            state,
            name,
            timestamp,
        })
    }

    pub fn error(json: Json<'a>) -> Self {
        Self::Error(Box::new(Error::read(json)))
    }
}

impl Content<'_> {
    /// All its text parts, joined with nothing between them.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::text).collect()
    }

    pub fn is_from_user(&self) -> bool {
        matches!(
            self.target,
            Target::Message {
                from_user: true,
                ..
            } | Target::History { from_user: true }
        )
    }
}

impl<'a> Deref for Parts<'a> {
    type Target = [Part<'a>];

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Borrowed(parts) => parts,
            Self::Owned(parts) => parts,
        }
    }
}

impl<'a> Error<'a> {
    /// Reads an object with `message` and `code`, or a bare string.
    pub fn read(json: Json<'a>) -> Self {
        let mut message = json.get("message").unwrap_or(json).to_text();
        if let Some(detail) = json.get("data").and_then(Json::as_str) {
            message = format!("{message}: {detail}").into();
        }
        Self {
            code: json.get("code").map(Json::to_text),
            message,
            json,
        }
    }
}

impl StopReason {
    /// Sorts a finish reason. Compatible servers and gateways pass on words of their own.
    pub fn read(finish_reason: &str) -> Self {
        match finish_reason
            .to_ascii_lowercase()
            .replace('-', "_")
            .as_str()
        {
            "stop" | "stop_sequence" | "end_turn" | "eos" | "eos_token" => Self::Stop,
            "tool_calls" | "function_call" | "tool_use" => Self::ToolCalls,
            "length"
            | "model_length"
            | "max_tokens"
            | "max_output_tokens"
            | "model_context_window_exceeded" => Self::Length,
            "content_filter"
            | "content_filtered"
            | "prohibited_content"
            | "safety"
            | "recitation"
            | "refusal"
            | "blocklist"
            | "spii"
            | "language"
            | "model_armor"
            | "image_safety"
            | "image_prohibited_content"
            | "image_recitation" => Self::ContentFilter,
            "error"
            | "abort"
            | "insufficient_system_resource"
            | "malformed_function_call"
            | "malformed_response"
            | "unexpected_tool_call"
            | "too_many_tool_calls"
            | "missing_thought_signature"
            | "schema_enforcement_failed" => Self::Error,
            _ => Self::Other,
        }
    }

    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stop => "stop",
            Self::Length => "length",
            Self::ToolCalls => "tool-calls",
            Self::ContentFilter => "content-filter",
            Self::Error => "error",
            Self::Other => "other",
        }
    }
}
