//! Stops a turn on the agent's side. Closing the connection would not.

use std::time::Duration;

use a2alab_wire::a2a::request::HttpRequest;
use a2alab_wire::protocols::{Protocol, nova};
use tokio::time::timeout;

use super::follower::Follower;
use crate::Request;
use crate::api::{Error, ErrorKind, State};

/// How long to wait for the id of a task that has only just been asked for.
const ID_WAIT: Duration = Duration::from_secs(2);

impl Follower {
    pub async fn cancel(&mut self) -> Result<(), Error> {
        if self.agent.speech() == Protocol::NOVA {
            return self.cancel_completion().await;
        }
        _ = timeout(
            ID_WAIT,
            self.listen_while(|follower| follower.listener.ids().task.is_none()),
        )
        .await;
        if self.listener.is_settled() && self.waiting_calls().is_empty() {
            return Ok(());
        }
        let id = self.listener.ids().task.clone().ok_or_else(|| {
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

    /// Nova remembers a stop that finds no stream running, and cuts off the next completion with it.
    async fn cancel_completion(&mut self) -> Result<(), Error> {
        _ = timeout(Duration::ZERO, self.listen_while(|_| true)).await;
        if self.recording.is_none() || self.listener.is_settled() {
            return Ok(());
        }
        if self.awaits_approval {
            self.agent.reset_approvals().await?;
        } else {
            self.agent
                .call(Request::ServerRoute(HttpRequest::new("POST", nova::STOP)))
                .await?
                .succeeded()?;
            // The stop is used up only if the stream is still being read when Nova looks for it.
            _ = timeout(ID_WAIT, self.listen_while(|_| true)).await;
            if self.listener.is_settled() {
                self.notify(
                    "the reply ended before Nova saw the stop, which may cut off the next one"
                        .to_owned(),
                )
                .await;
                return Ok(());
            }
        }
        self.ended_as = Some(State::Canceled);
        Ok(())
    }

    async fn listen_while(&mut self, condition: fn(&Self) -> bool) {
        while self.recording.is_some() && condition(self) {
            self.next_record().await;
        }
    }
}
