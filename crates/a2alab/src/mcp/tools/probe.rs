//! The `probe_agent` tool.

use a2alab_probe::{ProbeOutcome, ProbeReport};
use a2alab_runner::Problem;
use a2alab_runner::signals::Interrupt;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::console::Console;
use crate::mcp::context::ToolContext;
use crate::mcp::tool::ToolDefinition;
use crate::workflows::probe::ProbePlan;

/// Tests behaviour of an A2A agent that one stream cannot show: auth, bad requests, cancel,
/// resubscribe and more. All probes together send about 30 messages, each of which the agent may
/// bill.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProbeAgent {
    /// The agent: a URL, host:port, a port on localhost, or a peer's name.
    agent_url: String,
    /// The prompt. One that takes a few seconds lets cancel and resubscribe be tested.
    message: Option<String>,
    /// Run only these probes.
    #[serde(default)]
    #[schemars(schema_with = "probe_ids")]
    only: Vec<String>,
}

/// The outcomes of the probes.
#[derive(Serialize, JsonSchema)]
pub struct ProbeOutput {
    /// No probe failed, no rule found an error, all could be run, and not all were skipped.
    passed: bool,
    #[serde(flatten)]
    report: ProbeReport,
}

fn probe_ids(_: &mut SchemaGenerator) -> Schema {
    let ids: Vec<_> = a2alab_probe::ALL.iter().map(|probe| probe.id).collect();
    json_schema!({"type": "array", "items": {"type": "string", "enum": ids}})
}

impl ToolDefinition for ProbeAgent {
    const NAME: &str = "probe_agent";
    const TITLE: &str = "Probe an A2A agent";
    type Output = ProbeOutput;

    async fn run(
        self,
        context: &ToolContext,
        interrupt: &Interrupt,
    ) -> Result<ProbeOutput, Problem> {
        let only = self
            .only
            .iter()
            .map(|id| a2alab_probe::Probe::find(id))
            .collect::<Result<Vec<_>, _>>();
        let only = only.map_err(|error| Problem::new(error, "leave out `only` to run them all"))?;
        let plan = ProbePlan {
            message: self.message,
            options: context.options.clone(),
            ..ProbePlan::of(&only, &[])
        };
        let settings = context.settings_for(&self.agent_url)?;
        let (report, exit) = plan
            .run(settings, &mut Console::silent(), None, interrupt)
            .await?;
        let nothing_ran = report.count(ProbeOutcome::Skip) == report.probes.len();
        if nothing_ran && let Some(failure) = &report.error {
            return Err(Problem::from(failure).with_exit(exit));
        }
        Ok(ProbeOutput {
            passed: report.passed(),
            report,
        })
    }
}
