//! A task as it is stored. Its form is A2A 1.0's JSON, which no change of ours can alter.

use a2alab_wire::a2a::types::Task;
use a2alab_wire::a2a::write::Writer;
use a2alab_wire::a2a::{JsonEncoding, read};
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, params};
use serde_json::json;

use crate::work::Work;

#[derive(Clone)]
pub(crate) struct Row {
    id: String,
    context_id: String,
    state: &'static str,
    updated: String,
    work: String,
    task: String,
    /// The user's latest message.
    pub(super) message_id: String,
}

impl Row {
    pub fn new(task: &Task, work: &Work) -> Self {
        let latest = task.history.iter().rfind(|message| message.from_user);
        Self {
            id: task.ids.task.clone().unwrap_or_default(),
            context_id: task.ids.context.clone().unwrap_or_default(),
            state: task.status.state.name(),
            updated: task.status.timestamp.clone().unwrap_or_default(),
            work: json!(work).to_string(),
            task:
                json!({"task": Writer { shape: JsonEncoding::Proto10, ids: &task.ids }.task(task)})
                    .to_string(),
            message_id: latest.map(|message| message.id.clone()).unwrap_or_default(),
        }
    }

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
        let upsert =
            "INSERT INTO tasks (id, context_id, state, updated, work, task) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
            ON CONFLICT (id) DO UPDATE SET state = ?3, updated = ?4, work = ?5, task = ?6";
        database
            .prepare_cached(upsert)?
            .execute(params![id, context_id, state, updated, work, task])?;
        let note = "INSERT INTO messages (id, task_id) VALUES (?, ?) ON CONFLICT DO NOTHING";
        database
            .prepare_cached(note)?
            .execute([message_id, id])
            .map(drop)
    }
}

pub(super) struct StoredTask(pub Task);

impl FromSql for StoredTask {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let task = read::task(value.as_str()?);
        task.map(Self)
            .ok_or_else(|| FromSqlError::Other("a stored task is damaged".into()))
    }
}

impl FromSql for Work {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_slice(value.as_bytes()?).map_err(FromSqlError::other)
    }
}
