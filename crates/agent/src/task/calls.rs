//! Runs the tool calls that the model asked for, after approval where it is required.
//!
//! A call is identified here by its index in the latest round.

use a2alab_wire::a2a::types::{Message, Part, Status};
use a2alab_wire::state::State;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use serde_json::json;

use super::{TaskRunner, new_status};
use crate::decision::CallDecision;
use crate::dialogue::CallStage;
use crate::handle::{DecisionReceipt, DecisionRequest};
use crate::peer::CallOrigin;
use crate::store::StoreError;
use crate::text::fresh_id;
use crate::{decision, task_log};

const DENIED: &str = "The user denied this call, so the tool did not run.";

/// The calls that are running. Each gives its index and its result.
type RunningCalls = FuturesUnordered<BoxFuture<'static, (usize, CallStage)>>;

impl TaskRunner {
    /// Sets the first stage of each new call. One that cannot run fails without asking anybody.
    pub(super) fn validate_calls(&mut self) {
        for call in self.dialogue.latest_calls_mut() {
            call.stage = match self.agent.tools.validate(call) {
                Err(error) => CallStage::failed(error),
                Ok(()) if self.agent.config.confirm_tools => CallStage::Waiting,
                Ok(()) => CallStage::Running,
            };
        }
    }

    /// Runs the latest round's calls, and returns once each of them has a result.
    pub(super) async fn run_calls(&mut self) -> Result<(), StoreError> {
        let mut running = RunningCalls::new();
        let calls = self.dialogue.latest_calls();
        // A recovered task that waits has asked for its decisions already.
        if !calls.is_empty() && !self.is_waiting() {
            let runnable: Vec<_> = (0..calls.len())
                .filter(|&index| calls[index].stage == CallStage::Running)
                .collect();
            self.change_status(self.status_for_calls(&runnable)).await?;
            self.start_calls(&runnable, &mut running);
        }
        while self.is_waiting() || !running.is_empty() {
            tokio::select! {
                Some((index, result)) = running.next() => {
                    self.record_result(index, result).await?;
                }
                Some(request) = self.decision_requests.recv() => {
                    let approved = self.apply_decisions(request).await?;
                    self.start_calls(&approved, &mut running);
                }
            }
        }
        Ok(())
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.log.borrow().task.status.state == State::InputRequired
    }

    async fn record_result(&mut self, index: usize, result: CallStage) -> Result<(), StoreError> {
        self.dialogue.latest_calls_mut()[index].stage = result;
        // A task that waits survives a crash, so this result has to survive it too.
        if self.is_waiting() {
            let status = self.log.borrow().task.status.clone();
            self.agent.store.save(self.row_with(&status)).await?;
        }
        Ok(())
    }

    /// Returns the status that the task has once the calls in `starting` start.
    ///
    /// It is `input-required` for as long as any call waits, even while others run. Otherwise it
    /// is `working`, with a data part for each call that starts.
    fn status_for_calls(&self, starting: &[usize]) -> Status {
        let waiting = self.dialogue.waiting_calls();
        if !waiting.is_empty() {
            return new_status(State::InputRequired, Some(decision::question(&waiting)));
        }
        if starting.is_empty() {
            return new_status(State::Working, None);
        }
        let parts = starting.iter().map(|&index| {
            let call = &self.dialogue.latest_calls()[index];
            Part::Data(json!({"name": call.tool, "args": call.read_arguments().ok()}))
        });
        let message = Message {
            id: fresh_id(),
            parts: parts.collect(),
            ..Message::default()
        };
        new_status(State::Working, Some(message))
    }

    /// Applies and stores a request's decisions, and returns the calls that may now run.
    ///
    /// A request that is late, is a duplicate or changes nothing gets no receipt.
    async fn apply_decisions(
        &mut self,
        request: DecisionRequest,
    ) -> Result<Vec<usize>, StoreError> {
        let DecisionRequest {
            decisions,
            message,
            receipt,
        } = request;
        let is_duplicate = |message: &Message| self.history_has(&message.id);
        if !self.is_waiting() || message.as_ref().is_some_and(is_duplicate) {
            return Ok(Vec::new());
        }

        let mut decided = 0;
        let mut approved = Vec::new();
        for decision in &decisions {
            let Some(index) = self.apply_decision(decision) else {
                continue;
            };
            decided += 1;
            if decision.approves {
                approved.push(index);
            }
        }
        if let Some(message) = message {
            self.add_to_history(message);
        } else if decided == 0 {
            return Ok(Vec::new());
        }

        let updates = task_log::follow(self.log.subscribe());
        let stored = self.change_status(self.status_for_calls(&approved)).await;
        _ = receipt.send(DecisionReceipt {
            decided,
            is_stored: stored.is_ok(),
            updates,
        });
        stored?;
        Ok(approved)
    }

    /// Approves or denies one call, and returns its index. Returns `None` if no such call waits.
    fn apply_decision(&mut self, decision: &CallDecision) -> Option<usize> {
        let calls = self.dialogue.latest_calls_mut();
        let index = calls.iter().position(|call| {
            call.operation_id == decision.operation_id && call.stage == CallStage::Waiting
        })?;
        calls[index].stage = if decision.approves {
            CallStage::Running
        } else {
            CallStage::Done(DENIED.to_owned())
        };
        Some(index)
    }

    fn history_has(&self, message_id: &str) -> bool {
        let history = &self.log.borrow().task.history;
        history.iter().any(|message| message.id == message_id)
    }

    /// Adds the agent's question and the user's answer to the task's history.
    fn add_to_history(&self, answer: Message) {
        self.log.send_modify(|log| {
            if let Some(question) = &log.task.status.message {
                log.task.history.push(question.clone());
            }
            log.task.history.push(answer);
        });
    }

    fn start_calls(&self, indexes: &[usize], running: &mut RunningCalls) {
        let origin = CallOrigin {
            store: self.agent.store.clone(),
            task_id: self.id.clone(),
            context_id: self.context.clone(),
            depth: self.dialogue.depth,
            in_flight: self.peer_calls.subscribe(),
        };
        for &index in indexes {
            let agent = self.agent.clone();
            let call = self.dialogue.latest_calls()[index].clone();
            let origin = origin.clone();
            running.push(Box::pin(async move {
                let result = match agent.tools.run(&call, origin).await {
                    Ok(text) => CallStage::Done(text),
                    Err(error) => CallStage::failed(error),
                };
                (index, result)
            }));
        }
    }
}
