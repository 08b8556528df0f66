//! All that is asked of the database.

use a2alab_server::TaskPage;
use a2alab_wire::a2a::request::ListQuery;
use a2alab_wire::a2a::types::Task;
use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, params, params_from_iter};

use super::row::StoredTask;
use super::{Row, Store, StoreError};
use crate::work::Work;

const TASK_OF_MESSAGE: &str = "SELECT task_id FROM messages WHERE id = ?";

fn one<T: FromSql>(
    database: &Connection,
    query: &str,
    params: impl Params,
) -> rusqlite::Result<Option<T>> {
    database
        .prepare_cached(query)?
        .query_row(params, |row| row.get(0))
        .optional()
}

fn pairs<A: FromSql, B: FromSql>(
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
    /// Stores a new task, unless its message has come before: then it gives the id of that task.
    pub(crate) async fn create(&self, row: Row) -> Result<Option<String>, StoreError> {
        self.write(Box::new(move |database| {
            match one(database, TASK_OF_MESSAGE, [&row.message_id])? {
                None => row.write(database).map(|()| None),
                first => Ok(first),
            }
        }))
        .await
    }

    pub(crate) async fn save(&self, row: Row) -> Result<(), StoreError> {
        self.write(Box::new(move |database| row.write(database).map(|()| None)))
            .await
            .map(drop)
    }

    pub(crate) async fn forget(&self, context: String) -> Result<(), StoreError> {
        let update = "UPDATE tasks SET forgotten = 1 WHERE context_id = ? AND NOT forgotten";
        self.write(Box::new(move |database| {
            database.execute(update, [&context]).map(|_| None)
        }))
        .await
        .map(drop)
    }

    pub(crate) async fn task(&self, id: String) -> Result<Option<Task>, StoreError> {
        let stored =
            self.read(move |database| one(database, "SELECT task FROM tasks WHERE id = ?", [id]));
        Ok(stored.await?.map(|StoredTask(task)| task))
    }

    pub(crate) async fn task_of_message(&self, id: String) -> Result<Option<String>, StoreError> {
        self.read(move |database| one(database, TASK_OF_MESSAGE, [id]))
            .await
    }

    pub(crate) async fn unfinished(&self) -> Result<Vec<(Task, Work)>, StoreError> {
        let query = "SELECT task, work FROM tasks WHERE state IN ('working', 'input-required')";
        let stored = self.read(|database| pairs(database, query, [])).await?;
        Ok(stored
            .into_iter()
            .map(|(StoredTask(task), work)| (task, work))
            .collect())
    }

    pub(crate) async fn latest_context(&self) -> Result<Option<String>, StoreError> {
        let query = "SELECT context_id FROM tasks ORDER BY updated DESC, id DESC LIMIT 1";
        self.read(|database| one(database, query, [])).await
    }

    pub(crate) async fn first_task(&self, context: String) -> Result<Option<String>, StoreError> {
        let query =
            "SELECT id FROM tasks WHERE context_id = ? AND NOT forgotten ORDER BY number LIMIT 1";
        self.read(move |database| one(database, query, [context]))
            .await
    }

    /// Each task since the last reset, with its id, oldest first.
    pub(crate) async fn conversation(
        &self,
        context: String,
    ) -> Result<Vec<(String, Work)>, StoreError> {
        let query =
            "SELECT id, work FROM tasks WHERE context_id = ? AND NOT forgotten ORDER BY number";
        self.read(move |database| pairs(database, query, [context]))
            .await
    }

    /// What the model is reminded of, oldest first. A task that did not complete may have calls with no result.
    pub(crate) async fn memory(
        &self,
        context: String,
        limit: u32,
    ) -> Result<Vec<Work>, StoreError> {
        let query = "SELECT number, work FROM tasks INDEXED BY tasks_by_context
            WHERE context_id = ? AND state = 'completed' AND NOT forgotten ORDER BY number DESC LIMIT ?";
        let latest = self
            .read(move |database| pairs::<i64, _>(database, query, params![context, limit]))
            .await?;
        Ok(latest.into_iter().rev().map(|(_, work)| work).collect())
    }

    pub(crate) async fn list(&self, query: ListQuery) -> Result<TaskPage, StoreError> {
        self.read(move |database| page(database, &query)).await
    }
}

/// The latest change first. A page's token is its last task's time and id.
fn page(database: &Connection, query: &ListQuery) -> rusqlite::Result<TaskPage> {
    let filters = [
        (" AND context_id = ?", query.context_id.as_deref()),
        (" AND state = ?", query.state.map(|state| state.name())),
        (" AND updated >= ?", query.since.as_deref()),
    ];
    let (mut filter, mut values): (String, Vec<_>) = filters
        .into_iter()
        .filter_map(|(condition, value)| Some((condition, value?)))
        .unzip();
    let count = format!("SELECT count(*) FROM tasks WHERE true{filter}");
    let total =
        one::<u32>(database, &count, params_from_iter(&values))?.unwrap_or_default() as usize;
    if let Some((updated, id)) = query
        .page_token
        .as_deref()
        .and_then(|token| token.split_once('~'))
    {
        filter += " AND (updated, id) < (?, ?)";
        values.extend([updated, id]);
    }
    let size = query.page_size.unwrap_or(1).max(1) as usize;
    let select = format!(
        "SELECT updated || '~' || id, task FROM tasks WHERE true{filter} ORDER BY updated DESC, id DESC LIMIT {size} + 1"
    );
    let rows: Vec<(String, StoredTask)> = pairs(database, &select, params_from_iter(&values))?;
    let next_token = if rows.len() > size {
        rows[size - 1].0.clone()
    } else {
        String::new()
    };
    Ok(TaskPage {
        tasks: rows
            .into_iter()
            .take(size)
            .map(|(_, task)| task.0)
            .collect(),
        next_token,
        total,
    })
}
