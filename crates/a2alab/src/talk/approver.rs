//! Decides on tool calls that wait for a person, or says how someone else can.

use a2alab_check::safe;
use a2alab_client::api::{Agent, Approval};
use a2alab_report::style::{BOLD, DIM, WARNING};
use a2alab_runner::Problem;
use clap::{Args, ValueEnum};

use super::input::LineReader;
use super::shell::shell_word;
use crate::console::{Console, note, print_problem};

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Tool calls")]
pub struct ApprovalArgs {
    /// What to do when a tool call waits for approval [default: ask at a terminal, else wait]
    #[arg(long, value_name = "POLICY")]
    approvals: Option<ApprovalPolicy>,

    /// Approve calls to this tool, whatever the policy (repeatable)
    #[arg(long, value_name = "TOOL", value_delimiter = ',')]
    approve_tool: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum ApprovalPolicy {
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
    /// Whether a tool call that waits would get a decision here, from a flag or from a person.
    pub fn can_decide(&self) -> bool {
        self.approvals.is_some() || !self.approve_tool.is_empty() || LineReader::is_terminal()
    }

    /// Makes asking the default policy, even if standard input is a pipe.
    pub fn or_ask(self) -> Self {
        Self {
            approvals: self.approvals.or(Some(ApprovalPolicy::Ask)),
            ..self
        }
    }
}

/// Applies the approval policy to the tool calls of one agent.
pub struct Approver {
    pub input: LineReader,
    agent: Agent,
    policy: ApprovalPolicy,
    /// The tools whose calls are approved whatever the policy.
    approved_tools: Vec<String>,
    /// The call that the user has been asked about.
    asked: Option<Approval>,
}

impl Approver {
    pub fn new(agent: Agent, args: &ApprovalArgs) -> Self {
        let default_policy = if LineReader::is_terminal() {
            ApprovalPolicy::Ask
        } else {
            ApprovalPolicy::Wait
        };
        let policy = args.approvals.unwrap_or(default_policy);
        Self {
            input: LineReader::default(),
            agent,
            policy,
            approved_tools: args.approve_tool.clone(),
            asked: None,
        }
    }

    /// Shows a call, and sends the decision if the policy makes it. If the user is asked instead,
    /// [`Self::answer`] gives the reply, for [`Self::decide`] to send.
    pub async fn consider(&mut self, approval: Approval) {
        if let Some(approves) = self.present(&approval) {
            self.send(&approval, approves).await;
        }
    }

    /// Shows a call and returns the decision, for the caller to send. `None` means that it is left
    /// to someone else.
    pub async fn choose(&mut self, approval: &Approval) -> Option<bool> {
        let decision = self.present(approval);
        if decision.is_some() || !self.is_asking() {
            return decision;
        }
        let approves = self.answer().await;
        self.asked = None;
        Some(approves)
    }

    /// Shows the call, and gives the decision if the policy makes it.
    fn present(&mut self, approval: &Approval) -> Option<bool> {
        let policy = if self.approved_tools.contains(&approval.tool) {
            ApprovalPolicy::Approve
        } else {
            self.policy
        };
        match policy {
            ApprovalPolicy::Approve | ApprovalPolicy::Deny => {
                announce(approval, None);
                Some(policy == ApprovalPolicy::Approve)
            }
            ApprovalPolicy::Wait => {
                announce(approval, Some(&self.agent));
                None
            }
            ApprovalPolicy::Ask => {
                announce(approval, Some(&self.agent));
                self.asked = Some(approval.clone());
                print_question();
                None
            }
        }
    }

    /// Waits for the user's answer, and returns whether it approves. It never returns while no
    /// question is open, and its future may be dropped.
    pub async fn answer(&mut self) -> bool {
        while self.asked.is_some() {
            // The end of the input is no consent.
            let line = self.input.line().await.unwrap_or_default();
            if !LineReader::is_terminal() {
                Console::stderr().write("\n");
            }
            match line.trim().to_lowercase().as_str() {
                "y" | "yes" => return true,
                "a" | "all" => {
                    self.policy = ApprovalPolicy::Approve;
                    return true;
                }
                "" | "n" | "no" => return false,
                _ => print_question(),
            }
        }
        std::future::pending().await
    }

    /// Sends the decision on the call that the user was asked about.
    pub async fn decide(&mut self, approves: bool) {
        if let Some(approval) = self.asked.take() {
            self.send(&approval, approves).await;
        }
    }

    pub fn is_asking(&self) -> bool {
        self.asked.is_some()
    }

    /// Withdraws any open question and says why: the reply has gone on without the answer.
    pub fn note_decided_elsewhere(&mut self) {
        if self.asked.is_some() {
            self.withdraw_question();
            note("it was decided elsewhere");
        }
    }

    /// Withdraws any open question, and ends its line.
    pub fn withdraw_question(&mut self) {
        if self.asked.take().is_some() {
            Console::stderr().write("\n");
        }
    }

    async fn send(&self, approval: &Approval, approves: bool) {
        match self.agent.decide(&approval.id, approves).await {
            Ok(()) if approves => note(&format!("approved {}", approval.tool)),
            Ok(()) => note(&format!("denied {}", approval.tool)),
            Err(error) => print_problem(&Problem::from(error)),
        }
    }
}

/// Prints that a tool call waits. Given the agent, it adds the commands that decide the call.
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
        let address = shell_word(&agent.client.address());
        let id = shell_word(&approval.id);
        for verb in ["approve", "deny"] {
            notice += &format!("  {DIM}a2alab approval {verb} {address} {dashes}{id}{DIM:#}\n");
        }
    }
    Console::stderr().write(&notice);
}

fn print_question() {
    Console::stderr().write(&format!(
        "{BOLD}Run it?{BOLD:#} [y]es, [N]o, [a]ll from now on: "
    ));
}
