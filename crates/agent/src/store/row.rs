//! Converts a task to and from its row in the database.
//!
//! The task is stored as A2A 1.0's JSON, so a change to our own types cannot alter the format.

use a2alab_wire::a2a::types::Task;
use a2alab_wire::a2a::write::Writer;
use a2alab_wire::a2a::{JsonEncoding, read};
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, params};
use serde_json::json;

use crate::dialogue::Dialogue;

/// A task, serialised and ready to be written.
#[derive(Clone)]
pub(crate) struct TaskRow {
    id: String,
    context_id: String,
    state: &'static str,
    updated: String,
    /// The task's [`Dialogue`], as JSON.
    work: String,
    task: String,
    /// The id of the user's latest message, by which a duplicate of it is recognised.
    pub(super) message_id: String,
}

impl TaskRow {
    pub fn new(task: &Task, dialogue: &Dialogue) -> Self {
        let latest = task.history.iter().rfind(|message| message.from_user);
        let writer = Writer {
            encoding: JsonEncoding::Proto10,
            ids: &task.ids,
        };
        Self {
            id: task.ids.task.clone().unwrap_or_default(),
            context_id: task.ids.context.clone().unwrap_or_default(),
            state: task.status.state.name(),
            updated: task.status.timestamp.clone().unwrap_or_default(),
            work: json!(dialogue).to_string(),
            task: json!({"task": writer.task(task)}).to_string(),
            message_id: latest.map(|message| message.id.clone()).unwrap_or_default(),
        }
    }

    /// Inserts or updates the task, and records which task the message belongs to.
    pub(super) fn write(&self, database: &Connection) -> rusqlite::Result<()> {
        let Self {
            id,
            context_id,
            state,
            updated,
            work,
            task,
            message_id,
        } = self;
        let upsert = "INSERT INTO tasks (id, context_id, state, updated, work, task)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6)
            ON CONFLICT (id) DO UPDATE SET state = ?3, updated = ?4, work = ?5, task = ?6";
        database
            .prepare_cached(upsert)?
            .execute(params![id, context_id, state, updated, work, task])?;
        let insert_message =
            "INSERT INTO messages (id, task_id) VALUES (?, ?) ON CONFLICT DO NOTHING";
        database
            .prepare_cached(insert_message)?
            .execute([message_id, id])?;
        Ok(())
    }
}

/// A task that is read from the `task` column.
pub(super) struct StoredTask(pub Task);

impl FromSql for StoredTask {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let task = read::task(value.as_str()?);
        task.map(Self)
            .ok_or_else(|| FromSqlError::Other("a stored task is damaged".into()))
    }
}

impl FromSql for Dialogue {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_slice(value.as_bytes()?).map_err(FromSqlError::other)
    }
}
