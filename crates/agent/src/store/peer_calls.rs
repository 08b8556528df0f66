//! Remembers the contexts and tasks that peers have made for this agent's calls.

use a2alab_wire::a2a::types::Ids;
use rusqlite::{Connection, params};

use super::Store;
use super::error::StoreError;
use super::queries::{query_pairs, query_value};

/// What is known of one call to a peer.
#[derive(Clone)]
pub(crate) struct PeerCallRow {
    pub operation_id: String,
    /// This agent's task that made the call.
    pub task_id: String,
    pub peer: String,
    /// The task and the context at the peer.
    pub peer_ids: Ids,
    /// Whether the peer's task may still be running or waiting.
    pub is_open: bool,
}

/// A task at a peer.
#[derive(Clone)]
pub(crate) struct PeerTask {
    pub peer: String,
    pub id: String,
}

impl Store {
    pub(crate) async fn save_peer_call(&self, row: PeerCallRow) -> Result<(), StoreError> {
        // The task is selected, since it may have been pruned while its call was being canceled.
        let upsert = "INSERT OR REPLACE INTO peer_calls
            (operation_id, task_id, peer, peer_context_id, peer_task_id, is_open)
            SELECT ?1, id, ?3, ?4, ?5, ?6 FROM tasks WHERE id = ?2";
        self.write(Box::new(move |database| {
            let Ids { task, context } = &row.peer_ids;
            let values = params![
                row.operation_id,
                row.task_id,
                row.peer,
                context,
                task,
                row.is_open
            ];
            database.prepare_cached(upsert)?.execute(values)?;
            if let Some(task) = task
                && !row.is_open
            {
                mark_closed(database, &row.peer, task)?;
            }
            Ok(None)
        }))
        .await?;
        Ok(())
    }

    /// Records that a peer's task needs no canceling any more.
    pub(crate) async fn close_peer_task(&self, task: PeerTask) -> Result<(), StoreError> {
        self.write(Box::new(move |database| {
            mark_closed(database, &task.peer, &task.id)?;
            Ok(None)
        }))
        .await?;
        Ok(())
    }

    /// Returns the context that `peer` last gave to a conversation since its last reset. For an
    /// answer to one of the peer's tasks, it is that task's context.
    pub(crate) async fn peer_context(
        &self,
        context: String,
        peer: String,
        peer_task: Option<String>,
    ) -> Result<Option<String>, StoreError> {
        let query = "SELECT peer_context_id
            FROM tasks INDEXED BY tasks_by_context JOIN peer_calls ON task_id = tasks.id
            WHERE context_id = ?1 AND NOT forgotten AND peer = ?2 AND peer_context_id NOT NULL
                AND (?3 IS NULL OR peer_task_id = ?3)
            ORDER BY peer_calls.number DESC LIMIT 1";
        self.read(move |database| query_value(database, query, params![context, peer, peer_task]))
            .await
    }

    /// Lists the tasks that one of this agent's tasks has left open at its peers.
    pub(crate) async fn open_peer_tasks(&self, task: String) -> Result<Vec<PeerTask>, StoreError> {
        let query =
            "SELECT DISTINCT peer, peer_task_id FROM peer_calls WHERE task_id = ? AND is_open";
        let pairs = self.read(move |database| query_pairs(database, query, [task]));
        Ok(peer_tasks(pairs.await?))
    }

    /// Lists the tasks that any failed or canceled task has left open at its peers.
    pub(crate) async fn abandoned_peer_tasks(&self) -> Result<Vec<PeerTask>, StoreError> {
        let query = "SELECT DISTINCT peer, peer_task_id
            FROM peer_calls JOIN tasks ON task_id = tasks.id
            WHERE is_open AND state IN ('failed', 'canceled')";
        let pairs = self.read(move |database| query_pairs(database, query, []));
        Ok(peer_tasks(pairs.await?))
    }
}

/// Closes every call that went to one task: the first, and each answer to its questions.
fn mark_closed(database: &Connection, peer: &str, task: &str) -> rusqlite::Result<()> {
    let update =
        "UPDATE peer_calls SET is_open = 0 WHERE is_open AND peer = ? AND peer_task_id = ?";
    database.prepare_cached(update)?.execute([peer, task])?;
    Ok(())
}

fn peer_tasks(pairs: Vec<(String, String)>) -> Vec<PeerTask> {
    let tasks = pairs.into_iter().map(|(peer, id)| PeerTask { peer, id });
    tasks.collect()
}
