//! Cancels the tasks that a failed or canceled task has left open at its peers.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::peer::CANCEL_TIME;
use crate::state::AgentState;
use crate::store::{PeerTask, StoreError};

/// How long a task's dropped calls may hold up the canceling of its other tasks at peers.
const DROPPED_CALLS_TIMEOUT: Duration = Duration::from_secs(2);

/// Cancels what the task `task_id` leaves open, such as a peer's task that has asked a question.
///
/// A call that was in flight cancels its own task, and then drops its receiver of `calls`.
pub(super) async fn cancel_left_open(agent: &AgentState, task_id: &str, calls: &watch::Sender<()>) {
    if !agent.tools.has_peers() {
        return;
    }
    if timeout(DROPPED_CALLS_TIMEOUT, calls.closed())
        .await
        .is_err()
    {
        cancel_open(agent, task_id).await;
        calls.closed().await;
    }
    cancel_open(agent, task_id).await;
}

async fn cancel_open(agent: &AgentState, task_id: &str) {
    match agent.store.open_peer_tasks(task_id.to_owned()).await {
        // What is not canceled in time stays open in the database, for the next start.
        Ok(tasks) => _ = timeout(CANCEL_TIME, cancel_all(agent, tasks)).await,
        Err(error) => agent.notes.add(format!(
            "the peers' tasks of the task {task_id} were not canceled: {error}"
        )),
    }
}

/// Cancels in the background what earlier runs left open, each task as soon as its peer is up.
pub(super) async fn cancel_abandoned(agent: &Arc<AgentState>) -> Result<(), StoreError> {
    let tasks = agent.store.abandoned_peer_tasks().await?;
    let agent = agent.clone();
    tokio::spawn(async move { cancel_all(&agent, tasks).await });
    Ok(())
}

async fn cancel_all(agent: &AgentState, tasks: Vec<PeerTask>) {
    let cancels = tasks.into_iter().map(|task| async move {
        if let Some(peer) = agent.tools.peer(&task.peer)
            && peer.cancel(&task.id).await
        {
            // If this is not stored, the next start only asks the peer again.
            _ = agent.store.close_peer_task(task).await;
        }
    });
    future::join_all(cancels).await;
}
