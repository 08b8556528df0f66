//! Shows traced exchanges at the terminal, and asks the user about tool calls that wait.

use std::time::Duration;

use a2alab_capture::Ending;
use a2alab_check::report::Run;
use a2alab_client::api::{Agent, Approval};
use a2alab_client::{Connection, ExchangeUpdate, Prompt};
use a2alab_http::Settings;
use a2alab_runner::{AgentLookup, Problem, Tracer};
use a2alab_wire::a2a::extension;
use a2alab_wire::a2a::types::{Ids, text_of};
use tokio::time::{MissedTickBehavior, interval};

use super::Screen;
use crate::console::{note, print_problem};
use crate::talk::{ApprovalArgs, Approver};

/// How often the status line is redrawn.
const TICK: Duration = Duration::from_millis(50);

/// A [`Tracer`] that shows its exchanges on a [`Screen`], and asks the user for approvals.
pub struct LiveTracer {
    pub tracer: Tracer,
    /// Whether runs keep their timeline. Otherwise each row is dropped once it is shown.
    pub keeps_timeline: bool,
    pub approvals: ApprovalArgs,
}

impl LiveTracer {
    pub fn new(tracer: Tracer, keeps_timeline: bool) -> Self {
        Self {
            tracer,
            keeps_timeline,
            approvals: ApprovalArgs::default(),
        }
    }

    /// Looks for the agent, and prints what the user should know about how it is reached.
    pub async fn connect(&mut self, settings: Settings) -> Result<AgentLookup, Problem> {
        let lookup = self.tracer.connect(settings).await?;
        if let AgentLookup::Found(connection) = &lookup {
            for notice in &connection.notices {
                note(notice);
            }
        }
        Ok(lookup)
    }

    /// Sends a message, and shows the reply as it arrives.
    pub async fn send(
        &mut self,
        connection: &Connection,
        prompt: Prompt,
        screen: &mut Screen,
    ) -> Run {
        screen.begin(&connection.masked(&text_of(&prompt.parts)));
        let agent = Agent::from(connection.clone());
        let mut approver = Approver::new(agent, &self.approvals);
        let mut traced = self
            .tracer
            .start(connection, connection.send_request(prompt));
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);

        loop {
            let update = tokio::select! {
                biased;
                approves = approver.answer() => {
                    approver.decide(approves).await;
                    continue;
                }
                _ = ticks.tick(), if !approver.is_asking() => {
                    screen.tick();
                    if screen.should_stop() {
                        traced.exchange.stop(Ending::Interrupted);
                    }
                    continue;
                }
                update = traced.next() => update,
            };
            let record = match update {
                Some(ExchangeUpdate::Record(record)) => record,
                Some(ExchangeUpdate::Notice(notice)) => {
                    screen.note(&notice);
                    continue;
                }
                None => break,
            };
            approver.note_decided_elsewhere();
            screen.record(&record);

            let rows = traced.exchange.analysis.new_rows();
            screen.show_rows(rows);
            let approval = rows.last().and_then(|row| row.approval.clone());
            if !self.keeps_timeline {
                rows.clear();
            }
            if let Some(approval) = approval {
                screen.flush();
                approver.consider(Approval::of(*approval)).await;
            }
        }

        let run = traced.finish().await;
        screen.flush();
        run
    }

    /// Asks about the tool calls that a task of `a2alab serve` waits on. The decisions come as a
    /// message to send, so that the rest of the task is traced too.
    pub async fn ask_for_decisions(&self, connection: &Connection, task: String) -> Option<Prompt> {
        let agent = Agent::from(connection.clone());
        if !agent.is_host() {
            return None;
        }
        let mut approver = Approver::new(agent.clone(), &self.approvals);
        let choices = self.tracer.interrupt().or_interrupted(async {
            let mut parts = Vec::new();
            for call in agent.approvals_of(&task).await? {
                if let Some(approves) = approver.choose(&call).await {
                    parts.push(extension::decision(&call.id, approves));
                }
            }
            Ok(parts)
        });
        let parts = choices.await.inspect_err(print_problem).ok()?;
        if parts.is_empty() {
            return None;
        }
        let ids = Ids {
            task: Some(task),
            context: None,
        };
        Some(Prompt {
            parts,
            ids,
            ..Prompt::default()
        })
    }
}
