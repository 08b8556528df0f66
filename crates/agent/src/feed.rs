//! An open task and its events. Each reader has only a position in them, so a slow one holds up nobody.

use std::ops::Range;

use a2alab_server::{TaskUpdate, TaskUpdates};
use a2alab_wire::a2a::types::{Artifact, Item, Part, Status, Task};
use futures_util::{StreamExt, stream};
use tokio::sync::watch;

const ANSWER: &str = "answer";

pub(crate) struct Feed {
    pub task: Task,
    events: Vec<Event>,
}

enum Event {
    /// A piece of the answer. The empty one closes it.
    Chunk(Range<usize>),
    Status(Box<Status>),
}

pub(crate) fn chunk(text: &str, append: bool) -> Item {
    let (id, name) = (ANSWER.to_owned(), Some(ANSWER.to_owned()));
    let artifact = Artifact {
        id,
        name,
        parts: vec![Part::Text(text.to_owned())],
        ..Artifact::default()
    };
    Item::Artifact {
        artifact,
        append,
        last_chunk: text.is_empty(),
    }
}

impl Feed {
    pub fn new(task: Task) -> Self {
        Self {
            task,
            events: Vec::new(),
        }
    }

    pub fn answer(&self) -> &str {
        match self
            .task
            .artifacts
            .first()
            .and_then(|artifact| artifact.parts.first())
        {
            Some(Part::Text(text)) => text,
            _ => "",
        }
    }

    pub fn add_text(&mut self, text: &str) {
        let start = self.answer().len();
        self.task.apply(chunk(text, start > 0));
        self.events.push(Event::Chunk(start..start + text.len()));
    }

    pub fn close_answer(&mut self) {
        self.add_text("");
    }

    pub fn set_status(&mut self, status: Status) {
        self.task.status = status.clone();
        self.events.push(Event::Status(Box::new(status)));
    }

    fn item(&self, position: usize) -> Option<Item> {
        Some(match self.events.get(position)? {
            Event::Chunk(range) => chunk(self.answer().get(range.clone())?, range.start > 0),
            Event::Status(status) => Item::Status((**status).clone()),
        })
    }
}

/// The task as it stands, and then its events up to the next status that ends a turn.
pub(crate) fn follow(feed: watch::Receiver<Feed>) -> TaskUpdates {
    let (task, position) = {
        let feed = feed.borrow();
        (feed.task.clone(), feed.events.len())
    };
    let start = (!task.status.state.is_terminal()).then_some((feed, position));
    let rest = stream::unfold(start, |state| async move {
        let (mut feed, position) = state?;
        let item = feed
            .wait_for(|feed| feed.events.len() > position)
            .await
            .ok()?
            .item(position)?;
        let is_last = matches!(&item, Item::Status(status) if status.state.ends_turn());
        Some((
            TaskUpdate::Item(item),
            (!is_last).then_some((feed, position + 1)),
        ))
    });
    let opening = snapshot(task);
    TaskUpdates {
        stream: opening.stream.chain(rest).boxed(),
        ..opening
    }
}

pub(crate) fn snapshot(task: Task) -> TaskUpdates {
    let ids = task.ids.clone();
    TaskUpdates {
        ids,
        stream: stream::iter([TaskUpdate::Item(Item::Task(task))]).boxed(),
        faults: Vec::new(),
    }
}

/// A whole reply of a task that has nothing more to say in this turn. Clients wait for its last status.
pub(crate) fn replay(task: Task) -> TaskUpdates {
    let closing = task
        .status
        .state
        .is_interrupted()
        .then(|| TaskUpdate::Item(Item::Status(task.status.clone())));
    let opening = snapshot(task);
    TaskUpdates {
        stream: opening.stream.chain(stream::iter(closing)).boxed(),
        ..opening
    }
}
