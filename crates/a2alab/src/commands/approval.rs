//! The `approval` command.

use a2alab_check::count_of;
use a2alab_report::{ApprovalList, Done, Versioned};
use a2alab_runner::{Exit, Problem};
use clap::{Args, Subcommand};

use crate::args::{PlainOutputArgs, TargetArgs, only_for_a2a};
use crate::talk::with_agent;

/// Decide on tool calls that wait for a person
///
/// The stream that waits then goes on, in whichever terminal or program is reading it.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab approval approve 8080 op_0xc0003b4150
  a2alab approval reset 8080")]
pub struct ApprovalCommand {
    #[command(subcommand)]
    action: ApprovalAction,
}

#[derive(Subcommand)]
enum ApprovalAction {
    /// Show the calls that wait, if the server tells
    List(AllCallsArgs),
    /// Let a call run
    Approve(OneCallArgs),
    /// Skip a call, and have the model told
    Deny(OneCallArgs),
    /// Abandon every call that waits
    Reset(AllCallsArgs),
}

#[derive(Args)]
#[command(mut_args(only_for_a2a))]
struct AllCallsArgs {
    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    output: PlainOutputArgs,
}

#[derive(Args)]
struct OneCallArgs {
    #[command(flatten)]
    common: AllCallsArgs,

    /// The operation's id, from the tool notice
    #[arg(help_heading = None)]
    id: Option<String>,
}

impl ApprovalCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        match self.action {
            ApprovalAction::Approve(args) => args.decide(true),
            ApprovalAction::Deny(args) => args.decide(false),
            ApprovalAction::List(args) => args.list(),
            ApprovalAction::Reset(args) => args.reset(),
        }
    }
}

impl AllCallsArgs {
    fn list(self) -> Result<Exit, Problem> {
        let outputs = self.output.resolve()?;
        with_agent(self.target.settings()?, async |agent| {
            let approvals = agent.approvals().await?;
            outputs.write(&Versioned::new(ApprovalList { approvals }))?;
            Ok(Exit::Passed)
        })
    }

    fn reset(self) -> Result<Exit, Problem> {
        let outputs = self.output.resolve()?;
        with_agent(self.target.settings()?, async |agent| {
            let count = agent.reset_approvals().await?;
            let calls = match count {
                Some(count) => count_of(count, "waiting tool call"),
                None => "every waiting tool call".to_owned(),
            };
            let done = Done::new(format!("abandoned {calls}"), count);
            outputs.write(&Versioned::new(done))?;
            Ok(Exit::Passed)
        })
    }
}

impl OneCallArgs {
    fn decide(self, approves: bool) -> Result<Exit, Problem> {
        let (settings, id) = self.common.target.with_id(self.id, "operation")?;
        let outputs = self.common.output.resolve()?;
        with_agent(settings, async |agent| {
            agent.decide(&id, approves).await?;
            let message = format!("{} {id}", if approves { "approved" } else { "denied" });
            outputs
                .write(&Versioned::new(Done::new(message, Some(1))))
                .map(|()| Exit::Passed)
        })
    }
}
