//! The `trace_agent` tool.

use std::path::Path;

use a2alab_agent::peer::CANCEL_TIME;
use a2alab_check::report::Run;
use a2alab_client::Prompt;
use a2alab_client::api::Agent;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{AgentLookup, CaptureFile, Exit, Problem, Tracer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::check::JudgedRun;
use crate::console::print_problem;
use crate::mcp::context::ToolContext;
use crate::mcp::tool::ToolDefinition;

/// Streams one message to an A2A agent and judges the reply: the answer that users really end up
/// with, its timings, and each fault with its fix. Use it to debug an agent, and again to check a
/// fix.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TraceAgent {
    /// The agent: a URL, host:port, a port on localhost, or a peer's name.
    agent_url: String,
    /// What to send; an example from the agent's card unless given.
    message: Option<String>,
    /// Continues the conversation of an earlier result.
    context_id: Option<String>,
}

/// The verdict on one traced message.
#[derive(Serialize, JsonSchema)]
pub struct TraceOutput {
    #[serde(flatten)]
    judged: JudgedRun,
    /// The saved file, for check_capture and compare_agents. Null unless the user gave --save.
    capture: Option<String>,
}

impl ToolDefinition for TraceAgent {
    const NAME: &str = "trace_agent";
    const TITLE: &str = "Trace an A2A agent";
    type Output = TraceOutput;

    async fn run(
        self,
        context: &ToolContext,
        interrupt: &Interrupt,
    ) -> Result<TraceOutput, Problem> {
        let settings = context.settings_for(&self.agent_url)?;
        let capture = context.captures.as_deref().map(new_capture).transpose()?;
        let mut tracer = Tracer::new(context.options.clone(), capture, interrupt.clone());
        let agent = match tracer.connect(settings).await? {
            AgentLookup::Found(agent) => agent,
            AgentLookup::Failed(run) => return Err(Problem::of_run(&run)),
            AgentLookup::Interrupted => return Err(Problem::interrupted()),
        };
        let texts = a2alab_runner::texts_or_example(self.message.as_slice(), &agent);
        let mut prompt = Prompt::of_text(&texts.concat());
        prompt.ids.context = self.context_id.filter(|id| !id.is_empty());
        let run = tracer
            .start(&agent, agent.send_request(prompt))
            .finish()
            .await;
        cancel_if_interrupted(agent.into(), &run).await;
        if matches!(
            Exit::of_live(&run),
            Exit::Unreachable | Exit::CredentialsRefused
        ) {
            return Err(Problem::of_run(&run));
        }
        // The message is paid for, so a full disk does not cost the verdict too.
        let capture = tracer.finish().inspect_err(print_problem).ok().flatten();
        Ok(TraceOutput {
            judged: run.into(),
            capture: capture
                .and_then(|saved| saved.path)
                .map(|path| path.display().to_string()),
        })
    }
}

fn new_capture(folder: &Path) -> Result<CaptureFile, Problem> {
    let name = a2alab_runner::capture_name(jiff::Timestamp::now(), "trace");
    CaptureFile::create(&folder.join(name))
}

async fn cancel_if_interrupted(agent: Agent, run: &Run) {
    if Exit::of_live(run) == Exit::Interrupted
        && let Some(id) = &run.task_id
    {
        _ = tokio::time::timeout(CANCEL_TIME, agent.cancel(id)).await;
    }
}
