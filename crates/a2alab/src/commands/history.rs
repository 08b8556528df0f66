//! The `history` command.

use a2alab_report::{Done, Versioned};
use a2alab_runner::{Exit, Problem};
use clap::{Args, Subcommand};

use crate::args::{PlainOutputArgs, TargetArgs, only_for_a2a};
use crate::talk::with_agent;

/// Show, measure, export or reset the conversation that a server holds
///
/// For A2A, that is the tasks of one context. Nova has one conversation for all its clients.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab history list 8000 --context-id trip-42
  a2alab history export 8080 -o conversation.json")]
pub struct HistoryCommand {
    #[command(subcommand)]
    action: HistoryAction,
}

#[derive(Subcommand)]
enum HistoryAction {
    /// Show the messages
    List(ConversationArgs),
    /// Count the messages and their characters
    Size(ConversationArgs),
    /// Write the messages as JSON
    Export(ConversationArgs),
    /// Make the server forget the conversation
    Reset(ConversationArgs),
}

#[derive(Args)]
#[command(mut_args(only_for_a2a))]
struct ConversationArgs {
    /// The conversation [default: that of the latest task]
    #[arg(long, value_name = "ID")]
    context_id: Option<String>,

    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    output: PlainOutputArgs,
}

impl HistoryCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let (HistoryAction::List(args)
        | HistoryAction::Size(args)
        | HistoryAction::Export(args)
        | HistoryAction::Reset(args)) = &self.action;
        let outputs = args.output.resolve()?;
        let context = args.context_id.as_deref();
        with_agent(args.target.settings()?, async |agent| {
            match self.action {
                HistoryAction::List(_) => {
                    outputs.write(&Versioned::new(agent.history(context).await?))
                }
                HistoryAction::Size(_) => {
                    outputs.write(&Versioned::new(agent.history_size(context).await?))
                }
                HistoryAction::Export(_) => {
                    outputs.export(&Versioned::new(agent.history(context).await?))
                }
                HistoryAction::Reset(_) => {
                    agent.reset_history(context).await?;
                    let done = Done::new("the conversation was reset", None);
                    outputs.write(&Versioned::new(done))
                }
            }
            .map(|()| Exit::Passed)
        })
    }
}
