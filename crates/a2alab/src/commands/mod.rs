//! The command line. Each subcommand has a module with its flags and its `run` method.

mod approval;
mod card;
mod chaos;
mod chat;
mod check;
mod compare;
mod completion;
mod demo;
#[cfg(test)]
mod examples;
mod explain;
mod files;
mod history;
mod init;
mod load;
mod mcp;
pub mod mock;
mod mock_llm;
mod overview;
mod probe;
mod process;
mod proxy;
mod send;
mod serve;
mod status;
mod task;
mod test;
mod trace;
mod ui;

use a2alab_runner::{Exit, FilePlan, Problem};
use clap::{CommandFactory, Parser, Subcommand};
pub use process::run_process;

/// The test bench for A2A agents that stream: see what people really get, and why.
#[derive(Parser)]
#[command(name = "a2alab", version, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::DemoCommand),
    Trace(Box<trace::TraceCommand>),
    Check(check::CheckCommand),
    Compare(Box<compare::CompareCommand>),
    Ui(Box<ui::UiCommand>),
    Card(Box<card::CardCommand>),
    Status(Box<status::StatusCommand>),
    Probe(Box<probe::ProbeCommand>),
    Load(Box<load::LoadCommand>),
    Send(Box<send::SendCommand>),
    Chat(Box<chat::ChatCommand>),
    Task(Box<task::TaskCommand>),
    History(Box<history::HistoryCommand>),
    Approval(Box<approval::ApprovalCommand>),
    Test(Box<test::TestCommand>),
    Chaos(Box<chaos::ChaosCommand>),
    Init(Box<init::InitCommand>),
    Proxy(Box<proxy::ProxyCommand>),
    Explain(explain::ExplainCommand),
    Completion(completion::CompletionCommand),
    Mock(mock::MockCommand),
    MockLlm(mock_llm::MockLlmCommand),
    Serve(Box<serve::ServeCommand>),
    Mcp(Box<mcp::McpCommand>),
}

impl Cli {
    /// Runs the command. It adds to `files` any that only it can know of.
    fn run(self, files: &FilePlan) -> Result<Exit, Problem> {
        match self.command {
            Command::Demo(command) => command.run(),
            Command::Trace(command) => command.run(),
            Command::Check(command) => command.run(),
            Command::Compare(command) => command.run(),
            Command::Ui(command) => command.run(),
            Command::Card(command) => command.run(),
            Command::Status(command) => command.run(),
            Command::Probe(command) => command.run(),
            Command::Load(command) => command.run(),
            Command::Send(command) => command.run(),
            Command::Chat(command) => command.run(),
            Command::Task(command) => command.run(),
            Command::History(command) => command.run(),
            Command::Approval(command) => command.run(),
            Command::Test(command) => command.run(files),
            Command::Chaos(command) => command.run(files),
            Command::Init(command) => command.run(),
            Command::Proxy(command) => command.run(),
            Command::Explain(command) => command.run(),
            Command::Completion(command) => command.run(Self::command()),
            Command::Mock(command) => command.run(),
            Command::MockLlm(command) => command.run(),
            Command::Serve(command) => command.run(),
            Command::Mcp(command) => command.run(),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_flags_do_not_clash() {
        super::Cli::command().debug_assert();
    }
}
