//! What a request asks of a model or a tool server, in terms that belong to no protocol.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

/// What a model or a tool server was asked. Images and files are left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "Request")]
pub struct Asked {
    /// The model's name.
    pub model: Option<String>,
    /// The system prompt. Several are joined by a blank line.
    pub system: Option<String>,
    /// The conversation, oldest first.
    pub messages: Vec<AskedMessage>,
    /// How many images, sounds and files the messages have.
    pub attachments: usize,
    /// The most tokens that the reply may have.
    pub max_tokens: Option<u64>,
    /// The names of the tools that the model was offered.
    pub tools: Vec<String>,
    /// The earlier reply after which the provider carries on, so that `messages` lacks the history.
    pub previous_response_id: Option<String>,
    /// The method that a tool server was called with.
    pub method: Option<String>,
    /// The tool that a tool server was asked to run.
    pub tool_call: Option<AskedCall>,
    /// The id that the reply must repeat.
    #[serde(skip)]
    pub rpc_id: Option<Value>,
}

/// One message to a model. Each result of a tool is a message of its own.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "RequestMessage")]
pub struct AskedMessage {
    pub role: Speaker,
    /// Its texts, joined by line breaks.
    pub text: String,
    /// The calls that the model made in this message.
    pub tool_calls: Vec<AskedCall>,
    /// The call that this message is the result of, if its role is `tool`.
    pub result_of: Option<ResultOf>,
}

/// Who a message is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    User,
    Assistant,
    Tool,
}

/// A tool call in a request.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "RequestToolCall")]
pub struct AskedCall {
    pub id: Option<String>,
    pub name: String,
    /// Null if there are none, and a string if they are not JSON.
    pub arguments: Value,
}

/// The call that a result answers. A protocol names it by its id, by its tool, or by both.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct ResultOf {
    pub id: Option<String>,
    pub name: Option<String>,
    /// The request flags the result as a failure.
    pub is_error: bool,
}

impl Asked {
    /// The user's latest text.
    pub fn prompt(&self) -> Option<&str> {
        let mut messages = self.messages.iter();
        let latest =
            messages.rfind(|message| message.role == Speaker::User && !message.text.is_empty())?;
        Some(&latest.text)
    }

    /// Starts with the name of the model in `body`.
    pub(super) fn of_model(body: &Value) -> Self {
        Self {
            model: string(&body["model"]),
            attachments: attachments_in(body),
            max_tokens: max_tokens_in(body),
            ..Self::default()
        }
    }

    pub(super) fn add_system(&mut self, text: &str) {
        match &mut self.system {
            _ if text.is_empty() => {}
            Some(system) => *system += &format!("\n\n{text}"),
            None => self.system = Some(text.to_owned()),
        }
    }

    /// Adds a message under the role that the protocol gives it. One that holds nothing is left out.
    pub(super) fn add_message(&mut self, role: &str, text: String, tool_calls: Vec<AskedCall>) {
        let role = match role {
            "system" | "developer" => return self.add_system(&text),
            _ if text.is_empty() && tool_calls.is_empty() => return,
            "assistant" | "model" => Speaker::Assistant,
            _ => Speaker::User,
        };
        self.messages.push(AskedMessage {
            role,
            text,
            tool_calls,
            result_of: None,
        });
    }

    pub(super) fn add_result(&mut self, id: &Value, name: &Value, text: String, is_error: bool) {
        self.messages.push(AskedMessage {
            role: Speaker::Tool,
            text,
            tool_calls: Vec::new(),
            result_of: Some(ResultOf {
                id: string(id),
                name: string(name),
                is_error,
            }),
        });
    }

    /// Adds a list of tools. One that the provider has built in may have only a type.
    pub(super) fn add_tools(&mut self, tools: &Value) {
        for tool in items(tools) {
            let names = [
                &tool["function"]["name"],
                &tool["custom"]["name"],
                &tool["name"],
                &tool["type"],
            ];
            self.tools.extend(names.into_iter().find_map(string));
        }
    }
}

impl Speaker {
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Tool => "tool",
        }
    }
}

impl AskedCall {
    /// `arguments` may be JSON, or a string that holds JSON.
    pub(super) fn new(id: &Value, name: &Value, arguments: &Value) -> Self {
        let parsed = arguments
            .as_str()
            .and_then(|text| crate::json::parse_within_limit(text.as_bytes()));
        Self {
            id: string(id),
            name: string(name).unwrap_or_default(),
            arguments: parsed.unwrap_or_else(|| arguments.clone()),
        }
    }
}

/// Reads the limit on a reply's tokens, in the terms of any API.
fn max_tokens_in(body: &Value) -> Option<u64> {
    const PLACES: [&str; 6] = [
        "/max_tokens",
        "/max_completion_tokens",
        "/max_output_tokens",
        "/generationConfig/maxOutputTokens",
        "/generation_config/max_output_tokens",
        "/options/num_predict",
    ];
    PLACES
        .iter()
        .find_map(|place| body.pointer(place)?.as_u64())
}

/// Counts the parts that hold an image, a sound or a file, in the terms of any API.
fn attachments_in(json: &Value) -> usize {
    const TYPES: [&str; 7] = [
        "image",
        "image_url",
        "input_image",
        "input_audio",
        "file",
        "input_file",
        "document",
    ];
    const KEYS: [&str; 4] = ["inlineData", "inline_data", "fileData", "file_data"];
    match json {
        Value::Array(items) => items.iter().map(attachments_in).sum(),
        Value::Object(_) if TYPES.iter().any(|name| json["type"] == *name) => 1,
        Value::Object(fields) if KEYS.iter().any(|key| fields.contains_key(*key)) => 1,
        Value::Object(_) => {
            let lists = ["messages", "input", "contents", "content", "parts"];
            let inside: usize = lists.iter().map(|key| attachments_in(&json[key])).sum();
            inside + json["images"].as_array().map_or(0, Vec::len)
        }
        _ => 0,
    }
}

/// The text of some content, which is a string or a list of parts. Reasoning is left out.
pub(super) fn text_of(content: &Value) -> String {
    if let Some(text) = content.as_str() {
        return text.to_owned();
    }
    let texts: Vec<_> = items(content)
        .filter(|part| part["thought"] != true)
        .filter_map(|part| part["text"].as_str().or(part["refusal"].as_str()))
        .collect();
    texts.join("\n")
}

/// The items of a list. Any other value but null counts as a list of one, as some APIs allow.
pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    match list {
        Value::Array(items) => items.iter(),
        Value::Null => [].iter(),
        single => std::slice::from_ref(single).iter(),
    }
}

pub(super) fn string(json: &Value) -> Option<String> {
    json.as_str().map(str::to_owned)
}
