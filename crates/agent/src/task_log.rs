//! Keeps an open task with its updates, and streams them to clients.
//!
//! Each client has only a position in the log, so a slow one delays nobody.

use std::ops::Range;

use a2alab_server::{TaskUpdate, TaskUpdates};
use a2alab_wire::a2a::types::{Artifact, Item, Part, Status, Task};
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::watch;

/// The id and the name of the artifact that holds the answer.
const ANSWER_ARTIFACT: &str = "answer";

/// An open task as it stands, and every update that it has had in this process.
pub(crate) struct TaskLog {
    pub task: Task,
    updates: Vec<LoggedUpdate>,
}

enum LoggedUpdate {
    /// A piece of the answer, as its place in the whole text.
    Chunk(Range<usize>),
    /// The whole answer, which replaces its pieces.
    WholeAnswer,
    Status(Box<Status>),
}

impl TaskLog {
    pub fn new(task: Task) -> Self {
        Self {
            task,
            updates: Vec::new(),
        }
    }

    /// Returns the text of the answer so far.
    pub fn answer(&self) -> &str {
        let artifact = self.task.artifacts.first();
        match artifact.and_then(|artifact| artifact.parts.first()) {
            Some(Part::Text(text)) => text,
            _ => "",
        }
    }

    /// Appends text to the answer.
    pub fn add_text(&mut self, text: &str) {
        let start = self.answer().len();
        self.task.apply(answer_chunk(text, start > 0, false));
        self.updates
            .push(LoggedUpdate::Chunk(start..start + text.len()));
    }

    /// Adds the answer's last chunk, which restates it for callers that read only that chunk.
    pub fn close_answer(&mut self) {
        if self.task.artifacts.is_empty() {
            self.task.apply(answer_chunk("", false, true));
        }
        self.updates.push(LoggedUpdate::WholeAnswer);
    }

    pub fn set_status(&mut self, status: Status) {
        self.task.status = status.clone();
        self.updates.push(LoggedUpdate::Status(Box::new(status)));
    }

    fn item_at(&self, position: usize) -> Option<Item> {
        match self.updates.get(position)? {
            LoggedUpdate::Chunk(range) => {
                let text = self.answer().get(range.clone())?;
                Some(answer_chunk(text, range.start > 0, false))
            }
            LoggedUpdate::WholeAnswer => Some(answer_chunk(self.answer(), false, true)),
            LoggedUpdate::Status(status) => Some(Item::Status(Status::clone(status))),
        }
    }
}

fn answer_chunk(text: &str, append: bool, last_chunk: bool) -> Item {
    let artifact = Artifact {
        id: ANSWER_ARTIFACT.to_owned(),
        name: Some(ANSWER_ARTIFACT.to_owned()),
        parts: vec![Part::Text(text.to_owned())],
        ..Artifact::default()
    };
    Item::Artifact {
        artifact,
        append,
        last_chunk,
    }
}

/// Streams the task as it stands, and then its updates up to the next status that ends a turn.
pub(crate) fn follow(log: watch::Receiver<TaskLog>) -> TaskUpdates {
    let current = log.borrow();
    let task = current.task.clone();
    let position = current.updates.len();
    drop(current);

    // The stream's state is the log and the next position in it, or `None` once it is over.
    let start = (!task.status.state.is_terminal()).then_some((log, position));
    let rest = stream::unfold(start, |state| async move {
        let (mut log, position) = state?;
        let has_next = |log: &TaskLog| log.updates.len() > position;
        let item = log.wait_for(has_next).await.ok()?.item_at(position)?;
        let is_last = matches!(&item, Item::Status(status) if status.state.ends_turn());
        let next = (!is_last).then_some((log, position + 1));
        Some((TaskUpdate::Item(item), next))
    });
    task_then(task, rest)
}

/// Streams a task whose turn is already over.
///
/// If the task waits for input, its status is sent again, since clients wait for a last status.
pub(crate) fn replay(task: Task) -> TaskUpdates {
    let is_waiting = task.status.state.is_interrupted();
    let last_status = is_waiting.then(|| TaskUpdate::Item(Item::Status(task.status.clone())));
    task_then(task, stream::iter(last_status))
}

/// Streams a snapshot of the task, followed by `rest`.
fn task_then(task: Task, rest: impl Stream<Item = TaskUpdate> + Send + 'static) -> TaskUpdates {
    let ids = task.ids.clone();
    let snapshot = stream::iter([TaskUpdate::Item(Item::Task(task))]);
    TaskUpdates {
        ids,
        stream: snapshot.chain(rest).boxed(),
        faults: Vec::new(),
    }
}
