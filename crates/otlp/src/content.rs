//! Writes a call's prompts and answers in the JSON of the conventions for generative AI.

use a2alab_check::report::Run;
use a2alab_wire::protocols::{AskedMessage, Speaker};
use serde_json::{Value as Json, json};

use crate::attributes::Attributes;
use crate::proto::Value;

/// The most bytes of one text, and of all the texts of a span.
const MAX_TEXT_SIZE: usize = 32 * 1024;
const MAX_TOTAL_SIZE: usize = 128 * 1024;
/// What the JSON around a text is counted as.
const TEXT_OVERHEAD: usize = 64;

/// Adds what `run` asked, and what `reply` answered.
pub fn add(run: &Run, reply: &Run, attributes: &mut Attributes<'_>) {
    let mut writer = ContentWriter {
        attributes,
        room: MAX_TOTAL_SIZE,
    };
    let asked = run.request.as_deref();
    if let Some(call) = asked.and_then(|asked| asked.tool_call.as_ref()) {
        let arguments = writer.text(&call.arguments.to_string());
        writer.add_text("gen_ai.tool.call.arguments", arguments);
        let result = writer.text(&reply.answer);
        writer.add_text("gen_ai.tool.call.result", result);
        return;
    }
    writer.add_output(reply);
    if let Some(system) = asked.and_then(|asked| asked.system.as_ref()) {
        let parts = writer.text_part(system).into_iter().collect();
        writer.add_list("gen_ai.system_instructions", parts);
    }
    let messages = match (asked, &run.message) {
        (Some(asked), _) => writer.latest_messages(&asked.messages),
        (None, Some(message)) => {
            let parts: Vec<_> = writer.text_part(message).into_iter().collect();
            vec![json!({"role": "user", "parts": parts})]
        }
        (None, None) => Vec::new(),
    };
    writer.add_list("gen_ai.input.messages", messages);
}

/// Adds texts to a span for as long as it has room.
struct ContentWriter<'a, 'm> {
    attributes: &'a mut Attributes<'m>,
    room: usize,
}

impl ContentWriter<'_, '_> {
    fn text(&mut self, text: &str) -> String {
        let text = self.attributes.cut(text, self.room.min(MAX_TEXT_SIZE));
        self.room = self.room.saturating_sub(text.len() + TEXT_OVERHEAD);
        text
    }

    fn add_text(&mut self, key: &str, text: String) {
        self.attributes.add(key, Value::Text(text));
    }

    fn add_list(&mut self, key: &str, items: Vec<Json>) {
        if !items.is_empty() {
            self.add_text(key, Json::Array(items).to_string());
        }
    }

    fn add_output(&mut self, reply: &Run) {
        let mut parts: Vec<_> = self.text_part(&reply.answer).into_iter().collect();
        for call in &reply.tool_calls {
            parts.extend(self.call_part(call.id.as_deref(), &call.name, &call.arguments));
        }
        if parts.is_empty() {
            return;
        }
        let reason = finish_reason(reply).or_else(|| reply.state.clone());
        let reason = self.attributes.short(&reason.unwrap_or_default());
        let message = json!({"role": "assistant", "parts": parts, "finish_reason": reason});
        self.add_list("gen_ai.output.messages", vec![message]);
    }

    /// Returns as many of the last `messages` as there is room for, oldest first.
    fn latest_messages(&mut self, messages: &[AskedMessage]) -> Vec<Json> {
        let mut kept = Vec::new();
        for message in messages.iter().rev() {
            if self.room == 0 {
                break;
            }
            kept.push(self.message(message));
        }
        kept.reverse();
        kept
    }

    fn message(&mut self, message: &AskedMessage) -> Json {
        let mut parts = Vec::new();
        if message.role == Speaker::Tool {
            let id = message.result_of.as_ref().and_then(|call| call.id.as_ref());
            let id = id.map(|id| self.text(id));
            let response = self.text(&message.text);
            parts.push(json!({"type": "tool_call_response", "id": id, "response": response}));
        } else {
            parts.extend(self.text_part(&message.text));
        }
        for call in &message.tool_calls {
            parts.extend(self.call_part(call.id.as_deref(), &call.name, &call.arguments));
        }
        json!({"role": message.role, "parts": parts})
    }

    fn text_part(&mut self, text: &str) -> Option<Json> {
        (!text.is_empty()).then(|| json!({"type": "text", "content": self.text(text)}))
    }

    fn call_part(&mut self, id: Option<&str>, name: &str, arguments: &Json) -> Option<Json> {
        if self.room == 0 {
            return None;
        }
        let id = id.map(|id| self.text(id));
        let name = self.text(name);
        // Arguments that were cut are no longer JSON, and go as a string.
        let text = self.text(&arguments.to_string());
        let arguments = serde_json::from_str(&text).unwrap_or(Json::String(text));
        Some(json!({"type": "tool_call", "id": id, "name": name, "arguments": arguments}))
    }
}

/// Returns why a model stopped, spelled as the conventions do.
pub fn finish_reason(run: &Run) -> Option<String> {
    Some(run.stop_reason?.name().replace('-', "_"))
}
