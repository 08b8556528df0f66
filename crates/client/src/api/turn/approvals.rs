//! Carries a turn past the tool calls that a task of `a2alab serve` waits on. Its stream ends there.

use std::time::Duration;

use a2alab_wire::a2a::request::A2aRequest;
use a2alab_wire::event;
use tokio::time::{Instant, sleep};

use super::Event;
use super::follower::{Follower, PATIENCE};
use crate::api::{Approval, Error, ErrorKind};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

impl Follower {
    pub fn waiting_calls(&self) -> Vec<event::Approval> {
        let mut calls = self.reader().waiting_calls();
        calls.retain(|_| self.agent.is_host());
        calls
    }

    /// Reports one call at a time, and follows the task once none is left.
    pub async fn await_decisions(&mut self) -> Result<(), Error> {
        let Some(task) = self.reader().ids().task else {
            return Ok(());
        };
        while let Some(call) = self.waiting_calls().into_iter().next() {
            _ = self
                .events
                .send(Event::Approval(Approval::of(call.clone())))
                .await;
            self.await_decision(&task, &call.id).await?;
            if !self.reader().is_answered() {
                self.follow(&task, false).await?;
            }
        }
        Ok(())
    }

    /// It polls, since a waiting task outlives both its streams and a restart of the host.
    async fn await_decision(&mut self, task: &str, operation: &str) -> Result<(), Error> {
        let (mut pause, mut last_reached) = (FIRST_PAUSE, Instant::now());
        while self.waiting_calls().iter().any(|call| call.id == operation) {
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
            match self.ask(A2aRequest::Get(task.to_owned()), task).await {
                Ok(()) => last_reached = Instant::now(),
                Err(error)
                    if error.kind() == ErrorKind::Unreachable
                        && last_reached.elapsed() < PATIENCE => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
