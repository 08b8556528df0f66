//! What the model has been asked and has said in one task. It is stored, so a change needs a migration.

use a2alab_wire::a2a::extension::DEPTH;
use a2alab_wire::a2a::types::{File, FileContent, Message, Part};
use a2alab_wire::event::Approval;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Leaves room for the task around a piece of JSON, within the 128 levels that readers allow.
pub(crate) const DEEPEST_JSON: usize = 64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Work {
    pub prompt: String,
    /// How many agents passed the request on.
    pub depth: u32,
    pub rounds: Vec<Round>,
}

/// One reply of the model.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Round {
    pub text: String,
    /// Some servers refuse a tool's result unless the reasoning before the call is sent back.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    pub calls: Vec<Call>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Call {
    /// The model's name for the call, which need not be unique.
    pub id: String,
    pub operation_id: String,
    pub tool: String,
    /// As the model wrote them.
    pub arguments: String,
    /// JSON that Gemini must get back. As text, it adds no depth to what is stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra_content: Option<String>,
    pub stage: Stage,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Stage {
    Waiting,
    /// Stored before the tool starts, and never started from storage: that is why none runs twice.
    Running,
    /// With what the model is told.
    Done(String),
}

impl Work {
    pub fn new(message: &Message) -> Self {
        // Numbers in metadata may come as doubles.
        let depth = message
            .metadata
            .get(DEPTH)
            .and_then(Value::as_f64)
            .unwrap_or_default() as u32;
        let prompt = message
            .parts
            .iter()
            .map(as_text)
            .collect::<Vec<_>>()
            .join("\n");
        Self {
            prompt,
            depth,
            rounds: Vec::new(),
        }
    }

    /// Those of the latest round.
    pub fn calls(&self) -> &[Call] {
        self.rounds.last().map_or(&[], |round| &round.calls)
    }

    pub fn calls_mut(&mut self) -> &mut [Call] {
        self.rounds
            .last_mut()
            .map_or(&mut [], |round| &mut round.calls)
    }

    pub fn waiting(&self) -> Vec<Approval> {
        let waiting = self
            .calls()
            .iter()
            .filter(|call| call.stage == Stage::Waiting);
        let approval = |call: &Call| Approval {
            id: call.operation_id.clone(),
            tool: call.tool.clone(),
            arguments: call.read_arguments().ok().map(Value::Object),
        };
        waiting.map(approval).collect()
    }

    pub fn answer(&self) -> String {
        let texts = self.rounds.iter().map(|round| round.text.as_str());
        texts
            .filter(|text| !text.trim().is_empty())
            .collect::<Vec<_>>()
            .join("\n\n")
    }
}

impl Call {
    /// With no `id`, the operation's serves.
    pub fn new(id: &str) -> Self {
        let operation_id = format!("op_{}", uuid::Uuid::new_v4().simple());
        let id = if id.is_empty() { &operation_id } else { id }.to_owned();
        Self {
            id,
            operation_id,
            tool: String::new(),
            arguments: String::new(),
            extra_content: None,
            stage: Stage::Waiting,
        }
    }

    pub fn read_arguments(&self) -> Result<Map<String, Value>, String> {
        if self.arguments.trim().is_empty() {
            return Ok(Map::new());
        }
        match serde_json::from_str(&self.arguments) {
            Ok(json) if nesting(&json) > DEEPEST_JSON => {
                Err("the arguments nest too deeply".to_owned())
            }
            Ok(Value::Object(arguments)) => Ok(arguments),
            Ok(_) => Err("the arguments are not a JSON object".to_owned()),
            Err(error) => Err(format!("the arguments are not JSON: {error}")),
        }
    }
}

impl Stage {
    pub fn failed(cause: &str) -> Self {
        Self::Done(format!("The call failed: {cause}"))
    }
}

/// A task that held it could not be read back.
pub(crate) fn nests_too_deeply(message: &Message) -> bool {
    let data = message.parts.iter().filter_map(|part| {
        if let Part::Data(data) = part {
            Some(data)
        } else {
            None
        }
    });
    data.chain(message.metadata.values())
        .any(|json| nesting(json) > DEEPEST_JSON)
}

/// The parser has bounded the depth.
fn nesting(json: &Value) -> usize {
    match json {
        Value::Array(items) => 1 + items.iter().map(nesting).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(nesting).max().unwrap_or(0),
        _ => 0,
    }
}

/// The model takes only text, and a file's URL is never fetched.
fn as_text(part: &Part) -> String {
    match part {
        Part::Text(text) => text.clone(),
        Part::Data(data) => data.to_string(),
        Part::File(File { name, content, .. }) => {
            let shown = match content {
                FileContent::Bytes(bytes) => str::from_utf8(bytes).unwrap_or("(not text)"),
                FileContent::Url(url) => url,
                FileContent::Unreadable => "(unreadable)",
            };
            format!(
                "File {}:\n{shown}",
                name.as_deref().unwrap_or("with no name")
            )
        }
    }
}
