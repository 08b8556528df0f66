use a2alab_check::count_of;
use a2alab_report::{ApprovalList, Done, Versioned};
use a2alab_runner::{Exit, Problem};
use clap::{Args, Subcommand};

use crate::args::{PlainOutputArgs, TargetArgs};
use crate::talk::with_agent;

/// Decide on tool calls that wait for a person
///
/// The stream that waits then goes on, in whichever terminal or program is reading it.
#[derive(Args)]
#[command(after_help = "\
Examples:
  a2alab approval approve 8080 op_0xc0003b4150
  a2alab approval reset 8080")]
pub struct Approval {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Show the calls that wait, if the server tells
    List(All),
    /// Let a call run
    Approve(One),
    /// Skip a call, and have the model told
    Deny(One),
    /// Abandon every call that waits
    Reset(All),
}

#[derive(Args)]
struct All {
    #[command(flatten)]
    target: TargetArgs,

    #[command(flatten)]
    output: PlainOutputArgs,
}

#[derive(Args)]
struct One {
    #[command(flatten)]
    common: All,

    /// The operation's id, from the tool notice
    #[arg(help_heading = None)]
    id: Option<String>,
}

impl Approval {
    pub fn run(self) -> Result<Exit, Problem> {
        match self.action {
            Action::Approve(one) => one.decide(true),
            Action::Deny(one) => one.decide(false),
            Action::List(all) => all.list(),
            Action::Reset(all) => all.reset(),
        }
    }
}

impl All {
    fn list(self) -> Result<Exit, Problem> {
        let outputs = self.output.resolve()?;
        with_agent(self.target.settings()?, async |agent| {
            outputs
                .write(&Versioned::new(ApprovalList {
                    approvals: agent.approvals().await?,
                }))
                .map(|()| Exit::Passed)
        })
    }

    fn reset(self) -> Result<Exit, Problem> {
        let outputs = self.output.resolve()?;
        with_agent(self.target.settings()?, async |agent| {
            let count = agent.reset_approvals().await?;
            let calls = count.map_or("every waiting tool call".to_owned(), |count| {
                count_of(count, "waiting tool call")
            });
            outputs
                .write(&Versioned::new(Done::new(
                    format!("abandoned {calls}"),
                    count,
                )))
                .map(|()| Exit::Passed)
        })
    }
}

impl One {
    fn decide(self, approves: bool) -> Result<Exit, Problem> {
        let ((settings, id), outputs) = (
            self.common.target.with_id(self.id, "operation")?,
            self.common.output.resolve()?,
        );
        with_agent(settings, async |agent| {
            agent.decide(&id, approves).await?;
            let message = format!("{} {id}", if approves { "approved" } else { "denied" });
            outputs
                .write(&Versioned::new(Done::new(message, Some(1))))
                .map(|()| Exit::Passed)
        })
    }
}
