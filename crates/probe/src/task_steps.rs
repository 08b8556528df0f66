//! The steps that several probes take with a task: starting one, and following it to its end.

use std::time::{Duration, Instant};

use a2alab_capture::Ending;
use a2alab_wire::a2a::request::{A2aRequest, Outgoing, Waiting};
use a2alab_wire::state::State;
use tokio::time::timeout;

use crate::conclusion::{ProbeResult, too_quick};
use crate::context::ProbeContext;
use crate::exchange::ProbeExchange;

/// A task that is over sooner than this cannot reliably be caught while it runs.
pub(crate) const MIN_TASK_DURATION: Duration = Duration::from_millis(200);
/// How long a task's stream and its stored state may lag behind each other.
pub(crate) const MAX_STORE_LAG: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(200);

impl ProbeContext {
    /// Gets a task until it is as expected or time is up, since a store may lag behind its stream.
    pub(crate) async fn poll_task(
        &self,
        id: &str,
        is_expected: impl Fn(&ProbeExchange) -> bool,
    ) -> ProbeExchange {
        self.poll_task_for(MAX_STORE_LAG, id, is_expected).await
    }

    /// Gets a task until the agent has it, since servers may announce one before they store it.
    pub(crate) async fn wait_until_stored(&self, id: &str) -> ProbeExchange {
        self.poll_task(id, ProbeExchange::was_served).await
    }

    /// Gets a task until its turn is over, or for far longer than the first reply took.
    pub(crate) async fn poll_to_the_end(&self, id: &str) -> ProbeExchange {
        self.wait_until_stored(id).await;
        let usual = self.first_reply().await.total_time();
        let patience = (usual * 5 + MAX_STORE_LAG * 5).min(self.agent.timeout());
        let is_over = |stored: &ProbeExchange| stored.ends_turn() || !stored.was_served();
        self.poll_task_for(patience, id, is_over).await
    }

    async fn poll_task_for(
        &self,
        patience: Duration,
        id: &str,
        is_expected: impl Fn(&ProbeExchange) -> bool,
    ) -> ProbeExchange {
        let started = Instant::now();
        loop {
            let stored = self.get_task(id).await;
            if is_expected(&stored) || started.elapsed() > patience {
                return stored;
            }
            tokio::time::sleep(POLL_INTERVAL.max(started.elapsed() / 10)).await;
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
                let stayed_open = stream.ending == Some(Ending::LeftOpen) && stream.is_terminal();
                return !stayed_open;
            }
            let is_silent = stream.events.updates.len() == updates_before;
            if was_over && is_silent {
                stream.hang_up(Ending::LeftOpen).await;
                return false;
            }
            was_over = is_silent && self.get_task(id).await.ends_turn();
        }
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
        exchange.skip_if_rate_limited()?;
        if exchange.reader().is_answered() {
            return Err(too_quick());
        }
        let id = exchange.task_id().ok_or_else(too_quick)?.to_owned();
        Ok((exchange, id))
    }

    /// Sends a message only for the task that it makes, and cancels that at once to spare the
    /// agent's model. Returns when the task is over.
    pub(crate) async fn brief_task(&self, message: Outgoing) -> ProbeExchange {
        let mut exchange = self.start(A2aRequest::Send(message));
        exchange.read_first_reply().await;
        if let Some(id) = exchange.task_id_with_state().map(str::to_owned) {
            self.stop_task(&mut exchange, &id).await;
        }
        exchange
    }

    /// Cancels the task of `exchange` if it still runs, and waits until it is over.
    pub(crate) async fn stop_task(&self, exchange: &mut ProbeExchange, id: &str) {
        let stored = self.wait_until_stored(id).await;
        if !stored.ends_turn() {
            self.cancel_task(id).await;
        }
        self.read_until_closed(exchange, id).await;
        if stored.was_served() {
            self.poll_task(id, ProbeExchange::ends_turn).await;
        }
    }
}
