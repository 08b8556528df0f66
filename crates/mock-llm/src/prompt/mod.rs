//! What a request asks, whichever API it came by.

mod gemini;

use std::fmt;
use std::fmt::Display;

pub(crate) use gemini::content_text;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::api::Api;
use crate::json::{items, one_or_many};
use crate::structured::OutputFormat;
use crate::tools;

/// How much of a text an error quotes.
const QUOTED_BYTES: usize = 200;

/// The parts of a request that a script can match on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "Prompt")]
pub struct ModelRequest {
    pub model: String,
    pub stream: bool,
    /// The text of the last user message that is more than tool results.
    pub user_text: String,
    /// The tool results with which the conversation ends.
    pub tool_results: Vec<String>,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    /// Whether it asks for JSON: by an output format, or by forcing a call to one tool.
    pub wants_json: bool,
}

/// A field that the request lacks, or has with the wrong type.
#[derive(Debug, thiserror::Error)]
#[error("the request needs `{name}`, {expected}")]
pub(crate) struct MissingField {
    name: &'static str,
    expected: &'static str,
}

impl ModelRequest {
    /// Reads a request to any API. Gemini's has its model and its framing in the URL, so the caller
    /// fills those in.
    pub(crate) fn read(api: Api, request: &Value) -> Result<Self, MissingField> {
        let missing = |name, expected| MissingField { name, expected };
        let offered = tools::offered(api, request);
        let mut prompt = Self {
            tools: offered.iter().map(|tool| tool.name.to_owned()).collect(),
            wants_json: OutputFormat::read(api, request).is_some(),
            ..Self::default()
        };
        if api == Api::Gemini {
            let contents = one_or_many(&request["contents"]);
            if contents.len() == 0 {
                return Err(missing("contents", "a list that is not empty"));
            }
            contents.for_each(|content| prompt.read_content(content));
            return Ok(prompt);
        }
        let model = request["model"].as_str();
        prompt.model = model.ok_or(missing("model", "a string"))?.to_owned();
        prompt.stream = request["stream"] == true;
        match (api, &request["input"], &request["messages"]) {
            (Api::Responses, Value::String(text), _) => prompt.user_text.clone_from(text),
            (Api::Responses, Value::Array(messages), _)
            | (Api::ChatCompletions | Api::Messages, _, Value::Array(messages)) => {
                for message in messages {
                    prompt.read_message(message);
                }
            }
            (Api::Responses, ..) => return Err(missing("input", "a string or a list")),
            _ => return Err(missing("messages", "a list")),
        }
        Ok(prompt)
    }

    fn read_message(&mut self, message: &Value) {
        let content = &message["content"];
        match message["role"].as_str() {
            _ if message["type"] == "function_call_output" => {
                self.tool_results.push(text(&message["output"]))
            }
            Some("tool" | "function") => self.tool_results.push(text(content)),
            Some("user") => {
                let results = items(content).filter(|block| block["type"] == "tool_result");
                self.tool_results = results.map(|block| text(&block["content"])).collect();
                let said = text(content);
                if self.tool_results.is_empty() || !said.is_empty() {
                    self.user_text = said;
                }
            }
            // Frameworks add reminders after a tool's result. They do not count as a turn.
            Some("system" | "developer") => {}
            _ => self.tool_results.clear(),
        }
    }
}

/// Shows everything that a script can match on.
impl Display for ModelRequest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let last = if self.tool_results.is_empty() {
            "no"
        } else {
            "a"
        };
        let tools = if self.tools.is_empty() {
            "none".to_owned()
        } else {
            clipped(&self.tools.join(", "))
        };
        let text = clipped(&self.user_text);
        let model = clipped(&self.model);
        let json = if self.wants_json { "; wants JSON" } else { "" };
        write!(
            out,
            "{text:?} (model {model}; {last} tool result; tools offered: {tools}{json})"
        )
    }
}

/// Shortens a text to the length that an error quotes.
pub(crate) fn clipped(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(QUOTED_BYTES)];
    if start.len() < text.len() {
        format!("{start}…")
    } else {
        start.to_owned()
    }
}

/// Returns the text of a message's content, which is a string or a list of parts.
fn text(content: &Value) -> String {
    let parts = items(content).filter_map(|part| part["text"].as_str());
    content
        .as_str()
        .into_iter()
        .chain(parts)
        .collect::<Vec<_>>()
        .join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn tool_results_count_only_while_they_end_the_conversation() {
        let user = |text| json!({"role": "user", "content": [{"type": "text", "text": text}]});
        let results = [
            (
                Api::ChatCompletions,
                json!({"role": "tool", "content": "4 °C"}),
            ),
            (
                Api::Responses,
                json!({"type": "function_call_output", "output": "4 °C"}),
            ),
            (
                Api::Messages,
                json!({"role": "user", "content": [{"type": "tool_result", "content": "4 °C"}]}),
            ),
        ];
        for (api, result) in results {
            let ending_with = |last: Value| {
                let messages =
                    json!([user("Hello"), user("Weather?"), {"role": "assistant"}, result, last]);
                let prompt = ModelRequest::read(
                    api,
                    &json!({"model": "m", "messages": messages, "input": messages}),
                );
                prompt
                    .map(|prompt| (prompt.user_text, prompt.tool_results.concat()))
                    .unwrap()
            };
            assert_eq!(
                ending_with(json!({"role": "system"})),
                ("Weather?".into(), "4 °C".into())
            );
            assert_eq!(
                ending_with(json!({"role": "assistant"})),
                ("Weather?".into(), String::new())
            );
            assert_eq!(
                ending_with(user("Thanks")),
                ("Thanks".into(), String::new())
            );
        }
    }

    #[test]
    fn a_long_text_is_clipped_between_characters() {
        assert_eq!(clipped(&"語".repeat(100)), format!("{}…", "語".repeat(66)));
    }
}
