//! What a model or a tool server was asked.

use a2alab_report::facts::{message_title, request_summary};
use a2alab_wire::protocols::{Asked, AskedCall};
use schemars::JsonSchema;
use serde::Serialize;

use super::clip::{MAX_TEXT_LENGTH, clipped, clipped_to};

/// How many of the latest messages are shown.
const MAX_MESSAGES: usize = 100;
const MAX_TOOLS: usize = 200;
const NAME_LENGTH: usize = 200;
/// If the messages have more bytes than this, each is cut to an equal share of them.
const MAX_BYTES: usize = 256 * 1024;

/// The request to a model or a tool server.
#[derive(Serialize, JsonSchema)]
pub(super) struct AskedView {
    /// Such as "small, 3 messages, 1 tool".
    summary: String,
    /// Those that the model was offered.
    tools: Vec<String>,
    system: Option<String>,
    /// How many messages came before those that are shown.
    earlier: usize,
    messages: Vec<AskedText>,
}

/// A message, or a tool call in one.
#[derive(Serialize, JsonSchema)]
struct AskedText {
    title: String,
    text: String,
}

impl AskedView {
    pub fn of(asked: &Asked) -> Self {
        let mut messages = Vec::new();
        for message in &asked.messages {
            if !message.text.is_empty() || message.tool_calls.is_empty() {
                messages.push(AskedText {
                    title: message_title(message),
                    text: message.text.clone(),
                });
            }
            messages.extend(message.tool_calls.iter().map(AskedText::of_call));
        }
        messages.extend(asked.tool_call.iter().map(AskedText::of_call));
        let earlier = messages.len().saturating_sub(MAX_MESSAGES);
        messages.drain(..earlier);
        let size: usize = messages.iter().map(|message| message.text.len()).sum();
        let share = if size > MAX_BYTES {
            MAX_BYTES / messages.len()
        } else {
            MAX_BYTES
        };
        for message in &mut messages {
            message.title = clipped_to(NAME_LENGTH, &message.title);
            message.text = clipped_to(share.min(MAX_TEXT_LENGTH), &message.text);
        }
        let tools = asked.tools.iter().take(MAX_TOOLS);
        Self {
            summary: clipped_to(NAME_LENGTH, &request_summary(asked)),
            tools: tools.map(|name| clipped_to(NAME_LENGTH, name)).collect(),
            system: asked.system.as_deref().map(clipped),
            earlier,
            messages,
        }
    }
}

impl AskedText {
    fn of_call(call: &AskedCall) -> Self {
        Self {
            title: format!("call of {}", call.name),
            text: call.arguments.to_string(),
        }
    }
}
