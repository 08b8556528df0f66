//! The `delegate_to_a2a_agent` tool, whose work the peers' tools share.

use std::time::Duration;

use a2alab_agent::peer::{CANCEL_TIME, LONGEST_ANSWER};
use a2alab_client::api::{Event, Finding, Message, State, Turn, TurnOptions};
use a2alab_http::Settings;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Exit, Problem};
use a2alab_wire::a2a::request::Waiting;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep_until};

use super::task_status::{TaskView, status_of};
use crate::mcp::context::ToolContext;
use crate::mcp::tool::ToolDefinition;

const DEFAULT_WAIT: Duration = Duration::from_secs(60);

/// Sends a message to an A2A agent, which may bill for it. With wait_for_completion it gives the
/// answer. Otherwise it gives the task's id at once, for get_a2a_task_status.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DelegateToAgent {
    /// The agent: a URL, host:port, a port on localhost, or a peer's name.
    agent_url: String,
    /// What to ask the agent.
    message: String,
    /// Wait until the task is over or asks for input.
    #[serde(default)]
    wait_for_completion: bool,
    /// How long to wait; 60 unless given. The task goes on after that.
    timeout_seconds: Option<f64>,
    /// Continues the conversation of an earlier result.
    context_id: Option<String>,
    /// Answers a task that is input-required.
    task_id: Option<String>,
}

/// A message to an agent that is already chosen.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delegation {
    /// What to ask the agent.
    message: String,
    /// How long to wait; 60 unless given. The task goes on after that.
    timeout_seconds: Option<f64>,
    /// Continues the conversation of an earlier result.
    context_id: Option<String>,
    /// Answers a task that is input-required.
    task_id: Option<String>,
}

/// A task that was started, and how far it got.
#[derive(Serialize, JsonSchema)]
pub struct DelegateOutput {
    agent_url: String,
    /// Null if the agent answered with no task.
    task_id: Option<String>,
    /// The last state that the agent reported.
    status: State,
    /// When the message was sent.
    created_at: String,
    /// Only after waiting. It is `unknown` if there is a `wait_error`.
    #[serde(skip_serializing_if = "Option::is_none")]
    final_status: Option<State>,
    /// Why the waiting ended before the task did.
    #[serde(skip_serializing_if = "Option::is_none")]
    wait_error: Option<String>,
    task: TaskView,
    /// What is wrong with the way that the agent replied. trace_agent says more.
    findings: Vec<Finding>,
}

impl ToolDefinition for DelegateToAgent {
    const NAME: &str = "delegate_to_a2a_agent";
    const TITLE: &str = "Delegate to an A2A agent";
    type Output = DelegateOutput;

    async fn run(
        self,
        context: &ToolContext,
        interrupt: &Interrupt,
    ) -> Result<DelegateOutput, Problem> {
        let delegation = Delegation {
            message: self.message,
            timeout_seconds: self.timeout_seconds,
            context_id: self.context_id,
            task_id: self.task_id,
        };
        delegation
            .run(
                context,
                &self.agent_url,
                None,
                self.wait_for_completion,
                interrupt,
            )
            .await
    }
}

impl Delegation {
    /// Sends the message to `agent`, for its `skill` if one is given. If `waits`, it follows the
    /// task until that ends or the time is up.
    pub async fn run(
        self,
        context: &ToolContext,
        agent: &str,
        skill: Option<&str>,
        waits: bool,
        interrupt: &Interrupt,
    ) -> Result<DelegateOutput, Problem> {
        let settings = context.settings_for(agent)?;
        if self.message.trim().is_empty() {
            return Err(Problem::new("the message is empty", "say what to ask"));
        }
        let timeout = self.timeout()?.min(settings.timeout);
        let deadline = Instant::now() + timeout;
        let timed_out = |what: &str| {
            let help = "raise timeout_seconds; if a message was sent, the agent may still be working on it";
            Problem::new(format_args!("{what} within {timeout:?}"), help).with_exit(Exit::TimedOut)
        };
        let settings = Settings {
            timeout: timeout + CANCEL_TIME,
            ..settings
        };
        let agent = tokio::time::timeout_at(
            deadline,
            interrupt.or_interrupted(context.connect(settings)),
        )
        .await;
        let agent = agent.map_err(|_| timed_out("the agent was not found"))??;

        let message = self.into_message(skill);
        // A blocking send would not name its task in time to leave it or cancel it.
        let waiting = if waits && agent.client.streams() {
            Waiting::Stream
        } else {
            Waiting::ReturnAtOnce
        };
        let created_at = format!("{:.0}", jiff::Timestamp::now());

        let mut turn = agent.start_turn_with(message, waiting, TurnOptions::default());
        let early_stop = follow_turn(&mut turn, waits, deadline, interrupt).await;
        let reply = turn.reply().await?;
        if let Some(reason) = early_stop
            && reply.task_id.is_none()
        {
            return Err(timed_out(&format!(
                "{reason}: the agent gave neither a task nor a whole answer"
            )));
        }

        let status = status_of(reply.state);
        let is_open = !status.is_terminal() && !status.waits_for_user();
        let reason = early_stop.unwrap_or("the agent stopped reporting");
        Ok(DelegateOutput {
            agent_url: agent.client.address(),
            task_id: reply.task_id.clone(),
            status,
            created_at,
            final_status: waits.then_some(if is_open { State::Unknown } else { status }),
            wait_error: (waits && is_open)
                .then(|| format!("{reason}; get_a2a_task_status follows the task")),
            findings: reply.findings.clone(),
            task: reply.into(),
        })
    }

    fn into_message(self, skill: Option<&str>) -> Message {
        let mut message = Message::from(&self.message);
        let prompt = &mut message.prompt;
        // Models often fill an optional argument with an empty text.
        prompt.ids.task = self.task_id.filter(|id| !id.is_empty());
        prompt.ids.context = self.context_id.filter(|id| !id.is_empty());
        if let Some(skill) = skill {
            prompt.metadata.insert("skill".to_owned(), skill.into());
        }
        message
    }

    fn timeout(&self) -> Result<Duration, Problem> {
        match self.timeout_seconds {
            None => Ok(DEFAULT_WAIT),
            Some(seconds) if seconds > 0.0 => {
                Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
            }
            Some(_) => Err(Problem::new(
                "timeout_seconds must be more than 0",
                "leave it out to wait for 60",
            )),
        }
    }
}

/// Reads a turn's events: to its end if `waits`, and otherwise until the task is under way. Returns
/// the reason if a limit made it leave the turn early.
async fn follow_turn(
    turn: &mut Turn,
    waits: bool,
    deadline: Instant,
    interrupt: &Interrupt,
) -> Option<&'static str> {
    let mut size = 0;
    let reason = loop {
        let event = tokio::select! {
            event = turn.next() => event?,
            () = sleep_until(deadline) => break Some("time ran out"),
            () = interrupt.wait() => {
                turn.cancel();
                return None;
            }
        };
        match event {
            Event::State(state) if !waits && !state.to_wire().ends_turn() => break None,
            Event::Text(text) | Event::Progress(text) => size += text.len(),
            _ => {}
        }
        if size > LONGEST_ANSWER {
            break Some("the answer is too long to follow");
        }
    };
    turn.leave();
    reason
}
