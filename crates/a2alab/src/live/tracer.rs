//! Drives exchanges with one agent.

use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use a2alab_check::report::Run;
use a2alab_check::{Limits, Options, Session};
use a2alab_client::{Agent, ConnectError, Prompt, Recording, Settings, Update};
use a2alab_wire::capture::{End, Ending, Record};
use a2alab_wire::extension;
use a2alab_wire::model::Ids;
use tokio::time::{Instant, MissedTickBehavior, interval};

use super::{CaptureFile, Screen};
use crate::api::{self, Approval};
use crate::console::note;
use crate::problem::Problem;
use crate::signals::Interrupt;
use crate::talk::{ApprovalArgs, Approver};

const TICK: Duration = Duration::from_millis(50);

pub struct Tracer {
    session: Session,
    /// Runs keep their entries, instead of dropping each once it is shown.
    keeps_entries: bool,
    capture: Option<CaptureFile>,
    interrupt: Interrupt,
    approvals: ApprovalArgs,
}

impl Tracer {
    pub fn new(
        options: Options,
        keeps_entries: bool,
        capture: Option<CaptureFile>,
        interrupt: Interrupt,
    ) -> Self {
        Self {
            session: Session::new(Arc::new(options)),
            keeps_entries,
            capture,
            interrupt,
            approvals: ApprovalArgs::default(),
        }
    }

    pub fn approving(self, approvals: ApprovalArgs) -> Self {
        Self { approvals, ..self }
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupt.is_set()
    }

    /// The agent, or else the run that shows why it was not found. There is none after Ctrl-C.
    pub async fn connect(
        &mut self,
        settings: Settings,
    ) -> Result<Result<Agent, Option<Box<Run>>>, Problem> {
        let connected = tokio::select! {
            connected = Agent::connect(settings) => connected,
            () = self.interrupt.wait() => return Ok(Err(None)),
        };
        match connected {
            Ok(agent) => {
                agent.notices.iter().for_each(|notice| note(notice));
                agent.card.clone().map(|card| self.feed(Record::Card(card)));
                Ok(Ok(agent))
            }
            Err(ConnectError::NoAnswer(records)) => Ok(Err(records
                .into_iter()
                .find_map(|record| self.feed(record))
                .map(Box::new))),
            Err(ConnectError::Credentials(error)) => Err(api::bad_credentials(error).into()),
        }
    }

    pub async fn exchange(&mut self, agent: &Agent, prompt: Prompt, screen: &mut Screen) -> Run {
        screen.begin(&agent.masked(&a2alab_wire::model::text_of(&prompt.parts)));
        self.follow(agent, agent.send(prompt), screen, |_| {}).await
    }

    /// `observe` sees each record too.
    pub async fn follow(
        &mut self,
        agent: &Agent,
        mut recording: Recording,
        screen: &mut Screen,
        mut observe: impl FnMut(&Record),
    ) -> Run {
        let mut approver = Approver::new(
            api::Agent {
                client: agent.clone(),
            },
            &self.approvals,
        );
        let interrupt = self.interrupt.clone();
        let mut interrupted = pin!(interrupt.wait());
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut shown, mut settled, mut is_stopping) = (0, None::<Instant>, false);
        loop {
            let record = tokio::select! {
                biased;
                () = &mut interrupted, if !is_stopping => {
                    is_stopping = true;
                    recording.stop(Ending::Interrupted);
                    continue;
                }
                approves = approver.answer() => {
                    approver.decide(approves).await;
                    continue;
                }
                _ = ticks.tick(), if !approver.is_asking() => {
                    screen.tick();
                    if settled.is_some_and(|since| since.elapsed() >= Limits::CLOSE_GRACE) {
                        recording.stop(Ending::LeftOpen);
                    } else if screen.is_abandoned() {
                        recording.stop(Ending::Interrupted);
                    }
                    continue;
                }
                update = recording.next() => match update {
                    Some(Update::Record(record)) => record,
                    Some(Update::Notice(notice)) => {
                        screen.note(&notice);
                        continue;
                    }
                    None => Record::End(End::new(None, Ending::Interrupted)),
                },
            };

            approver.moot();
            observe(&record);
            screen.record(&record);
            if let Some(mut run) = self.feed(record) {
                screen.entries(&run.details.entries[shown..]);
                screen.end();
                run.details.entries.retain(|_| self.keeps_entries);
                return run;
            }
            let Some(analysis) = self.session.current() else {
                continue;
            };
            screen.entries(&analysis.entries()[shown..]);
            if let Some(approval) = analysis.entries()[shown..]
                .last()
                .and_then(|entry| entry.approval.clone())
            {
                screen.end();
                approver.consider(Approval::of(*approval)).await;
            }
            if !self.keeps_entries {
                analysis.entries().clear();
            }
            shown = analysis.entries().len();
            settled = analysis
                .settled_at()
                .map(|_| settled.unwrap_or_else(Instant::now));
            if analysis.is_past_limit() {
                recording.stop(Ending::TooLarge);
            }
        }
    }

    /// The message that decides the calls which a host's task waits on, so that the rest can be traced too.
    pub async fn decisions(&self, agent: &Agent, task: String) -> Option<Prompt> {
        let agent = Some(api::Agent {
            client: agent.clone(),
        })
        .filter(api::Agent::is_host)?;
        let mut approver = Approver::new(agent.clone(), &self.approvals);
        let choices = self.interrupt.unless(async {
            let mut parts = Vec::new();
            for call in agent.approvals_of(&task).await? {
                parts.extend(
                    approver
                        .choose(&call)
                        .await
                        .map(|approves| extension::decision(&call.id, approves)),
                );
            }
            Ok(parts)
        });
        let parts = choices
            .await
            .inspect_err(Problem::print)
            .ok()
            .filter(|parts| !parts.is_empty())?;
        Some(Prompt {
            parts,
            ids: Ids {
                task: Some(task),
                context: None,
            },
            ..Prompt::default()
        })
    }

    fn feed(&mut self, record: Record) -> Option<Run> {
        if let Some(capture) = &mut self.capture {
            capture.write(&record);
        }
        self.session.feed(record)
    }

    /// The capture's path, if one was kept.
    pub fn finish(self) -> Result<Option<PathBuf>, Problem> {
        self.capture.map(CaptureFile::finish).transpose()
    }
}
