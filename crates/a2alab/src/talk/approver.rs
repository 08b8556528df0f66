//! Decides on tool calls that wait for a person, or says how someone else can.

use a2alab_check::safe;
use a2alab_client::api::{Agent, Approval};
use a2alab_report::style::{BOLD, DIM, WARNING};
use a2alab_runner::Problem;
use clap::{Args, ValueEnum};

use super::{Input, shell_word};
use crate::console::{Console, note, print_problem};

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Tool calls")]
pub struct ApprovalArgs {
    /// What to do when a tool call waits for approval [default: ask at a terminal, else wait]
    #[arg(long, value_name = "POLICY")]
    approvals: Option<Policy>,

    /// Approve calls to this tool, whatever the policy (repeatable)
    #[arg(long, value_name = "TOOL", value_delimiter = ',')]
    approve_tool: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Policy {
    /// Ask on standard input
    Ask,
    /// Approve every call
    Approve,
    /// Deny every call
    Deny,
    /// Print the commands that decide, and wait for one to be run
    Wait,
}

impl ApprovalArgs {
    /// A person or a flag is there to see to a call.
    pub fn are_attended(&self) -> bool {
        self.approvals.is_some() || !self.approve_tool.is_empty() || Input::is_terminal()
    }

    /// Asks even if standard input is a pipe.
    pub fn or_ask(self) -> Self {
        Self {
            approvals: self.approvals.or(Some(Policy::Ask)),
            ..self
        }
    }
}

pub struct Approver {
    pub input: Input,
    agent: Agent,
    policy: Policy,
    trusted: Vec<String>,
    /// The call that the user has been asked about.
    asked: Option<Approval>,
}

impl Approver {
    pub fn new(agent: Agent, args: &ApprovalArgs) -> Self {
        let policy = args.approvals.unwrap_or(if Input::is_terminal() {
            Policy::Ask
        } else {
            Policy::Wait
        });
        Self {
            input: Input::default(),
            agent,
            policy,
            trusted: args.approve_tool.clone(),
            asked: None,
        }
    }

    pub async fn consider(&mut self, approval: Approval) {
        if let Some(approves) = self.present(&approval) {
            self.send(&approval, approves).await;
        }
    }

    /// The decision, for the caller to deliver. `None` if it is left to someone else.
    pub async fn choose(&mut self, approval: &Approval) -> Option<bool> {
        match self.present(approval) {
            None if self.is_asking() => Some(self.answer().await).inspect(|_| self.asked = None),
            decided => decided,
        }
    }

    /// Shows the call, and gives the decision if the policy makes it.
    fn present(&mut self, approval: &Approval) -> Option<bool> {
        let policy = if self.trusted.contains(&approval.tool) {
            Policy::Approve
        } else {
            self.policy
        };
        announce(
            approval,
            matches!(policy, Policy::Ask | Policy::Wait).then_some(&self.agent),
        );
        if policy == Policy::Ask {
            self.asked = Some(approval.clone());
            ask();
        }
        matches!(policy, Policy::Approve | Policy::Deny).then_some(policy == Policy::Approve)
    }

    /// Whether the user approves. It never returns while nothing is asked, and may be dropped.
    pub async fn answer(&mut self) -> bool {
        while self.asked.is_some() {
            // The end of the input is no consent.
            let line = self
                .input
                .line()
                .await
                .unwrap_or_default()
                .trim()
                .to_lowercase();
            if !Input::is_terminal() {
                Console::stderr().write("\n");
            }
            match line.as_str() {
                "y" | "yes" => return true,
                "a" | "all" => {
                    self.policy = Policy::Approve;
                    return true;
                }
                "" | "n" | "no" => return false,
                _ => ask(),
            }
        }
        std::future::pending().await
    }

    pub async fn decide(&mut self, approves: bool) {
        if let Some(approval) = self.asked.take() {
            self.send(&approval, approves).await;
        }
    }

    pub fn is_asking(&self) -> bool {
        self.asked.is_some()
    }

    /// The reply has gone on without the user's answer.
    pub fn moot(&mut self) {
        if self.asked.is_some() {
            self.forget();
            note("it was decided elsewhere");
        }
    }

    pub fn forget(&mut self) {
        self.asked.take().inspect(|_| Console::stderr().write("\n"));
    }

    async fn send(&self, approval: &Approval, approves: bool) {
        match self.agent.decide(&approval.id, approves).await {
            Ok(()) => note(&format!(
                "{} {}",
                if approves { "approved" } else { "denied" },
                approval.tool
            )),
            Err(error) => print_problem(&Problem::from(error)),
        }
    }
}

/// With an agent, it adds the commands that decide the call there.
pub fn announce(approval: &Approval, agent: Option<&Agent>) {
    let arguments = approval
        .arguments
        .as_ref()
        .map(|json| safe::line(&json.to_string()) + " ")
        .unwrap_or_default();
    let mut notice = format!(
        "{WARNING}tool call{WARNING:#}: {BOLD}{}{BOLD:#} {arguments}waits for approval\n",
        safe::start(&approval.tool, 200)
    );
    if let Some(agent) = agent {
        let dashes = if approval.id.starts_with('-') {
            "-- "
        } else {
            ""
        };
        let (address, id) = (
            shell_word(&agent.client.address()),
            shell_word(&approval.id),
        );
        for verb in ["approve", "deny"] {
            notice += &format!("  {DIM}a2alab approval {verb} {address} {dashes}{id}{DIM:#}\n");
        }
    }
    Console::stderr().write(&notice);
}

fn ask() {
    Console::stderr().write(&format!(
        "{BOLD}Run it?{BOLD:#} [y]es, [N]o, [a]ll from now on: "
    ));
}
