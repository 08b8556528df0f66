//! What the probes share: the agent, the prompt, one ordinary reply, and the tasks to clean up.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use a2alab_capture::{Ending, Record};
use a2alab_check::report::{Failure, Run};
use a2alab_check::{Limits, Options};
use a2alab_client::{Connection, Prompt};
use a2alab_wire::a2a::request::{Outgoing, Waiting};
use a2alab_wire::a2a::types::Ids;
use a2alab_wire::a2a::{A2aVariant, Version};
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::conclusion::{ProbeResult, no_task, skip};
use crate::exchange::{ProbeExchange, SharedState};
use crate::log::ExchangeLog;
use crate::report::{ProbeFinding, ProbeOutcome};
use crate::tasks::StartedTasks;
use crate::webhook::PushReceiver;

/// What stands in for a probe's id in the requests before the first probe.
const SETUP: &str = "setup";
/// What stands in for it in those after the last.
const CLEAN_UP: &str = "clean-up";

/// What the user chooses about a run of probes.
#[derive(Default)]
pub struct ProbeSettings {
    pub prompt: Prompt,
    /// Where to listen for push notifications. Without it, no port is opened.
    pub push: Option<PushReceiver>,
    /// How the rules judge the exchanges.
    pub options: Options,
    /// The records are kept for [`ProbeContext::take_records`].
    pub keeps_records: bool,
}

/// The state that all probes of one agent share.
pub struct ProbeContext {
    pub(crate) agent: Connection,
    pub(crate) protocol: A2aVariant,
    pub(crate) prompt: Prompt,
    pub(crate) push: Option<PushReceiver>,
    pub(crate) current_probe: Mutex<&'static str>,
    pub(crate) shared: SharedState,
    pub(crate) messages_sent: AtomicU32,
    /// The reply to the prompt, which is sent once and shared by the probes.
    baseline: OnceCell<ProbeExchange>,
    /// A probe has failed because that reply is broken.
    is_baseline_blamed: AtomicBool,
}

impl ProbeContext {
    /// Sets up the probes, and makes a first request. Also returns why no probe can work, if the
    /// endpoint is down or refuses the credentials.
    pub async fn new(
        agent: Connection,
        protocol: A2aVariant,
        settings: ProbeSettings,
    ) -> (Self, Option<Failure>) {
        let options = Options {
            keep_task: true,
            skip_attachments: true,
            limits: Limits {
                artifacts: Limits::FEWER_ARTIFACTS,
                ..settings.options.limits
            },
            ..settings.options
        };
        let mut context = Self {
            agent,
            protocol,
            prompt: settings.prompt,
            push: settings.push,
            current_probe: Mutex::new(SETUP),
            shared: SharedState {
                probe: SETUP,
                options: Arc::new(options),
                keeps_records: settings.keeps_records,
                started_tasks: StartedTasks::default(),
                log: ExchangeLog::default(),
            },
            messages_sent: AtomicU32::new(0),
            baseline: OnceCell::new(),
            is_baseline_blamed: AtomicBool::new(false),
        };
        let first = context.get_task(&random_id()).await;
        // An agent with no card may just have been found to speak 0.3.
        context.protocol = context.agent.wire_protocol().a2a().unwrap_or(protocol);
        (context, first.run.as_ref().and_then(blocking_failure))
    }

    pub fn protocol(&self) -> A2aVariant {
        self.protocol
    }

    pub fn messages_sent(&self) -> u32 {
        self.messages_sent.load(Ordering::Relaxed)
    }

    /// Returns what the rules have found so far, once for each rule.
    pub fn findings(&self) -> Vec<ProbeFinding> {
        self.shared.log.findings()
    }

    /// Returns the records of the exchanges that have ended since the last call.
    pub fn take_records(&self) -> Vec<Record> {
        self.shared.log.take_records()
    }

    /// Cancels the tasks that are not known to be over, and returns the ids of any still running.
    pub async fn clean_up(&self) -> Vec<String> {
        *self.current_probe.lock() = CLEAN_UP;
        let cancel = async |id: String| {
            let is_over =
                self.cancel_task(&id).await.is_terminal() || self.get_task(&id).await.is_terminal();
            (!is_over).then_some(id)
        };
        let unfinished = self.shared.started_tasks.take_unfinished();
        let still_running = join_all(unfinished.into_iter().map(cancel)).await;
        still_running.into_iter().flatten().collect()
    }

    pub(crate) fn is_v1(&self) -> bool {
        self.protocol.version == Version::V10
    }

    /// Returns the outcome for breaking what A2A 1.0 requires and earlier versions leave open.
    pub(crate) fn fail_since_v1(&self) -> ProbeOutcome {
        if self.is_v1() {
            ProbeOutcome::Fail
        } else {
            ProbeOutcome::Warn
        }
    }

    /// Skips the probe before A2A 1.0. `subject` is what earlier versions do not define.
    pub(crate) fn require_v1(&self, subject: &str) -> ProbeResult<()> {
        if self.is_v1() {
            Ok(())
        } else {
            Err(skip(format!("only A2A 1.0 defines {subject}")))
        }
    }

    /// Skips the probe unless the agent streams.
    pub(crate) fn require_streaming(&self) -> ProbeResult<()> {
        if self.agent.streams() {
            Ok(())
        } else {
            Err(skip("the card offers no streaming"))
        }
    }

    /// Returns whether the card declares `capability`, or skips the probe if there is no card.
    pub(crate) fn declares(&self, capability: &str) -> ProbeResult<bool> {
        let card = self.agent.card.as_ref();
        let card = card.ok_or_else(|| skip("the agent has no card"))?;
        Ok(a2alab_check::card::has(card, capability))
    }

    pub(crate) fn message(&self, waiting: Waiting) -> Outgoing {
        self.prompt.clone().into_outgoing(waiting)
    }

    /// Returns the prompt as a message that asks for a stream if the agent streams.
    pub(crate) fn default_message(&self) -> Outgoing {
        self.message(self.agent.waiting(None))
    }

    /// Like [`Self::default_message`], addressed to a task or a context.
    pub(crate) fn message_to(&self, task: Option<&str>, context: Option<&str>) -> Outgoing {
        let ids = Ids {
            task: task.map(str::to_owned),
            context: context.map(str::to_owned),
        };
        Outgoing {
            ids,
            ..self.default_message()
        }
    }

    /// Returns the reply to the prompt, which is sent only on the first call.
    pub(crate) async fn first_reply(&self) -> &ProbeExchange {
        self.baseline
            .get_or_init(|| self.send_prompt(&self.agent, self.default_message()))
            .await
    }

    /// Notes that a probe fails for the first reply, and returns whether it is the first to do so.
    pub(crate) fn blame_baseline(&self) -> bool {
        !self.is_baseline_blamed.swap(true, Ordering::Relaxed)
    }

    /// Returns the first reply, if it is of use for comparing. A broken one fails the first probe
    /// that needs it, so that the run cannot pass, and skips the others.
    pub(crate) async fn baseline(&self) -> ProbeResult<&ProbeExchange> {
        let reply = self.first_reply().await;
        if reply.was_served() && reply.reader().is_answered() {
            return Ok(reply);
        }
        let detail = format!(
            "the prompt itself got {}; `a2alab trace` shows more",
            reply.describe()
        );
        if self.blame_baseline() {
            return Err(reply.fail(detail));
        }
        Err(skip(detail))
    }

    /// Returns the baseline with its task's id, or skips the probe if it has no task.
    pub(crate) async fn baseline_task(&self) -> ProbeResult<(&ProbeExchange, &str)> {
        let reply = self.baseline().await?;
        let id = reply.task_id_with_state().ok_or_else(no_task)?;
        Ok((reply, id))
    }
}

/// Returns the failure of a first request that would make every probe fail in the same way.
fn blocking_failure(run: &Run) -> Option<Failure> {
    if run.details.refuses_credentials
        && let Some(refusal) = &run.details.refusal
    {
        return Some(Failure {
            kind: Ending::CredentialsRefused,
            message: refusal.message.clone(),
            help: refusal.help.clone(),
        });
    }
    run.error
        .clone()
        .filter(|failure| failure.kind != Ending::Cut)
}

pub(crate) fn random_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
