//! The format of a model script. The doc comments here become the descriptions in its schema.

mod fault;
mod values;

use a2alab_wire::values::{FormatVersion, Fraction, Pattern, Pause};
pub use fault::ModelFault;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
pub(crate) use values::Times;
use values::{ModelReplies, Rate};

/// What the model says when it has no script, and when a fault needs some text to spoil.
pub const DEFAULT_TEXT: &str = "This is a scripted reply from the mock model.";

/// What a mock model replies. Each request gets the first reply that matches it and is not used up.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "a2alab model script")]
#[schemars(rename = "Script")]
pub struct ModelScript {
    /// The version of this file format: 1.
    #[serde(rename = "version")]
    #[schemars(with = "Option<u32>")]
    _version: Option<FormatVersion<1>>,
    /// The names that `GET /v1/models` lists; by default `mock`. A request may name any model.
    #[serde(default)]
    pub(crate) models: Vec<String>,
    /// Seeds `chance` and `jitter`.
    #[serde(default)]
    pub(crate) seed: u64,
    /// The pace of every reply.
    #[serde(default)]
    pub(crate) pace: Pace,
    /// In the order in which they are tried.
    #[schemars(with = "Vec<ModelReply>", length(min = 1))]
    pub(crate) replies: ModelReplies,
}

/// One reply, and the requests that get it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Reply")]
pub(crate) struct ModelReply {
    /// The requests that this reply is for. Every condition must hold.
    pub when: Option<PromptCondition>,
    /// How often it may be used: a number or `always`. By default once, or always if it has `when`.
    pub times: Option<Times>,
    /// Sent before the text.
    pub reasoning: Option<String>,
    /// Streamed a word at a time. `{{user_text}}` and `{{tool_result}}` are filled in from the request. If the request asks for JSON, prose is put into a value that fits its schema.
    pub text: Option<String>,
    /// In place of `text`: the exact pieces to stream.
    pub chunks: Vec<String>,
    /// In place of `text`: a value to send as JSON. If the request forces a call to one tool, it is that call's arguments.
    pub json: Option<Value>,
    /// Sent after the text.
    pub tool_calls: Vec<ToolCall>,
    /// Token counts to report in place of the estimates.
    pub usage: ScriptedUsage,
    /// Overrides the script's pace, key by key.
    pub pace: Pace,
    /// What goes wrong.
    pub fault: Option<ModelFault>,
    /// The `Retry-After` of a fault that is an HTTP error.
    pub retry_after: Option<Pause>,
}

/// What a request must have to get a reply.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "When")]
pub(crate) struct PromptCondition {
    /// The last user text contains this. Case matters.
    pub contains: Option<String>,
    /// This regular expression is found in the last user text.
    #[schemars(with = "Option<String>")]
    pub regex: Option<Pattern>,
    /// Whether the last message is a tool's result.
    pub tool_result: Option<bool>,
    /// The request offers the tool of this name.
    pub offers_tool: Option<String>,
    /// Whether the request asks for JSON: by an output format, or by forcing a call to one tool.
    pub wants_json: Option<bool>,
    /// The request names this model.
    pub model: Option<String>,
    /// The share of otherwise matching requests to take, drawn at random.
    #[schemars(with = "Option<f64>", range(min = 0, max = 1))]
    pub chance: Option<Fraction>,
}

/// A call that the model makes to a tool.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ToolCall {
    /// The tool, whether or not the request offers it.
    pub name: String,
    /// A mapping; or a string, which is sent as it is and so may be broken JSON.
    #[serde(default)]
    pub arguments: Value,
    /// By default a fresh one.
    pub id: Option<String>,
}

/// The token counts to report.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Usage")]
pub(crate) struct ScriptedUsage {
    /// By default one for every four bytes of the request.
    pub input_tokens: Option<u32>,
    /// By default one for each piece of reasoning, text and arguments.
    pub output_tokens: Option<u32>,
}

/// How fast a reply is sent.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Pace {
    /// The wait before the first token or an HTTP error.
    pub first_token: Option<Pause>,
    /// The rate of the later tokens; by default as fast as they are read.
    #[schemars(with = "Option<f64>", range(min = 0.001))]
    pub tokens_per_second: Option<Rate>,
    /// Each wait is longer or shorter at random, by up to this share of it.
    #[schemars(with = "Option<f64>", range(min = 0, max = 1))]
    pub jitter: Option<Fraction>,
}

impl ModelScript {
    /// Returns a script that answers every request with `text`.
    pub fn saying(text: &str) -> Self {
        let reply = ModelReply {
            text: Some(text.to_owned()),
            times: Some(Times::Always),
            ..ModelReply::default()
        };
        Self {
            _version: None,
            models: Vec::new(),
            seed: 0,
            pace: Pace::default(),
            replies: ModelReplies(vec![reply]),
        }
    }
}

impl ModelReply {
    pub fn has_content(&self) -> bool {
        self.text.is_some()
            || self.json.is_some()
            || self.reasoning.is_some()
            || !self.chunks.is_empty()
            || !self.tool_calls.is_empty()
    }

    /// Returns the message for a combination of keys that is not allowed.
    fn mistake(&self) -> Option<&'static str> {
        if !self.has_content() && self.fault.is_none() {
            Some("a reply needs `text`, `chunks`, `json`, `reasoning`, `tool_calls` or `fault`")
        } else if self.text.is_some() && !self.chunks.is_empty() {
            Some("a reply has `text` or `chunks`, not both")
        } else if self.json.is_some() && (self.text.is_some() || !self.chunks.is_empty()) {
            Some("a reply with `json` has no `text` or `chunks`")
        } else if self.retry_after.is_some()
            && self.fault.and_then(ModelFault::http_error).is_none()
        {
            Some("`retry_after` needs a `fault` that is an HTTP error, such as `rate-limit`")
        } else {
            None
        }
    }
}

impl Pace {
    /// Fills in the keys that are not set from `fallback`.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            first_token: self.first_token.or(fallback.first_token),
            tokens_per_second: self.tokens_per_second.or(fallback.tokens_per_second),
            jitter: self.jitter.or(fallback.jitter),
        }
    }
}
