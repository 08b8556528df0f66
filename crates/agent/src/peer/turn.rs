//! Reads a peer's reply in the background, and stores the ids that the peer gives to the call.

use std::sync::Arc;

use a2alab_client::api::{Event, Receipt, Reply, Turn};
use a2alab_wire::a2a::types::Ids;
use tokio::sync::{Notify, oneshot, watch};

use super::error::{LONGEST_ANSWER, PeerError};
use crate::notes::OperatorNotes;
use crate::store::{PeerCallRow, Store};

/// One call to a peer, whose turn has started.
pub(super) struct PeerTurn {
    pub row: PeerCallRow,
    pub store: Arc<Store>,
    pub notes: OperatorNotes,
    /// Whether the peer's protocol cancels by a task's id.
    pub has_tasks: bool,
    /// Tells the calling task, by being dropped, that the call is over.
    pub _in_flight: watch::Receiver<()>,
}

impl PeerTurn {
    /// Reads `turn` to its end, and sends the result. It is canceled if nobody waits for that.
    pub async fn run(
        self,
        turn: Turn,
        receipt: oneshot::Receiver<Receipt>,
        mut sender: oneshot::Sender<Result<Reply, PeerError>>,
    ) {
        let can_cancel = Notify::new();
        // The task's id is stored at once, so that the task can be canceled even after a kill.
        let store_receipt = async {
            let receipt = receipt.await.ok();
            can_cancel.notify_one();
            if let Some(Receipt::Task(ids)) = &receipt {
                self.save(ids.clone(), true).await;
            }
            receipt
        };
        let abandoned = async {
            sender.closed().await;
            if self.has_tasks {
                can_cancel.notified().await;
            }
        };
        let (receipt, result) = tokio::join!(store_receipt, read_or_cancel(turn, abandoned));

        if let Ok(reply) = &result {
            let ids = Ids {
                task: reply.task_id.clone(),
                context: reply.context_id.clone(),
            };
            let is_over = reply.state.is_some_and(|state| state.is_terminal());
            self.save(ids, reply.task_id.is_some() && !is_over).await;
        }
        _ = sender.send(match (result, receipt) {
            (Err(PeerError::Client(error)), Some(Receipt::Invalid)) => {
                Err(PeerError::Invalid(error))
            }
            (result, _) => result,
        });
    }

    async fn save(&self, peer_ids: Ids, is_open: bool) {
        let row = PeerCallRow {
            peer_ids,
            is_open,
            ..self.row.clone()
        };
        if let Err(error) = self.store.save_peer_call(row).await {
            let peer = &self.row.peer;
            self.notes
                .add(format!("a call to the peer {peer} was not stored: {error}"));
        }
    }
}

/// Reads a turn to its end. Cancels it if the answer is too long, or once it is `abandoned`.
async fn read_or_cancel(
    mut turn: Turn,
    abandoned: impl Future<Output = ()>,
) -> Result<Reply, PeerError> {
    tokio::pin!(abandoned);
    let mut size = 0;
    let should_cancel = loop {
        if size > LONGEST_ANSWER {
            break true;
        }
        tokio::select! {
            event = turn.next() => match event {
                Some(Event::Text(text) | Event::Progress(text)) => size += text.len(),
                Some(_) => {}
                None => break false,
            },
            () = &mut abandoned => break true,
        }
    };
    if should_cancel {
        turn.cancel();
    }
    let reply = turn.reply().await;
    if size > LONGEST_ANSWER {
        return Err(PeerError::AnswerTooLong);
    }
    Ok(reply?)
}
