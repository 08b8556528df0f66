//! Stops a turn on the agent's side. Closing the connection would not.

use std::time::Duration;

use a2alab_wire::a2a::request::HttpRequest;
use a2alab_wire::protocols::control;
use tokio::time::timeout;

use super::follower::Follower;
use crate::Request;
use crate::api::{Error, ErrorKind, State};

/// How long to wait for the id of a task that has only just been asked for.
const ID_WAIT: Duration = Duration::from_secs(2);

impl Follower {
    pub async fn cancel(&mut self) -> Result<(), Error> {
        if !self.agent.speech().abilities().has_tasks {
            return self.cancel_completion().await;
        }
        _ = timeout(
            ID_WAIT,
            self.listen_while(|follower| follower.reader().ids().task.is_none()),
        )
        .await;
        if self.reader().is_answered() && self.waiting_calls().is_empty() {
            return Ok(());
        }
        let id = self.reader().ids().task.ok_or_else(|| {
            let help = "it may still be running: look for it with `a2alab task list`";
            Error::new(
                ErrorKind::Failed,
                "the task could not be canceled, since the agent had not named it yet",
                help,
            )
        })?;
        self.ended_as = Some(self.agent.cancel(&id).await?.state);
        Ok(())
    }

    /// Stops a reply that has no task, by the control routes. The server remembers a stop that finds
    /// no stream running, and cuts off the next reply with it.
    async fn cancel_completion(&mut self) -> Result<(), Error> {
        _ = timeout(Duration::ZERO, self.listen_while(|_| true)).await;
        if !self.exchange.is_open() || self.reader().is_answered() {
            return Ok(());
        }
        if self.awaits_approval {
            self.agent.reset_approvals().await?;
        } else {
            self.agent
                .call(Request::ServerRoute(HttpRequest::new(
                    "POST",
                    control::STOP,
                )))
                .await?
                .succeeded()?;
            // The stop is used up only if the stream is still being read when the server looks for it.
            _ = timeout(ID_WAIT, self.listen_while(|_| true)).await;
            if self.reader().is_answered() {
                self.notify(format!(
                    "the reply ended before {} saw the stop, which may cut off the next one",
                    self.agent.speech()
                ))
                .await;
                return Ok(());
            }
        }
        self.ended_as = Some(State::Canceled);
        Ok(())
    }

    async fn listen_while(&mut self, condition: fn(&Self) -> bool) {
        while condition(self) && self.read_next().await {}
    }
}
