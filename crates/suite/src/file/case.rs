//! A case and its steps.

use std::num::NonZeroU32;

use a2alab_wire::values::Fraction;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{At, Expect, Many, Named, Text};

/// One conversation. It has `steps`, or else `send` and `expect` for a single turn.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    pub send: Option<Text>,
    pub expect: Option<Expect>,
    #[serde(default)]
    pub steps: Vec<At<Step>>,
    /// Rules that are silenced in this case.
    #[serde(default)]
    pub allow: Many<Named>,
    /// How often to play it. By default once.
    pub repeat: Option<NonZeroU32>,
    /// The share of the repeats that must pass. By default all.
    #[schemars(with = "Option<f64>")]
    pub pass_rate: Option<Fraction>,
    /// Why it is expected to fail. It then fails the run only if it passes.
    pub known_failure: Option<String>,
}

/// One of `send`, `get_task`, `restart`, `probe` and `received`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    /// Sends this message, in the case's context, and to its task if that waits for input.
    pub send: Option<Text>,
    /// With `send`: files to attach.
    pub files: Many<Text>,
    /// With `send`: a data part to attach.
    pub data: Option<Value>,
    /// With `send`: the message's metadata.
    pub metadata: Map<String, Value>,
    /// With `send`: false makes it a blocking send.
    pub stream: Option<bool>,
    /// With `send` or `get_task`.
    pub expect: Option<Expect>,
    /// Gets the latest task as the agent has stored it. With no `expect`, it must equal the reply.
    pub get_task: bool,
    /// Kills this service, and starts it again with the same port and home.
    pub restart: Option<Named>,
    /// Runs these probes, or `all`. None may fail.
    pub probe: Many<Named>,
    /// With `probe`: the prompt.
    pub prompt: Option<Text>,
    /// Checks what a mock has been sent since the case began.
    pub received: Option<Received>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Received {
    /// A scripted `mock`, or a `mock_llm`.
    pub service: Named,
    /// How many messages, or requests to the model. By default at least one.
    pub count: Option<At<usize>>,
    /// Each is in one of them.
    #[serde(default)]
    pub contains: Many<Text>,
    /// None is in any of them.
    #[serde(default)]
    pub absent: Many<Text>,
}

pub enum Action<'a> {
    Send(&'a Text),
    GetTask,
    Restart(&'a Named),
    Probe,
    Received(&'a Received),
}

impl Step {
    pub fn action(&self) -> Result<Action<'_>, &'static str> {
        let actions = [
            self.send.as_ref().map(Action::Send),
            self.get_task.then_some(Action::GetTask),
            self.restart.as_ref().map(Action::Restart),
            (!self.probe.0.is_empty()).then_some(Action::Probe),
            self.received.as_ref().map(Action::Received),
        ];
        let has_message_details = !self.files.0.is_empty()
            || self.data.is_some()
            || !self.metadata.is_empty()
            || self.stream.is_some();
        match <[_; 1]>::try_from(actions.into_iter().flatten().collect::<Vec<_>>()) {
            Err(_) => Err("a step has exactly one of send, get_task, restart, probe and received"),
            Ok(_) if has_message_details && self.send.is_none() => {
                Err("files, data, metadata and stream go with send")
            }
            Ok(_) if self.expect.is_some() && self.send.is_none() && !self.get_task => {
                Err("expect goes with send or get_task")
            }
            Ok(_) if self.prompt.is_some() && self.probe.0.is_empty() => {
                Err("prompt goes with probe")
            }
            Ok([action]) => Ok(action),
        }
    }
}
