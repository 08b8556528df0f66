//! What an agent has to do, whichever version and binding it is asked in.

use a2alab_wire::a2a::request::{Call, ListQuery};
use a2alab_wire::a2a::types::{Ids, Item, Message, Task};
use futures_util::stream::BoxStream;

use super::Refusal;

type Outcome<T> = Result<T, Refusal>;

pub trait Backend: Send + Sync + 'static {
    /// Sees every call that could be read.
    fn witness(&self, _: &Call) {}

    /// The work goes on even if the updates are dropped.
    fn start(&self, message: Message, ids: Ids) -> impl Future<Output = Outcome<Updates>> + Send;

    /// Opens with the task as it stands.
    fn subscribe(&self, id: &str) -> impl Future<Output = Outcome<Updates>> + Send;

    fn task(&self, id: &str) -> impl Future<Output = Outcome<Task>> + Send;

    fn cancel(&self, id: &str) -> impl Future<Output = Outcome<Task>> + Send;

    fn list(&self, query: &ListQuery) -> impl Future<Output = Outcome<Page>> + Send;
}

/// The events of one turn.
pub struct Updates {
    pub ids: Ids,
    pub stream: BoxStream<'static, Update>,
    /// In place of `text/event-stream`.
    pub media_type: Option<&'static str>,
}

#[derive(Debug)]
pub enum Update {
    Item(Item),
    /// Its SSE frame is damaged once it is written.
    Tampered(Item, fn(&str) -> String),
    Error(Refusal),
    Raw(String),
    /// The connection is dropped.
    Cut,
}

impl Update {
    pub fn item(&self) -> Option<&Item> {
        if let Self::Item(item) | Self::Tampered(item, _) = self {
            Some(item)
        } else {
            None
        }
    }
}

#[derive(Debug)]
pub struct Page {
    pub tasks: Vec<Task>,
    /// Empty on the last page.
    pub next_token: String,
    pub total: usize,
}
