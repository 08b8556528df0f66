//! The `discover_a2a_agent` tool.

use a2alab_check::card::{Capability, CardEndpoint, CardFinding, CardReport, Skill};
use a2alab_runner::Problem;
use a2alab_runner::signals::Interrupt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mcp::context::ToolContext;
use crate::mcp::tool::ToolDefinition;
use crate::workflows::card::fetch_public_card;

/// Fetches an A2A agent's card: what the agent can do, where it is reached, and what is wrong with
/// the card.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DiscoverAgent {
    /// The agent: a URL, host:port, a port on localhost, or a peer's name.
    agent_url: String,
}

/// What an agent's card says of it.
#[derive(Serialize, JsonSchema)]
pub struct DiscoverOutput {
    agent_url: String,
    name: Option<String>,
    description: Option<String>,
    /// The agent's own version.
    version: Option<String>,
    /// The version of A2A that the card is judged as.
    protocol: &'static str,
    streaming: bool,
    capabilities: Vec<Capability>,
    endpoints: Vec<CardEndpoint>,
    skills: Vec<Skill>,
    /// Those that the card asks for, in words.
    credentials: Vec<String>,
    /// The card has what its version requires. An invalid one may still be usable.
    valid: bool,
    findings: Vec<CardFinding>,
}

impl ToolDefinition for DiscoverAgent {
    const NAME: &str = "discover_a2a_agent";
    const TITLE: &str = "Discover an A2A agent";
    const IS_READ_ONLY: bool = true;
    type Output = DiscoverOutput;

    async fn run(
        self,
        context: &ToolContext,
        interrupt: &Interrupt,
    ) -> Result<DiscoverOutput, Problem> {
        let settings = context.settings_for(&self.agent_url)?;
        let agent_url = settings
            .address
            .to_string()
            .trim_end_matches('/')
            .to_owned();
        let served = interrupt
            .or_interrupted(fetch_public_card(settings))
            .await?;
        let card = CardReport::new(served.card, served.shown_url, Some(&served.url), None);
        Ok(DiscoverOutput {
            agent_url,
            name: card.name,
            description: card.description,
            version: card.agent_version,
            protocol: card.protocol,
            streaming: card.streaming,
            capabilities: card.capabilities,
            endpoints: card.endpoints,
            skills: card.skills,
            credentials: card.credentials,
            valid: card.valid,
            findings: card.findings,
        })
    }
}
