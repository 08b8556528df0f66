//! The queries that the agent runs on its database.

use a2alab_server::TaskPage;
use a2alab_wire::a2a::request::ListQuery;
use a2alab_wire::a2a::types::Task;
use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, params, params_from_iter};

use super::Store;
use super::error::StoreError;
use super::row::{StoredTask, TaskRow};
use crate::dialogue::Dialogue;

const TASK_OF_MESSAGE: &str = "SELECT task_id FROM messages WHERE id = ?";

/// Returns the first column of a query's first row, if it has one.
pub(super) fn query_value<T: FromSql>(
    database: &Connection,
    query: &str,
    params: impl Params,
) -> rusqlite::Result<Option<T>> {
    database
        .prepare_cached(query)?
        .query_row(params, |row| row.get(0))
        .optional()
}

/// Returns the first two columns of each of a query's rows.
pub(super) fn query_pairs<A: FromSql, B: FromSql>(
    database: &Connection,
    query: &str,
    params: impl Params,
) -> rusqlite::Result<Vec<(A, B)>> {
    database
        .prepare_cached(query)?
        .query_map(params, |row| Ok((row.get(0)?, row.get(1)?)))?
        .collect()
}

impl Store {
    /// Stores a new task. If its message is a duplicate, returns the existing task's id instead.
    pub(crate) async fn create(&self, row: TaskRow) -> Result<Option<String>, StoreError> {
        self.write(Box::new(move |database| {
            let existing_task = query_value(database, TASK_OF_MESSAGE, [&row.message_id])?;
            if existing_task.is_none() {
                row.write(database)?;
            }
            Ok(existing_task)
        }))
        .await
    }

    /// Stores the new state of a task.
    pub(crate) async fn save(&self, row: TaskRow) -> Result<(), StoreError> {
        self.write(Box::new(move |database| {
            row.write(database)?;
            Ok(None)
        }))
        .await?;
        Ok(())
    }

    /// Resets a conversation's memory. Its tasks stay stored, but the model no longer sees them.
    pub(crate) async fn forget(&self, context: String) -> Result<(), StoreError> {
        let update = "UPDATE tasks SET forgotten = 1 WHERE context_id = ? AND NOT forgotten";
        self.write(Box::new(move |database| {
            database.execute(update, [&context])?;
            Ok(None)
        }))
        .await?;
        Ok(())
    }

    pub(crate) async fn task(&self, id: String) -> Result<Option<Task>, StoreError> {
        let stored = self.read(move |database| {
            query_value(database, "SELECT task FROM tasks WHERE id = ?", [id])
        });
        Ok(stored.await?.map(|StoredTask(task)| task))
    }

    /// Returns the id of the task that has received the message with this id.
    pub(crate) async fn task_of_message(&self, id: String) -> Result<Option<String>, StoreError> {
        self.read(move |database| query_value(database, TASK_OF_MESSAGE, [id]))
            .await
    }

    /// Lists the tasks that are working or waiting for input.
    pub(crate) async fn unfinished(&self) -> Result<Vec<(Task, Dialogue)>, StoreError> {
        let query = "SELECT task, work FROM tasks WHERE state IN ('working', 'input-required')";
        let stored = self
            .read(|database| query_pairs(database, query, []))
            .await?;
        Ok(stored
            .into_iter()
            .map(|(StoredTask(task), dialogue)| (task, dialogue))
            .collect())
    }

    /// Returns the context of the task that changed last.
    pub(crate) async fn latest_context(&self) -> Result<Option<String>, StoreError> {
        let query = "SELECT context_id FROM tasks ORDER BY updated DESC, id DESC LIMIT 1";
        self.read(|database| query_value(database, query, [])).await
    }

    /// Lists a conversation's tasks since its last reset, each with its id, oldest first.
    pub(crate) async fn conversation(
        &self,
        context: String,
    ) -> Result<Vec<(String, Dialogue)>, StoreError> {
        let query =
            "SELECT id, work FROM tasks WHERE context_id = ? AND NOT forgotten ORDER BY number";
        self.read(move |database| query_pairs(database, query, [context]))
            .await
    }

    /// Lists the last `limit` dialogues of a conversation, oldest first, as the model's memory.
    ///
    /// Only completed tasks count, since another may have tool calls with no result.
    pub(crate) async fn completed_dialogues(
        &self,
        context: String,
        limit: u32,
    ) -> Result<Vec<Dialogue>, StoreError> {
        let query = "SELECT number, work FROM tasks INDEXED BY tasks_by_context
            WHERE context_id = ? AND state = 'completed' AND NOT forgotten
            ORDER BY number DESC LIMIT ?";
        let latest = self
            .read(move |database| query_pairs::<i64, _>(database, query, params![context, limit]))
            .await?;
        Ok(latest
            .into_iter()
            .rev()
            .map(|(_, dialogue)| dialogue)
            .collect())
    }

    pub(crate) async fn list(&self, query: ListQuery) -> Result<TaskPage, StoreError> {
        self.read(move |database| list_page(database, &query)).await
    }
}

/// Reads one page of tasks, the latest change first.
///
/// The token for the next page is the time and the id of this page's last task, joined by `~`.
fn list_page(database: &Connection, query: &ListQuery) -> rusqlite::Result<TaskPage> {
    let filters = [
        (" AND context_id = ?", query.context_id.as_deref()),
        (" AND state = ?", query.state.map(|state| state.name())),
        (" AND updated >= ?", query.since.as_deref()),
    ];
    let mut conditions = String::new();
    let mut values = Vec::new();
    for (condition, value) in filters {
        if let Some(value) = value {
            conditions += condition;
            values.push(value);
        }
    }
    let count = format!("SELECT count(*) FROM tasks WHERE true{conditions}");
    let total: u32 = query_value(database, &count, params_from_iter(&values))?.unwrap_or_default();

    if let Some(token) = &query.page_token
        && let Some((updated, id)) = token.split_once('~')
    {
        conditions += " AND (updated, id) < (?, ?)";
        values.extend([updated, id]);
    }
    let size = query.page_size.unwrap_or(1).max(1) as usize;
    // One row more than the page holds shows whether there is a next page.
    let select = format!(
        "SELECT updated || '~' || id, task FROM tasks WHERE true{conditions}
        ORDER BY updated DESC, id DESC LIMIT {size} + 1"
    );
    let mut rows: Vec<(String, StoredTask)> =
        query_pairs(database, &select, params_from_iter(&values))?;
    let has_next_page = rows.len() > size;
    rows.truncate(size);
    let next_token = match rows.last() {
        Some((token, _)) if has_next_page => token.clone(),
        _ => String::new(),
    };
    Ok(TaskPage {
        tasks: rows.into_iter().map(|(_, StoredTask(task))| task).collect(),
        next_token,
        total: total as usize,
    })
}
