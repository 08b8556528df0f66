//! The exchange with the model in one task: the prompt, the replies and the tool calls.
//!
//! These types are stored as JSON in the `work` column, so changing a field needs a migration.

use a2alab_wire::a2a::extension::DEPTH;
use a2alab_wire::a2a::types::{File, FileContent, Message, Part};
use a2alab_wire::event::Approval;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// How deeply JSON from a user or the model may nest.
///
/// This leaves room for the task around it, within the 128 levels that JSON readers allow.
pub(crate) const MAX_JSON_DEPTH: usize = 64;

/// What the model has been asked in one task, and what it has replied.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Dialogue {
    pub prompt: String,
    /// How many agents passed the request on before it came here.
    pub depth: u32,
    pub rounds: Vec<ModelRound>,
}

/// One reply of the model, with the tool calls that it asks for.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ModelRound {
    pub text: String,
    /// The reasoning before the calls. Some servers refuse a result unless it is sent back.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    pub calls: Vec<RequestedCall>,
}

/// A tool call that the model has asked for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RequestedCall {
    /// The model's id for the call, which need not be unique.
    pub id: String,
    /// The agent's unique id for the call, by which a person approves or denies it.
    pub operation_id: String,
    pub tool: String,
    /// The arguments as the model wrote them, which need not be valid JSON.
    pub arguments: String,
    /// JSON that Gemini must get back. It is kept as text, so it adds no depth to what is stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra_content: Option<String>,
    pub stage: CallStage,
}

/// How far a tool call has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CallStage {
    /// The call waits for a person's decision.
    Waiting,
    /// The call may run. This is stored before the tool starts, and a call that is recovered in
    /// this stage is not started again, so no call runs twice.
    Running,
    /// The call is over, and this text is sent to the model as its result.
    Done(String),
}

/// Why the arguments of a tool call cannot be used.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ArgumentsError {
    #[error("the arguments are not JSON: {0}")]
    NotJson(serde_json::Error),
    #[error("the arguments nest too deeply")]
    TooDeep,
    #[error("the arguments are not a JSON object")]
    NotObject,
}

impl Dialogue {
    /// Starts a dialogue whose prompt is the text of all of the message's parts.
    pub fn new(message: &Message) -> Self {
        // Numbers in metadata may come as doubles.
        let depth = message.metadata.get(DEPTH).and_then(Value::as_f64);
        let texts: Vec<_> = message.parts.iter().map(part_as_text).collect();
        Self {
            prompt: texts.join("\n"),
            depth: depth.unwrap_or_default() as u32,
            rounds: Vec::new(),
        }
    }

    /// Returns the tool calls of the latest round.
    pub fn latest_calls(&self) -> &[RequestedCall] {
        self.rounds.last().map_or(&[], |round| &round.calls)
    }

    pub fn latest_calls_mut(&mut self) -> &mut [RequestedCall] {
        self.rounds
            .last_mut()
            .map_or(&mut [], |round| &mut round.calls)
    }

    /// Lists the calls that wait for a decision, as clients are shown them.
    pub fn waiting_calls(&self) -> Vec<Approval> {
        self.latest_calls()
            .iter()
            .filter(|call| call.stage == CallStage::Waiting)
            .map(|call| Approval {
                id: call.operation_id.clone(),
                tool: call.tool.clone(),
                arguments: call.read_arguments().ok().map(Value::Object),
            })
            .collect()
    }

    /// Joins the text of all rounds, with a blank line between them.
    pub fn answer(&self) -> String {
        let texts: Vec<_> = self
            .rounds
            .iter()
            .map(|round| round.text.as_str())
            .filter(|text| !text.trim().is_empty())
            .collect();
        texts.join("\n\n")
    }
}

impl RequestedCall {
    /// Makes a call with a new operation id, which also stands in for an empty `id`.
    pub fn new(id: &str) -> Self {
        let operation_id = format!("op_{}", uuid::Uuid::new_v4().simple());
        let id = if id.is_empty() { &operation_id } else { id };
        Self {
            id: id.to_owned(),
            operation_id,
            tool: String::new(),
            arguments: String::new(),
            extra_content: None,
            stage: CallStage::Waiting,
        }
    }

    /// Parses the arguments as a JSON object. Blank text counts as an empty one.
    pub fn read_arguments(&self) -> Result<Map<String, Value>, ArgumentsError> {
        if self.arguments.trim().is_empty() {
            return Ok(Map::new());
        }
        let json = serde_json::from_str(&self.arguments).map_err(ArgumentsError::NotJson)?;
        if json_depth(&json) > MAX_JSON_DEPTH {
            return Err(ArgumentsError::TooDeep);
        }
        match json {
            Value::Object(arguments) => Ok(arguments),
            _ => Err(ArgumentsError::NotObject),
        }
    }
}

impl CallStage {
    /// Ends a call with a result that tells the model why it failed.
    pub fn failed(cause: impl std::fmt::Display) -> Self {
        Self::Done(format!("The call failed: {cause}"))
    }
}

/// Returns whether a message's JSON is so deep that a stored task with it could not be read back.
pub(crate) fn nests_too_deeply(message: &Message) -> bool {
    let data = message.parts.iter().filter_map(|part| match part {
        Part::Data(data) => Some(data),
        _ => None,
    });
    data.chain(message.metadata.values())
        .any(|json| json_depth(json) > MAX_JSON_DEPTH)
}

/// Counts the levels of arrays and objects. The JSON parser's own limit bounds the recursion.
fn json_depth(json: &Value) -> usize {
    match json {
        Value::Array(items) => 1 + items.iter().map(json_depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(json_depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Writes a part as text, which is all that the model takes. A file's URL is never fetched.
fn part_as_text(part: &Part) -> String {
    match part {
        Part::Text(text) => text.clone(),
        Part::Data(data) => data.to_string(),
        Part::RawData(data) => data.to_string(),
        Part::File(File { name, content, .. }) => {
            let name = name.as_deref().unwrap_or("with no name");
            let content = match content {
                FileContent::Bytes(bytes) => str::from_utf8(bytes).unwrap_or("(not text)"),
                FileContent::Url(url) => url,
                FileContent::Unreadable => "(unreadable)",
            };
            format!("File {name}:\n{content}")
        }
    }
}
