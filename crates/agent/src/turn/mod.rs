//! The life of one task. Only its `Turn` changes it, and each change of state is stored before it is told.

mod calls;
mod handle;
mod opening;

use std::sync::Arc;
use std::time::Duration;

use a2alab_wire::a2a::types::{Message, Status, Task};
use a2alab_wire::state::State;
pub(crate) use handle::Handle;
use handle::Letter;
use jiff::Timestamp;
pub(crate) use opening::Opened;
use tokio::sync::{Notify, mpsc, watch};

use crate::feed::Feed;
use crate::store::{Row, StoreError};
use crate::work::{Round, Work};
use crate::{Host, fresh_id, lock};

const STORE_RETRY: Duration = Duration::from_secs(2);

pub(crate) struct Turn {
    host: Arc<Host>,
    id: String,
    context: String,
    work: Work,
    feed: watch::Sender<Feed>,
    mailbox: mpsc::Receiver<Letter>,
    cancellation: Arc<Notify>,
}

/// Why a task fails.
struct Failure(String);

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self(error.to_string())
    }
}

fn status(state: State, message: Option<Message>) -> Status {
    Status {
        state,
        message,
        timestamp: Some(format!("{:.3}", Timestamp::now())),
    }
}

fn failed(cause: &str) -> Status {
    status(
        State::Failed,
        Some(Message::of_text(fresh_id(), false, cause)),
    )
}

impl Turn {
    async fn run(mut self) {
        let cancellation = self.cancellation.clone();
        // Dropping the work closes the model's connection and cancels the calls to peers.
        let ending = tokio::select! {
            biased;
            () = cancellation.notified() => status(State::Canceled, None),
            outcome = self.converse() => match outcome {
                Ok(()) => status(State::Completed, None),
                Err(Failure(cause)) => failed(&cause),
            },
        };
        self.end(ending).await;
    }

    async fn converse(&mut self) -> Result<(), Failure> {
        let limits = self.host.config.limits;
        let earlier = self
            .host
            .store
            .memory(self.context.clone(), limits.remembered_tasks())
            .await?;
        loop {
            self.settle_calls().await?;
            let round = self.ask_the_model(&earlier).await?;
            let is_answer = round.calls.is_empty();
            self.work.rounds.push(round);
            if is_answer {
                return Ok(());
            }
            if self.work.rounds.len() >= limits.rounds() {
                let rounds = limits.rounds();
                return Err(Failure(format!(
                    "the model still called tools after {rounds} rounds (limits.rounds)"
                )));
            }
            self.admit_calls();
        }
    }

    async fn ask_the_model(&mut self, earlier: &[Work]) -> Result<Round, Failure> {
        let Self {
            host,
            work,
            feed,
            mailbox,
            ..
        } = self;
        let mut separator = if feed.borrow().answer().is_empty() {
            ""
        } else {
            "\n\n"
        };
        let tools = host.tools.offered();
        let reply = host.model.ask(earlier, work, &tools, |text| {
            let text = [std::mem::take(&mut separator), text].concat();
            feed.send_modify(|feed| feed.add_text(&text));
        });
        tokio::pin!(reply);
        loop {
            tokio::select! {
                round = &mut reply => return round.map_err(Failure),
                // No call waits, so these decisions come too late.
                Some(_) = mailbox.recv() => {}
            }
        }
    }

    fn row(&self, status: &Status) -> Row {
        Row::new(
            &Task {
                status: status.clone(),
                ..self.feed.borrow().task.clone()
            },
            &self.work,
        )
    }

    async fn change(&mut self, status: Status) -> Result<(), StoreError> {
        self.host.store.save(self.row(&status)).await?;
        self.feed.send_modify(|feed| {
            if status.state == State::Completed {
                feed.close_answer();
            }
            feed.set_status(status);
        });
        Ok(())
    }

    async fn end(mut self, ending: Status) {
        self.mailbox.close();
        while self.mailbox.try_recv().is_ok() {}
        let mut cause = ending.message.as_ref().map(Message::text);
        let unstored = self.change(ending).await.err().map(|error| {
            let failure = failed(cause.get_or_insert(error.to_string()));
            self.feed
                .send_modify(|feed| feed.set_status(failure.clone()));
            self.row(&failure)
        });
        if let Some(cause) = cause {
            self.host
                .notes
                .add(format!("the task {} failed: {cause}", self.id));
        }
        // Until storage has the failure, it is told from memory.
        while let Some(row) = &unstored {
            tokio::time::sleep(STORE_RETRY).await;
            if self.host.store.save(row.clone()).await.is_ok() {
                break;
            }
        }
        lock(&self.host.open_tasks).remove(&self.id);
    }
}
