//! A case and its steps.

use std::num::NonZeroU32;

use a2alab_wire::values::Fraction;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::chaos::Injection;
use super::expect::Expect;
use super::values::{Located, LocatedName, OneOrMany, Template};

/// One conversation. It has `steps`, or else `send` and `expect` for a single turn.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub(crate) name: String,
    pub(crate) send: Option<Template>,
    pub(crate) expect: Option<Expect>,
    #[serde(default)]
    pub(crate) steps: Vec<Located<CaseStep>>,
    /// Rules that are silenced in this case.
    #[serde(default)]
    pub(crate) allow: OneOrMany<LocatedName>,
    /// How often to play it. By default once.
    pub(crate) repeat: Option<NonZeroU32>,
    /// The share of the repeats that must pass. By default all.
    #[schemars(with = "Option<f64>")]
    pub(crate) pass_rate: Option<Fraction>,
    /// Why it is expected to fail. It then fails the run only if it passes.
    pub(crate) known_failure: Option<String>,
    /// Makes the case a trial. Its `expect` then holds for the run with the fault.
    pub(crate) inject: Option<Located<Injection>>,
    /// False leaves the case out of `a2alab chaos`.
    pub(crate) chaos: Option<bool>,
}

/// One of `send`, `get_task`, `restart`, `probe` and `received`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Step")]
pub(crate) struct CaseStep {
    /// Sends this message, in the case's context, and to its task if that waits for input.
    pub send: Option<Template>,
    /// With `send`: files to attach.
    pub files: OneOrMany<Template>,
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
    pub restart: Option<LocatedName>,
    /// Runs these probes, or `all`. None may fail, and not all may be skipped.
    pub probe: OneOrMany<LocatedName>,
    /// With `probe`: the prompt.
    pub prompt: Option<Template>,
    /// Checks what a service has been sent since the case began.
    pub received: Option<ReceivedCheck>,
}

/// What a service must have received.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Received")]
pub(crate) struct ReceivedCheck {
    /// A scripted mock, or any service whose `${NAME.url}` another one is given.
    pub service: LocatedName,
    /// Only the calls of this service count.
    pub from: Option<LocatedName>,
    /// How many messages to an agent, tool calls to an MCP server, or other requests. By default at
    /// least one.
    pub count: Option<Located<usize>>,
    /// The most that there may be. Alone, it also allows none.
    pub max_count: Option<Located<usize>>,
    /// The most tokens that a model may report for them together.
    #[serde(default)]
    pub max_tokens: TokenLimits,
    /// Each is in one of them.
    #[serde(default)]
    pub contains: OneOrMany<Template>,
    /// None is in any of them.
    #[serde(default)]
    pub absent: OneOrMany<Template>,
}

/// The most tokens of each kind.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Tokens")]
pub(crate) struct TokenLimits {
    pub input: Option<Located<u64>>,
    pub output: Option<Located<u64>>,
    /// Input and output together.
    pub total: Option<Located<u64>>,
}

impl ReceivedCheck {
    /// Returns whether the calls of `caller` to `service` count.
    pub fn is_about(&self, caller: &str, service: &str) -> bool {
        self.service.value == service && self.from.as_ref().is_none_or(|from| from.value == caller)
    }

    /// Returns whether it asks what a mock's own journal does not tell.
    pub fn needs_a_tap(&self) -> bool {
        let TokenLimits {
            input,
            output,
            total,
        } = &self.max_tokens;
        self.from.is_some() || input.is_some() || output.is_some() || total.is_some()
    }
}

/// The one thing that a step does.
pub(crate) enum StepAction<'a> {
    Send(&'a Template),
    GetTask,
    Restart(&'a LocatedName),
    Probe,
    Received(&'a ReceivedCheck),
}

/// Why the keys of a step do not go together.
#[derive(Debug, thiserror::Error)]
pub(crate) enum StepError {
    #[error("a step has exactly one of send, get_task, restart, probe and received")]
    NotOneAction,
    #[error("files, data, metadata and stream go with send")]
    MessageDetailsWithoutSend,
    #[error("expect goes with send or get_task")]
    ExpectWithoutReply,
    #[error("prompt goes with probe")]
    PromptWithoutProbe,
}

impl CaseStep {
    /// Returns what the step does, after checking that its other keys go with that action.
    pub fn action(&self) -> Result<StepAction<'_>, StepError> {
        let has_probes = !self.probe.0.is_empty();
        let candidates = [
            self.send.as_ref().map(StepAction::Send),
            self.get_task.then_some(StepAction::GetTask),
            self.restart.as_ref().map(StepAction::Restart),
            has_probes.then_some(StepAction::Probe),
            self.received.as_ref().map(StepAction::Received),
        ];
        let mut actions = candidates.into_iter().flatten();
        let action = actions.next().ok_or(StepError::NotOneAction)?;
        if actions.next().is_some() {
            return Err(StepError::NotOneAction);
        }

        let has_message_details = !self.files.0.is_empty()
            || self.data.is_some()
            || !self.metadata.is_empty()
            || self.stream.is_some();
        if has_message_details && self.send.is_none() {
            return Err(StepError::MessageDetailsWithoutSend);
        }
        if self.expect.is_some() && self.send.is_none() && !self.get_task {
            return Err(StepError::ExpectWithoutReply);
        }
        if self.prompt.is_some() && !has_probes {
            return Err(StepError::PromptWithoutProbe);
        }
        Ok(action)
    }
}
