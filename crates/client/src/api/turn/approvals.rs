//! Carries a turn past the tool calls that a task of `a2alab serve` waits on. The task's stream
//! ends at such a call, so the decision has to be polled for.

use std::time::Duration;

use a2alab_wire::event;
use tokio::time::{Instant, sleep};

use super::follower::{GIVE_UP_AFTER, TurnFollower};
use crate::api::approval::Approval;
use crate::api::error::{Error, ErrorKind};
use crate::api::event::Event;

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

impl TurnFollower {
    /// Returns the tool calls that the task waits on, if `a2alab serve` runs the agent.
    pub fn waiting_calls(&self) -> Vec<event::Approval> {
        let mut calls = self.reader().waiting_calls();
        if !calls.is_empty() && !self.agent.is_host() {
            calls.clear();
        }
        calls
    }

    /// Reports the waiting calls one at a time, and follows the task on after each decision.
    pub async fn await_decisions(&mut self) -> Result<(), Error> {
        let Some(task) = self.reader().ids().task else {
            return Ok(());
        };
        while let Some(call) = self.waiting_calls().into_iter().next() {
            self.emit(Event::Approval(Approval::of(call.clone()))).await;
            if self.is_attended {
                self.clock.stop();
            }
            self.await_decision(&task, &call.id).await?;
            self.clock.resume();
            if !self.reader().is_answered() {
                self.follow(&task, false).await?;
            }
        }
        Ok(())
    }

    /// Stops the clock if the open stream waits for a person's decision.
    pub fn stop_clock_in_stream(&mut self) {
        let waits_in_stream = self.exchange.is_open() && self.waiting_calls().is_empty();
        if self.is_attended && self.is_awaiting_approval && waits_in_stream {
            self.clock.stop();
            self.exchange.set_time_left(Duration::MAX);
            self.stopped_at_event = Some(self.reader().events());
        }
    }

    /// Starts the clock again once the stream that waited goes on, or ends.
    pub fn resume_clock_in_stream(&mut self) {
        let events = self.reader().events();
        let is_open = self.exchange.is_open();
        if self
            .stopped_at_event
            .take_if(|stopped_at| *stopped_at != events || !is_open)
            .is_some()
        {
            self.clock.resume();
            self.exchange.set_time_left(self.clock.time_left());
        }
    }

    /// Polls the task until the call `operation` no longer waits. A waiting task outlives both its
    /// streams and a restart of the server.
    async fn await_decision(&mut self, task: &str, operation: &str) -> Result<(), Error> {
        let mut pause = FIRST_PAUSE;
        let mut last_reached = Instant::now();
        while self.waiting_calls().iter().any(|call| call.id == operation) {
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
            match self.refresh_task(task).await {
                Ok(()) => last_reached = Instant::now(),
                Err(error) => {
                    let may_be_restarting = error.kind() == ErrorKind::Unreachable
                        && last_reached.elapsed() < GIVE_UP_AFTER;
                    if !may_be_restarting {
                        return Err(error);
                    }
                }
            }
        }
        Ok(())
    }
}
