//! Stops a turn on the agent's side, which closing the connection would not do.

use std::time::Duration;

use a2alab_capture::Ending;
use a2alab_wire::protocols::control;
use tokio::time::timeout;

use super::follower::TurnFollower;
use crate::api::call::server_route;
use crate::api::error::{Error, ErrorKind};
use crate::api::task::State;

/// How long to wait for the id of a task that has only just been asked for.
const TASK_ID_TIMEOUT: Duration = Duration::from_secs(2);
/// How long to go on reading a stream after asking the server to stop it.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

impl TurnFollower {
    /// Cancels the turn's task, or stops the reply if the protocol has no tasks.
    pub async fn cancel(&mut self) -> Result<(), Error> {
        if !self.agent.wire_protocol().abilities().has_tasks {
            return self.stop_reply().await;
        }
        _ = timeout(TASK_ID_TIMEOUT, self.read_until_task_id()).await;
        if self.reader().is_answered() && self.waiting_calls().is_empty() {
            return Ok(());
        }
        let Some(id) = self.reader().ids().task else {
            return Err(Error::new(
                ErrorKind::Failed,
                "the task could not be canceled, since the agent had not named it yet",
                "it may still be running: look for it with `a2alab task list`",
            ));
        };
        self.state_after_cancel = Some(self.agent.cancel(&id).await?.state);
        // A person's recording should show how the stream itself ended.
        if self.is_attended {
            _ = timeout(STOP_TIMEOUT, self.read_to_end()).await;
        }
        Ok(())
    }

    /// Stops a reply that has no task.
    ///
    /// The stop is sent only while the reply is still going, since a server with control routes
    /// would otherwise apply it to the next one.
    async fn stop_reply(&mut self) -> Result<(), Error> {
        _ = timeout(Duration::ZERO, self.read_to_end()).await;
        if !self.exchange.is_open() || self.reader().is_answered() {
            return Ok(());
        }
        if !self.agent.wire_protocol().abilities().has_control_routes {
            // A page stops its reply by closing the connection.
            self.exchange.stop(Ending::Interrupted);
        } else if self.is_awaiting_approval {
            self.agent.reset_approvals().await?;
        } else {
            let response = self.agent.call(server_route("POST", control::STOP)).await?;
            response.error_for_refusal()?;
            // The server uses up the stop only if the stream is still being read when it looks.
            _ = timeout(STOP_TIMEOUT, self.read_to_end()).await;
            if self.reader().is_answered() {
                let notice = format!(
                    "the reply ended before {} saw the stop, which may cut off the next one",
                    self.agent.wire_protocol()
                );
                self.notify(notice).await;
                return Ok(());
            }
        }
        self.state_after_cancel = Some(State::Canceled);
        Ok(())
    }

    async fn read_until_task_id(&mut self) {
        while self.reader().ids().task.is_none() && self.read_next().await {}
    }

    async fn read_to_end(&mut self) {
        while self.read_next().await {}
    }
}
