//! Takes one round's tool calls from the model's wish, past a person's decision, to their results.

use a2alab_wire::a2a::types::{Message, Part, Status};
use a2alab_wire::state::State;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use serde_json::json;

use super::handle::{Letter, Taken};
use super::{Failure, Turn, status};
use crate::decision::Decision;
use crate::tools::Caller;
use crate::work::Stage;
use crate::{decision, feed, fresh_id};

const DENIED: &str = "The user denied this call, so the tool did not run.";

/// Each gives its call's place in the round, and its result.
type Running = FuturesUnordered<BoxFuture<'static, (usize, Stage)>>;

impl Turn {
    /// Nobody is asked about a call that could not run.
    pub(super) fn admit_calls(&mut self) {
        for call in self.work.calls_mut() {
            call.stage = match self.host.tools.check(call) {
                Err(cause) => Stage::failed(&cause),
                Ok(()) if self.host.config.confirm_tools => Stage::Waiting,
                Ok(()) => Stage::Running,
            };
        }
    }

    /// Returns once every call of the latest round has its result.
    pub(super) async fn settle_calls(&mut self) -> Result<(), Failure> {
        let mut running = Running::new();
        // A task that was recovered has asked already.
        if !self.work.calls().is_empty() && !self.is_waiting() {
            let cleared = self
                .work
                .calls()
                .iter()
                .enumerate()
                .filter(|(_, call)| call.stage == Stage::Running);
            let cleared: Vec<_> = cleared.map(|(place, _)| place).collect();
            self.change(self.standing(&cleared)).await?;
            self.launch(&cleared, &mut running).await?;
        }
        while self.is_waiting() || !running.is_empty() {
            tokio::select! {
                Some((place, result)) = running.next() => {
                    self.work.calls_mut()[place].stage = result;
                    // A task that waits outlives a crash, and this result should too.
                    if self.is_waiting() {
                        let status = self.feed.borrow().task.status.clone();
                        self.host.store.save(self.row(&status)).await?;
                    }
                }
                Some(letter) = self.mailbox.recv() => {
                    let approved = self.take(letter).await?;
                    self.launch(&approved, &mut running).await?;
                }
            }
        }
        Ok(())
    }

    fn is_waiting(&self) -> bool {
        self.feed.borrow().task.status.state == State::InputRequired
    }

    /// The task needs input for as long as any call waits, even while others run.
    fn standing(&self, starting: &[usize]) -> Status {
        let waiting = self.work.waiting();
        if !waiting.is_empty() {
            return status(State::InputRequired, Some(decision::question(&waiting)));
        }
        let calls = starting.iter().map(|place| &self.work.calls()[*place]);
        let parts = calls
            .map(|call| Part::Data(json!({"name": call.tool, "args": call.read_arguments().ok()})));
        let notice = Message {
            id: fresh_id(),
            parts: parts.collect(),
            ..Message::default()
        };
        status(
            State::Working,
            Some(notice).filter(|notice| !notice.parts.is_empty()),
        )
    }

    /// Stores the decisions, and gives the calls that may now run.
    async fn take(
        &mut self,
        Letter {
            decisions,
            message,
            receipt,
        }: Letter,
    ) -> Result<Vec<usize>, Failure> {
        let is_known = |message: &Message| {
            self.feed
                .borrow()
                .task
                .history
                .iter()
                .any(|it| it.id == message.id)
        };
        if !self.is_waiting() || message.as_ref().is_some_and(is_known) {
            return Ok(Vec::new());
        }
        let mut decided: Vec<_> = decisions
            .iter()
            .filter_map(|decision| self.apply(decision))
            .collect();
        match message {
            Some(message) => self.feed.send_modify(|feed| {
                feed.task.history.extend(
                    feed.task
                        .status
                        .message
                        .clone()
                        .into_iter()
                        .chain([message]),
                );
            }),
            None if decided.is_empty() => return Ok(decided),
            None => {}
        }
        let (count, updates) = (decided.len(), feed::follow(self.feed.subscribe()));
        decided.retain(|place| self.work.calls()[*place].stage == Stage::Running);
        let stored = self.change(self.standing(&decided)).await;
        _ = receipt.send(Taken {
            decided: count,
            is_stored: stored.is_ok(),
            updates,
        });
        Ok(stored.map(|()| decided)?)
    }

    /// The call's place, if it was still waiting.
    fn apply(
        &mut self,
        Decision {
            operation_id,
            approves,
        }: &Decision,
    ) -> Option<usize> {
        let calls = self.work.calls_mut();
        let place = calls
            .iter()
            .position(|call| call.operation_id == *operation_id && call.stage == Stage::Waiting)?;
        calls[place].stage = if *approves {
            Stage::Running
        } else {
            Stage::Done(DENIED.to_owned())
        };
        Some(place)
    }

    async fn launch(&self, places: &[usize], running: &mut Running) -> Result<(), Failure> {
        if places.is_empty() {
            return Ok(());
        }
        // Named after the conversation's first task, so that a reset starts afresh at the peers too.
        let first = self.host.store.first_task(self.context.clone()).await?;
        let caller = Caller {
            context: format!("a2a-out-{}", first.as_ref().unwrap_or(&self.id)),
            depth: self.work.depth,
        };
        for &place in places {
            let (host, call, caller) = (
                self.host.clone(),
                self.work.calls()[place].clone(),
                caller.clone(),
            );
            running.push(Box::pin(async move {
                (
                    place,
                    host.tools
                        .run(&call, caller)
                        .await
                        .map_or_else(|cause| Stage::failed(&cause), Stage::Done),
                )
            }));
        }
        Ok(())
    }
}
