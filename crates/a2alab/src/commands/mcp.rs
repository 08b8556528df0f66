//! The `mcp` command.

use std::io::IsTerminal;
use std::path::PathBuf;

use a2alab_runner::{Exit, Problem, file, parse_address, signals};
use clap::Args;
use indexmap::IndexMap;

use crate::args::{ClientArgs, VerdictArgs, only_for_a2a};
use crate::console::note;
use crate::mcp::ToolContext;
use crate::{args, mcp};

/// Give an editor's assistant these commands as MCP tools
///
/// It is an MCP server on standard input and output. The tools are discover_a2a_agent,
/// delegate_to_a2a_agent, get_a2a_task_status, trace_agent, check_capture, compare_agents and
/// probe_agent. Credentials and headers go only to peers, never to an address that the model names.
#[derive(Args)]
#[command(
    after_help = r#"Examples:
  a2alab mcp
  a2alab mcp --peer mine=8000 --peer staging=https://agent.example.com --peers-only

For VS Code, put this in .vscode/mcp.json:
  {"servers": {"a2alab": {"type": "stdio", "command": "a2alab", "args": ["mcp"]}}}"#,
    mut_arg("wait", |flag| flag.hide(true))
)]
#[command(mut_args(only_for_a2a))]
pub struct McpCommand {
    /// Offer each skill of this agent as the tool a2a__NAME__SKILL, and NAME as its address
    /// (repeatable)
    #[arg(long, value_name = "NAME=AGENT")]
    peer: Vec<String>,

    /// Refuse every address but the peers'
    #[arg(long, requires = "peer")]
    peers_only: bool,

    /// Keep a capture of each trace_agent in this folder, for check_capture and compare_agents
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,

    #[command(flatten)]
    client: ClientArgs,

    #[command(flatten)]
    verdict: VerdictArgs,
}

impl McpCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let mut peers = IndexMap::new();
        for (name, address) in args::peers(&self.peer)? {
            let address = parse_address(address)
                .map_err(|problem| problem.with_subject(format_args!("the peer {}", name.0)))?;
            peers.insert(name.0, address);
        }
        let settings = self.client.settings(parse_address("localhost")?)?;
        let options = self.verdict.options(false)?;
        if let Some(folder) = &self.save {
            file::prepare_folder(folder)?;
        }
        if peers.is_empty() && settings.credentials.are_given() {
            note("credentials and headers go only to peers, and there is no --peer");
        }
        if std::io::stdin().is_terminal() {
            note(
                "waiting for an MCP client on standard input; `a2alab mcp --help` shows how to set one up",
            );
        }
        let context = ToolContext {
            settings,
            peers,
            peers_only: self.peers_only,
            options,
            captures: self.save,
        };
        signals::block_on(1, async |interrupt| {
            mcp::serve(context, interrupt).await.map(|()| Exit::Passed)
        })
    }
}
