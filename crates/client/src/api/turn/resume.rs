//! Follows a task that outlives its response, by subscribing to it or else by polling.

use std::time::Duration;

use a2alab_wire::a2a::request::A2aRequest;
use a2alab_wire::state::State;
use tokio::time::{Instant, sleep};

use super::follower::{GIVE_UP_AFTER, TurnFollower};
use crate::api::error::{Error, ErrorKind};

/// The pause between two attempts. It doubles for as long as they bring nothing new.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// How far a turn has got, for telling whether an attempt brought anything new.
#[derive(PartialEq)]
struct TurnProgress {
    answer_length: usize,
    state: Option<State>,
}

impl TurnFollower {
    /// Carries on after the response to the message ended before the turn did.
    pub async fn resume(&mut self, was_cut: bool) -> Result<(), Error> {
        let Some(id) = self.reader().ids().task else {
            if was_cut {
                return Err(Error::new(
                    ErrorKind::Failed,
                    "the connection was cut before the reply was over",
                    "read the agent's log",
                ));
            }
            return Ok(());
        };
        self.notify("the response ended before the task did; following the task")
            .await;
        match self.follow(&id, !was_cut).await {
            // The agent closed the response itself, so what has arrived may be all there is.
            Err(error) if !was_cut && error.kind() != ErrorKind::TimedOut => {
                self.notify(format!("the task cannot be followed: {error}"))
                    .await;
                Ok(())
            }
            result => result,
        }
    }

    /// Gets the task and subscribes to it, again and again until the turn is over. Where
    /// subscribing fails, that amounts to polling.
    ///
    /// Set `may_be_done` if the agent closed the stream itself, and so may only have left out the
    /// last status.
    pub async fn follow(&mut self, id: &str, may_be_done: bool) -> Result<(), Error> {
        let mut can_subscribe =
            self.agent.client.streams() && self.agent.wire_protocol().abilities().can_subscribe;
        let mut pause = FIRST_PAUSE;
        let mut last_progress_at = Instant::now();
        let mut last_reached_at = Instant::now();
        loop {
            let progress_before = self.progress();
            let mut result = self.refresh_task(id).await;
            if can_subscribe && !self.reader().is_answered() && !is_fatal(&result) {
                let answer_before = self.emitted_answer.clone();
                let subscribed = self
                    .request_on_task(A2aRequest::Subscribe(id.to_owned()), id)
                    .await;
                if self.reader().is_answered() {
                    self.recover_missed_text(id, &answer_before).await;
                    return Ok(());
                }
                if subscribed.is_ok() && pause == FIRST_PAUSE {
                    self.notify("the stream ended before the task did; reconnecting")
                        .await;
                }
                can_subscribe = match &subscribed {
                    Ok(()) => true,
                    Err(error) => error.kind() == ErrorKind::Unreachable,
                };
                if can_subscribe || is_fatal(&subscribed) {
                    result = subscribed;
                }
            }
            if self.reader().is_answered() {
                return Ok(());
            }

            let has_progressed = self.progress() != progress_before;
            if has_progressed {
                pause = FIRST_PAUSE;
                last_progress_at = Instant::now();
            }
            if has_progressed || result.is_ok() {
                last_reached_at = Instant::now();
            }
            let is_gone = last_reached_at.elapsed() > GIVE_UP_AFTER;
            let has_stalled = last_progress_at.elapsed() > GIVE_UP_AFTER;
            match result {
                Err(error) if is_gone || error.kind() != ErrorKind::Unreachable => {
                    return Err(error);
                }
                Ok(()) if has_stalled && may_be_done && !self.emitted_answer.is_empty() => {
                    return Ok(());
                }
                _ => {}
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    fn progress(&self) -> TurnProgress {
        TurnProgress {
            answer_length: self.emitted_answer.len(),
            state: self.reader().task_state(),
        }
    }

    /// Gets the task again if a subscription missed some text. Before 1.0, a subscription skips
    /// what was sent just before it, which only the stored task has.
    async fn recover_missed_text(&mut self, id: &str, answer_before: &str) {
        let Some(from_subscription) = self.emitted_answer.strip_prefix(answer_before) else {
            return;
        };
        let Ok(stored) = self.agent.task(id).await else {
            return;
        };
        if stored.answer == self.reader().answer(&self.earlier_artifacts) {
            return;
        }
        let only_misses_text = stored
            .answer
            .strip_prefix(answer_before)
            .is_some_and(|rest| rest.ends_with(from_subscription));
        if only_misses_text {
            _ = self.refresh_task(id).await;
        } else {
            self.notify("the task that the agent has stored differs from what it streamed")
                .await;
        }
    }
}

/// Returns whether a request failed in a way that any other request would too.
fn is_fatal(result: &Result<(), Error>) -> bool {
    result.as_ref().is_err_and(|error| {
        matches!(
            error.kind(),
            ErrorKind::NotFound | ErrorKind::TimedOut | ErrorKind::CredentialsRefused
        )
    })
}
