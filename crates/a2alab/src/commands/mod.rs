//! The command line. Each subcommand has a file with its flags and its job.

mod approval;
pub mod card;
mod chat;
mod check;
pub mod compare;
mod completion;
mod demo;
#[cfg(test)]
mod examples;
mod explain;
mod history;
mod init;
mod load;
mod mcp;
pub mod mock;
mod mock_llm;
mod overview;
pub mod probe;
mod proxy;
mod send;
mod serve;
mod status;
mod task;
mod test;
mod trace;
mod ui;

use a2alab_runner::{Exit, Problem};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

/// The test bench for A2A agents that stream: see what people really get, and why.
#[derive(Parser)]
#[command(name = "a2alab", version, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Trace(Box<trace::Trace>),
    Check(check::Check),
    Compare(Box<compare::Compare>),
    Ui(Box<ui::Ui>),
    Card(Box<card::Card>),
    Status(Box<status::Status>),
    Probe(Box<probe::Probe>),
    Load(Box<load::Load>),
    Send(Box<send::Send>),
    Chat(Box<chat::Chat>),
    Task(Box<task::Task>),
    History(Box<history::History>),
    Approval(Box<approval::Approval>),
    Test(Box<test::Test>),
    Init(Box<init::Init>),
    Proxy(Box<proxy::Proxy>),
    Explain(explain::Explain),
    Completion(completion::Completion),
    Mock(mock::Mock),
    MockLlm(mock_llm::MockLlm),
    Serve(Box<serve::Serve>),
    Mcp(Box<mcp::Mcp>),
}

impl Cli {
    /// Exits on wrong usage, and after help.
    pub fn from_arguments() -> Self {
        let matches = overview::with_overview(Self::command()).get_matches();
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }

    pub fn run(self) -> Result<Exit, Problem> {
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
            Command::Test(command) => command.run(),
            Command::Init(command) => command.run(),
            Command::Proxy(command) => command.run(),
            Command::Explain(command) => command.run(),
            Command::Completion(command) => command.run(),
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
