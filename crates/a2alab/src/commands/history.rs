use a2alab_report::{Done, Versioned};
use a2alab_runner::{Exit, Problem};
use clap::{Args, Subcommand};

use crate::args::{PlainOutputArgs, TargetArgs};
use crate::talk::with_agent;

/// Show, measure, export or reset the conversation that a server holds
///
/// For A2A, that is the tasks of one context. Nova has one conversation for all its clients.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab history list 8000 --context-id trip-42
  a2alab history export 8080 -o conversation.json")]
pub struct History {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Show the messages
    List(Conversation),
    /// Count the messages and their characters
    Size(Conversation),
    /// Write the messages as JSON
    Export(Conversation),
    /// Make the server forget the conversation
    Reset(Conversation),
}

#[derive(Args)]
struct Conversation {
    /// The conversation [default: that of the latest task]
    #[arg(long, value_name = "ID")]
    context_id: Option<String>,

    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    output: PlainOutputArgs,
}

impl History {
    pub fn run(self) -> Result<Exit, Problem> {
        let (Action::List(args) | Action::Size(args) | Action::Export(args) | Action::Reset(args)) =
            &self.action;
        let (outputs, context) = (args.output.resolve()?, args.context_id.as_deref());
        with_agent(args.target.settings()?, async |agent| {
            match self.action {
                Action::List(_) => outputs.write(&Versioned::new(agent.history(context).await?)),
                Action::Size(_) => {
                    outputs.write(&Versioned::new(agent.history_size(context).await?))
                }
                Action::Export(_) => outputs.export(&Versioned::new(agent.history(context).await?)),
                Action::Reset(_) => {
                    agent.reset_history(context).await?;
                    outputs.write(&Versioned::new(Done::new(
                        "the conversation was reset",
                        None,
                    )))
                }
            }
            .map(|()| Exit::Passed)
        })
    }
}
