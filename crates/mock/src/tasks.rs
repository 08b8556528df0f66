//! The mock's backend: it picks the reply for each message, and keeps the latest tasks.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use a2alab_server::{Backend, Code, Refusal, TaskPage, TaskUpdates, paginate};
use a2alab_wire::a2a::request::{ListQuery, ParsedRequest};
use a2alab_wire::a2a::types::{FileContent, Ids, Message, Part, Task};
use axum::http::StatusCode;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::file::ScriptedReply;
use super::journal::AgentJournal;
use super::running::RunningTurn;
use super::script::TurnScript;
use super::turn::ScriptedTurn;

/// The oldest tasks are forgotten past this weight. A task weighs 1, and more for a long message.
const CAPACITY: usize = 20_000;
const BYTES_PER_WEIGHT: usize = 8 * 1024;

/// The scripted replies, and the tasks that they have started.
#[derive(Debug)]
pub(super) struct MockTasks {
    replies: Vec<ScriptedReply>,
    journal: AgentJournal,
    store: Mutex<TaskStore>,
}

#[derive(Debug, Default)]
struct TaskStore {
    by_id: HashMap<String, Arc<RunningTurn>>,
    oldest_first: VecDeque<(String, usize)>,
    weight: usize,
}

impl MockTasks {
    pub fn new(replies: Vec<ScriptedReply>, journal: AgentJournal) -> Self {
        Self {
            replies,
            journal,
            store: Mutex::default(),
        }
    }

    fn find(&self, id: &str) -> Result<Arc<RunningTurn>, Refusal> {
        self.store
            .lock()
            .by_id
            .get(id)
            .cloned()
            .ok_or_else(Refusal::unknown_task)
    }

    /// Returns the script for this turn, and those for the task's later ones.
    fn scripts_for(
        &self,
        message: &Message,
        continued: Option<&RunningTurn>,
    ) -> Result<Vec<Arc<TurnScript>>, Refusal> {
        if let Some(running) = continued.filter(|running| !running.later.is_empty()) {
            return Ok(running.later.clone());
        }
        let text = message.text();
        if let Some(reply) = self
            .replies
            .iter()
            .find(|reply| reply.when.holds_for(&text))
        {
            return Ok(reply.turns.clone());
        }
        let start = &text[..text.floor_char_boundary(200)];
        Err(Refusal::new(
            Code::InvalidParams,
            format!("the mock's script has no reply for {start:?}"),
        ))
    }
}

fn scripted_refusal(status: StatusCode) -> Refusal {
    let message = match status.canonical_reason() {
        Some(reason) if status != StatusCode::INTERNAL_SERVER_ERROR => reason,
        _ => "the agent crashed before it could reply",
    };
    Refusal::by_status(status, message)
}

/// Returns the task that a message in `context` continues, or a new one.
fn task_for(continued: Option<&RunningTurn>, context: Option<String>) -> Result<Task, Refusal> {
    let fresh = || Some(uuid::Uuid::new_v4().to_string());
    let Some(continued) = continued else {
        return Ok(Task {
            ids: Ids {
                task: fresh(),
                context: context.or_else(fresh),
            },
            ..Task::default()
        });
    };
    let task = continued.task();
    if context.is_some() && context != task.ids.context {
        return Err(Refusal::other_context());
    }
    if !task.status.state.is_interrupted() {
        let message = format!("the task is {}, so it takes no message", task.status.state);
        return Err(Refusal::new(Code::UnsupportedOperation, message));
    }
    Ok(task)
}

impl TaskStore {
    fn insert(&mut self, id: String, weight: usize, running: Arc<RunningTurn>) {
        self.by_id.insert(id.clone(), running);
        self.oldest_first.push_back((id, weight));
        self.weight += weight;
        while self.weight > CAPACITY
            && let Some((id, weight)) = self.oldest_first.pop_front()
        {
            self.by_id.remove(&id);
            self.weight -= weight;
        }
    }
}

fn weight(message: &Message) -> usize {
    let size = |part: &Part| match part {
        Part::Text(text) => text.len(),
        Part::Data(data) => data.to_string().len(),
        Part::RawData(data) => data.as_str().len(),
        Part::File(file) => {
            if let FileContent::Bytes(bytes) = &file.content {
                bytes.len()
            } else {
                0
            }
        }
    };
    1 + message.parts.iter().map(size).sum::<usize>() / BYTES_PER_WEIGHT
}

impl Backend for MockTasks {
    fn on_call(&self, call: &ParsedRequest) {
        self.journal.record(call);
    }

    async fn start(&self, message: Message, ids: Ids) -> Result<TaskUpdates, Refusal> {
        let continued = ids.task.as_deref().map(|id| self.find(id)).transpose()?;
        let mut later = self.scripts_for(&message, continued.as_deref())?;
        let script = later.remove(0);
        if !script.status.is_success() {
            return Err(scripted_refusal(script.status));
        }
        let mut task = task_for(continued.as_deref(), ids.context)?;
        if continued.is_none() && !script.has_task {
            task.ids.task = None;
        }
        let weight = weight(&message);
        let id = task.ids.task.clone();
        let running = RunningTurn::new(
            ScriptedTurn::new(script, task, message, Timestamp::now()),
            later,
        );
        // The lock keeps a subscriber that wakes from finding the earlier turn in the store.
        let mut store = self.store.lock();
        if continued.is_some_and(|earlier| !earlier.continue_with(running.clone())) {
            let message = "the task has had its answer, so it takes no message";
            return Err(Refusal::new(Code::UnsupportedOperation, message));
        }
        if let Some(id) = id {
            store.insert(id, weight, running.clone());
        }
        Ok(running.updates())
    }

    async fn subscribe(&self, id: &str) -> Result<TaskUpdates, Refusal> {
        let running = self.find(id)?;
        match running.task().status.state {
            state if state.is_terminal() => Err(Refusal::nothing_to_follow(state)),
            _ => Ok(running.subscription()),
        }
    }

    async fn task(&self, id: &str) -> Result<Task, Refusal> {
        Ok(self.find(id)?.task())
    }

    async fn cancel(&self, id: &str) -> Result<Task, Refusal> {
        let running = self.find(id)?;
        let state = running.task().status.state;
        if state.is_terminal() {
            return Err(Refusal::not_cancelable(state));
        }
        running.cancel();
        Ok(running.task())
    }

    async fn list(&self, query: &ListQuery) -> Result<TaskPage, Refusal> {
        let all: Vec<_> = self.store.lock().by_id.values().cloned().collect();
        let entries = all.into_iter().map(|running| {
            let Task { ids, status, .. } = running.task();
            (ids, status.clone(), (status, running))
        });
        // A task may move on meanwhile, but must show the status by which it was chosen and sorted.
        let load = |(status, running): (_, Arc<RunningTurn>)| Task {
            status,
            ..running.task()
        };
        Ok(paginate(entries, query, load))
    }
}
