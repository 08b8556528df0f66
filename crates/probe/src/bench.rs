//! What the probes share: the agent, the prompt, one ordinary reply, and the tasks to clean up.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use a2alab_capture::Ending;
use a2alab_check::report::{Failure, Millis};
use a2alab_check::rules::delivery::stream_not_closed;
use a2alab_client::{Connection, Prompt, Request};
use a2alab_wire::a2a::request::{A2aRequest, Outgoing, Waiting};
use a2alab_wire::a2a::{A2aVariant, Version};
use a2alab_wire::state::State;
use tokio::sync::OnceCell;
use tokio::time::timeout;

use crate::exchange::Exchange;
use crate::verdict::{Checked, skip};
use crate::{Outcome, Probe, Probed};

/// Bounds a request that sets no model to work.
const QUICK_TIMEOUT: Duration = Duration::from_secs(10);
/// A reply that is over sooner cannot be caught in the middle with any certainty.
const LONG_ENOUGH: Duration = Duration::from_millis(200);
/// How long a task's stream and its stored state may lag behind each other.
pub(crate) const LAG: Duration = Duration::from_secs(2);

pub struct Bench {
    pub(crate) agent: Connection,
    pub(crate) protocol: A2aVariant,
    pub(crate) prompt: Prompt,
    pub(crate) push: Option<PushReceiver>,
    baseline: OnceCell<Exchange>,
    started: Started,
    sent: AtomicU32,
}

/// Where to wait for push notifications.
#[derive(Clone, Debug)]
pub struct PushReceiver {
    pub host: String,
    pub port: u16,
    /// What the agent is told, if it cannot reach that address itself.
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

/// Whether each task that was heard of is known to be over.
#[derive(Clone, Default)]
pub(crate) struct Started(Arc<Mutex<HashMap<String, bool>>>);

impl Started {
    pub fn note(&self, id: &str, state: State) {
        *self
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(id.to_owned())
            .or_default() |= state.is_terminal();
    }

    fn take_unfinished(&self) -> Vec<String> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.drain()
            .filter(|(_, is_over)| !is_over)
            .map(|(id, _)| id)
            .collect()
    }
}

impl Bench {
    /// Also says why nothing can be learnt, if the endpoint is down or refuses the credentials.
    pub async fn new(
        agent: Connection,
        protocol: A2aVariant,
        prompt: Prompt,
        push: Option<PushReceiver>,
    ) -> (Self, Option<Failure>) {
        let (baseline, started, sent) = Default::default();
        let mut bench = Self {
            agent,
            protocol,
            prompt,
            push,
            baseline,
            started,
            sent,
        };
        let run = bench.ask(A2aRequest::Get(made_up_id())).await.run;
        // An agent with no card may just have been found to speak 0.3.
        bench.protocol = bench.agent.speech().a2a().unwrap_or(protocol);
        let obstacle = run.and_then(|run| match run.findings.first() {
            Some(finding) if run.details.refuses_credentials => Some(Failure {
                kind: Ending::CredentialsRefused,
                message: finding.message.clone(),
                help: finding.fix.clone(),
            }),
            _ => run.error.filter(|failure| failure.kind != Ending::Cut),
        });
        (bench, obstacle)
    }

    pub fn protocol(&self) -> A2aVariant {
        self.protocol
    }

    /// The most messages that these probes will send.
    pub fn budget(&self, probes: &[&Probe]) -> u32 {
        let needs_baseline = probes.iter().any(|probe| probe.uses_baseline);
        u32::from(needs_baseline)
            + probes
                .iter()
                .map(|probe| (probe.messages)(self))
                .sum::<u32>()
    }

    pub fn messages_sent(&self) -> u32 {
        self.sent.load(Ordering::Relaxed)
    }

    pub async fn run(&self, probe: &Probe) -> Probed {
        let started = Instant::now();
        let (Ok(verdict) | Err(verdict)) = (probe.run)(self).await;
        Probed {
            outcome: verdict.outcome,
            reproduce: verdict.reproduce.as_deref().map(a2alab_check::masked),
            duration: Millis(started.elapsed()),
            ..self.skipped(probe, &a2alab_check::masked(&verdict.detail))
        }
    }

    pub fn skipped(&self, probe: &Probe, reason: &str) -> Probed {
        let spec = if self.is_new() {
            probe.spec.0
        } else {
            probe.spec.1
        };
        Probed {
            id: probe.id,
            outcome: Outcome::Skip,
            detail: reason.to_owned(),
            spec,
            reproduce: None,
            duration: Millis(Duration::ZERO),
        }
    }

    /// Cancels the tasks that are not known to be over, and returns those that still run.
    pub async fn clean_up(&self) -> Vec<String> {
        let cancel = async |id: String| {
            let is_over = |exchange: Exchange| exchange.state().is_some_and(State::is_terminal);
            let is_over = is_over(self.ask(A2aRequest::Cancel(id.clone())).await)
                || is_over(self.ask(A2aRequest::Get(id.clone())).await);
            (!is_over).then_some(id)
        };
        futures_util::future::join_all(self.started.take_unfinished().into_iter().map(cancel))
            .await
            .into_iter()
            .flatten()
            .collect()
    }

    pub(crate) fn is_new(&self) -> bool {
        self.protocol.version == Version::V10
    }

    /// For what 1.0 requires and earlier versions leave open.
    pub(crate) fn must_since_1_0(&self) -> Outcome {
        if self.is_new() {
            Outcome::Fail
        } else {
            Outcome::Warn
        }
    }

    pub(crate) fn message(&self, waiting: Waiting) -> Outgoing {
        self.prompt.clone().into_outgoing(waiting)
    }

    pub(crate) fn usual_message(&self) -> Outgoing {
        self.message(if self.agent.streams() {
            Waiting::Stream
        } else {
            Waiting::Block
        })
    }

    pub(crate) fn start_as(&self, agent: &Connection, request: impl Into<Request>) -> Exchange {
        let request = request.into();
        let is_message = matches!(request.ask(), Some(A2aRequest::Send(_)));
        self.sent.fetch_add(is_message.into(), Ordering::Relaxed);
        let takes_long = is_message || matches!(request.ask(), Some(A2aRequest::Subscribe(_)));
        let limit = if takes_long {
            agent.timeout()
        } else {
            agent.timeout().min(QUICK_TIMEOUT)
        };
        Exchange::start(agent, request, limit, self.started.clone())
    }

    pub(crate) fn start(&self, request: impl Into<Request>) -> Exchange {
        self.start_as(&self.agent, request)
    }

    pub(crate) async fn ask_as(&self, agent: &Connection, request: impl Into<Request>) -> Exchange {
        let mut exchange = self.start_as(agent, request);
        exchange.finish().await;
        exchange
    }

    pub(crate) async fn ask(&self, request: impl Into<Request>) -> Exchange {
        self.ask_as(&self.agent, request).await
    }

    /// For a subscription that should be refused at once.
    pub(crate) async fn try_to_subscribe(&self, id: &str) -> Exchange {
        let mut exchange = self.start(A2aRequest::Subscribe(id.to_owned()));
        if timeout(QUICK_TIMEOUT / 2, exchange.finish()).await.is_err() {
            exchange.hang_up(Ending::TimedOut).await;
        }
        exchange
    }

    /// Gets the task until it is as `expected`, for a store may lag behind its stream.
    pub(crate) async fn stored(&self, id: &str, expected: impl Fn(&Exchange) -> bool) -> Exchange {
        let started = Instant::now();
        loop {
            let stored = self.ask(A2aRequest::Get(id.to_owned())).await;
            if expected(&stored) || started.elapsed() > LAG {
                return stored;
            }
            tokio::time::sleep(LAG / 10).await;
        }
    }

    /// Reads a task's stream to its end. False if it stayed open and silent after the task was over.
    pub(crate) async fn closes(&self, stream: &mut Exchange, id: &str) -> bool {
        let mut was_over = false;
        loop {
            let heard = stream.events.updates.len();
            if timeout(LAG, stream.until(|stream| stream.reader().is_answered()))
                .await
                .is_ok()
            {
                stream.finish().await;
                return !stream.has_finding(&stream_not_closed::RULE)
                    || !stream.state().is_some_and(State::is_terminal);
            }
            let is_silent = heard == stream.events.updates.len();
            if was_over && is_silent {
                stream.hang_up(Ending::LeftOpen).await;
                return false;
            }
            was_over = is_silent
                && self
                    .ask(A2aRequest::Get(id.to_owned()))
                    .await
                    .state()
                    .is_some_and(State::ends_turn);
        }
    }

    /// The reply to the prompt, sent once and streamed if the agent streams.
    pub(crate) async fn first_reply(&self) -> &Exchange {
        self.baseline
            .get_or_init(|| self.ask(A2aRequest::Send(self.usual_message())))
            .await
    }

    pub(crate) async fn baseline(&self) -> Checked<&Exchange> {
        let reply = self.first_reply().await;
        match reply.was_served() && reply.reader().is_answered() {
            true => Ok(reply),
            false => Err(skip(format!(
                "the prompt itself got {}; `a2alab trace` shows more",
                reply.described()
            ))),
        }
    }

    pub(crate) async fn baseline_task(&self) -> Checked<(&Exchange, &str)> {
        let reply = self.baseline().await?;
        let id = reply.task_id().filter(|_| reply.state().is_some());
        Ok((
            reply,
            id.ok_or_else(|| skip("the agent answers the prompt with a Message, and no task"))?,
        ))
    }

    /// Sends the prompt again, and returns once its task is known to be under way.
    pub(crate) async fn running_task(&self) -> Checked<(Exchange, String)> {
        let (baseline, _) = self.baseline_task().await?;
        let total = baseline
            .run
            .as_ref()
            .and_then(|run| run.metrics.total)
            .map(|total| total.0)
            .unwrap_or_default();
        let (waiting, took) = if self.agent.streams() {
            (Waiting::Stream, baseline.events.span)
        } else {
            (Waiting::ReturnAtOnce, total)
        };
        if took < LONG_ENOUGH {
            return Err(too_quick());
        }
        let mut exchange = self.start(A2aRequest::Send(self.message(waiting)));
        exchange.until(|exchange| exchange.state().is_some()).await;
        let id = exchange
            .task_id()
            .filter(|_| !exchange.reader().is_answered())
            .map(str::to_owned);
        Ok((exchange, id.ok_or_else(too_quick)?))
    }
}

pub(crate) fn too_quick() -> crate::verdict::Verdict {
    skip("the task is over too quickly: give -m a prompt that takes a few seconds")
}

pub(crate) fn made_up_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
