//! What the probes share: the agent, the prompt, one ordinary reply, and the tasks to clean up.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use a2alab_capture::Ending;
use a2alab_check::report::{Failure, Run};
use a2alab_check::rules::delivery::stream_not_closed;
use a2alab_client::{Connection, Prompt, Request};
use a2alab_wire::a2a::error_code::Code;
use a2alab_wire::a2a::request::{A2aRequest, Outgoing, Waiting};
use a2alab_wire::a2a::{A2aVariant, Version};
use a2alab_wire::state::State;
use futures_util::future::join_all;
use tokio::sync::OnceCell;
use tokio::time::timeout;

use crate::conclusion::{ProbeResult, no_task, skip, too_quick};
use crate::exchange::ProbeExchange;
use crate::report::ProbeOutcome;
use crate::tasks::StartedTasks;

/// The timeout of a request that makes the agent call no model.
const QUICK_TIMEOUT: Duration = Duration::from_secs(10);
/// A task that is over sooner than this cannot reliably be caught while it runs.
const MIN_TASK_DURATION: Duration = Duration::from_millis(200);
/// How long a task's stream and its stored state may lag behind each other.
pub(crate) const MAX_STORE_LAG: Duration = Duration::from_secs(2);

/// The state that all probes of one agent share, and the means to send it requests.
pub struct ProbeContext {
    pub(crate) agent: Connection,
    pub(crate) protocol: A2aVariant,
    pub(crate) prompt: Prompt,
    pub(crate) push: Option<PushReceiver>,
    /// The reply to the prompt, which is sent once and shared by the probes.
    baseline: OnceCell<ProbeExchange>,
    /// A probe has failed because that reply is broken.
    is_baseline_blamed: AtomicBool,
    started_tasks: StartedTasks,
    messages_sent: AtomicU32,
}

/// The address on which to listen for push notifications.
#[derive(Clone, Debug)]
pub struct PushReceiver {
    pub host: String,
    pub port: u16,
    /// The webhook URL that the agent is given, if it cannot reach that address itself.
    pub url: Option<String>,
}

impl Default for PushReceiver {
    fn default() -> Self {
        Self {
            host: "127.0.0.1".to_owned(),
            port: 0,
            url: None,
        }
    }
}

impl ProbeContext {
    /// Sets up the probes, and makes a first request. Also returns why no probe can work, if the
    /// endpoint is down or refuses the credentials.
    pub async fn new(
        agent: Connection,
        protocol: A2aVariant,
        prompt: Prompt,
        push: Option<PushReceiver>,
    ) -> (Self, Option<Failure>) {
        let mut context = Self {
            agent,
            protocol,
            prompt,
            push,
            baseline: OnceCell::new(),
            is_baseline_blamed: AtomicBool::new(false),
            started_tasks: StartedTasks::default(),
            messages_sent: AtomicU32::new(0),
        };
        let run = context.call(A2aRequest::Get(random_id())).await.run;
        // An agent with no card may just have been found to speak 0.3.
        context.protocol = context.agent.wire_protocol().a2a().unwrap_or(protocol);
        (context, run.and_then(blocking_failure))
    }

    pub fn protocol(&self) -> A2aVariant {
        self.protocol
    }

    pub fn messages_sent(&self) -> u32 {
        self.messages_sent.load(Ordering::Relaxed)
    }

    /// Cancels the tasks that are not known to be over, and returns the ids of any still running.
    pub async fn clean_up(&self) -> Vec<String> {
        let cancel = async |id: String| {
            let is_over = self
                .call(A2aRequest::Cancel(id.clone()))
                .await
                .is_terminal()
                || self.get_task(&id).await.is_terminal();
            (!is_over).then_some(id)
        };
        let unfinished = self.started_tasks.take_unfinished();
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

    /// Warns unless a request to a finished task got the error for that, which only 1.0 defines.
    pub(crate) fn expect_finished_task_error(
        &self,
        exchange: &ProbeExchange,
        request: &str,
    ) -> ProbeResult<()> {
        if !self.is_v1() {
            return Ok(());
        }
        exchange.expect_error(
            request,
            Code::UnsupportedOperation,
            self.protocol,
            ProbeOutcome::Warn,
        )
    }

    /// Skips the probe unless the agent streams.
    pub(crate) fn require_streaming(&self) -> ProbeResult<()> {
        if self.agent.streams() {
            Ok(())
        } else {
            Err(skip("the card offers no streaming"))
        }
    }

    pub(crate) fn message(&self, waiting: Waiting) -> Outgoing {
        self.prompt.clone().into_outgoing(waiting)
    }

    /// Returns the prompt as a message that asks for a stream if the agent streams.
    pub(crate) fn default_message(&self) -> Outgoing {
        let waiting = if self.agent.streams() {
            Waiting::Stream
        } else {
            Waiting::Block
        };
        self.message(waiting)
    }

    /// Like [`Self::start`], with other credentials or over another binding.
    pub(crate) fn start_as(
        &self,
        agent: &Connection,
        request: impl Into<Request>,
    ) -> ProbeExchange {
        let request = request.into();
        let is_message = matches!(request.a2a(), Some(A2aRequest::Send(_)));
        if is_message {
            self.messages_sent.fetch_add(1, Ordering::Relaxed);
        }
        let takes_long = is_message || matches!(request.a2a(), Some(A2aRequest::Subscribe(_)));
        let limit = if takes_long {
            agent.timeout()
        } else {
            agent.timeout().min(QUICK_TIMEOUT)
        };
        ProbeExchange::start(agent, request, limit, self.started_tasks.clone())
    }

    /// Sends a request to the agent, and returns before any of its response is read.
    pub(crate) fn start(&self, request: impl Into<Request>) -> ProbeExchange {
        self.start_as(&self.agent, request)
    }

    /// Like [`Self::call`], with other credentials or over another binding.
    pub(crate) async fn call_as(
        &self,
        agent: &Connection,
        request: impl Into<Request>,
    ) -> ProbeExchange {
        let mut exchange = self.start_as(agent, request);
        exchange.finish().await;
        exchange
    }

    /// Sends a request to the agent, and reads its whole response.
    pub(crate) async fn call(&self, request: impl Into<Request>) -> ProbeExchange {
        self.call_as(&self.agent, request).await
    }

    pub(crate) async fn get_task(&self, id: &str) -> ProbeExchange {
        self.call(A2aRequest::Get(id.to_owned())).await
    }

    /// Makes a subscription that should be refused at once, and hangs up if it stays open.
    pub(crate) async fn try_to_subscribe(&self, id: &str) -> ProbeExchange {
        let mut exchange = self.start(A2aRequest::Subscribe(id.to_owned()));
        if timeout(QUICK_TIMEOUT / 2, exchange.finish()).await.is_err() {
            exchange.hang_up(Ending::TimedOut).await;
        }
        exchange
    }

    /// Gets a task until it is as expected or time is up, since a store may lag behind its stream.
    pub(crate) async fn poll_task(
        &self,
        id: &str,
        is_expected: impl Fn(&ProbeExchange) -> bool,
    ) -> ProbeExchange {
        let started = Instant::now();
        loop {
            let stored = self.get_task(id).await;
            if is_expected(&stored) || started.elapsed() > MAX_STORE_LAG {
                return stored;
            }
            tokio::time::sleep(MAX_STORE_LAG / 10).await;
        }
    }

    /// Reads a task's stream to its end. Returns false if the stream stayed open and silent after
    /// the task was over.
    pub(crate) async fn read_until_closed(&self, stream: &mut ProbeExchange, id: &str) -> bool {
        let mut was_over = false;
        loop {
            let updates_before = stream.events.updates.len();
            let answer = stream.read_until(|stream| stream.reader().is_answered());
            if timeout(MAX_STORE_LAG, answer).await.is_ok() {
                // A stream may stay open for as long as its task waits.
                if !stream.state().is_some_and(State::is_interrupted) {
                    stream.finish().await;
                } else if timeout(MAX_STORE_LAG, stream.finish()).await.is_err() {
                    stream.hang_up(Ending::Interrupted).await;
                }
                let stayed_open =
                    stream.has_finding(&stream_not_closed::RULE) && stream.is_terminal();
                return !stayed_open;
            }
            let is_silent = stream.events.updates.len() == updates_before;
            if was_over && is_silent {
                stream.hang_up(Ending::LeftOpen).await;
                return false;
            }
            was_over = is_silent
                && self
                    .get_task(id)
                    .await
                    .state()
                    .is_some_and(State::ends_turn);
        }
    }

    /// Returns the reply to the prompt, which is sent only on the first call.
    pub(crate) async fn first_reply(&self) -> &ProbeExchange {
        self.baseline
            .get_or_init(|| self.call(A2aRequest::Send(self.default_message())))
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

    /// Sends the prompt again, and returns the exchange and its task's id while the task runs.
    pub(crate) async fn running_task(&self) -> ProbeResult<(ProbeExchange, String)> {
        let (baseline, _) = self.baseline_task().await?;
        let (waiting, duration) = if self.agent.streams() {
            (Waiting::Stream, baseline.events.span)
        } else {
            (Waiting::ReturnAtOnce, baseline.total_time())
        };
        if duration < MIN_TASK_DURATION {
            return Err(too_quick());
        }
        let mut exchange = self.start(A2aRequest::Send(self.message(waiting)));
        exchange
            .read_until(|exchange| exchange.state().is_some())
            .await;
        if exchange.reader().is_answered() {
            return Err(too_quick());
        }
        let id = exchange.task_id().ok_or_else(too_quick)?.to_owned();
        Ok((exchange, id))
    }
}

/// Returns the failure of a first request that would make every probe fail in the same way.
fn blocking_failure(run: Run) -> Option<Failure> {
    if run.details.refuses_credentials
        && let Some(finding) = run.findings.first()
    {
        return Some(Failure {
            kind: Ending::CredentialsRefused,
            message: finding.message.clone(),
            help: finding.fix.clone(),
        });
    }
    run.error.filter(|failure| failure.kind != Ending::Cut)
}

pub(crate) fn random_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
