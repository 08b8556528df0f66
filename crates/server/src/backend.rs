//! What an agent has to do, whichever version and binding it is asked in.

use a2alab_http::player::Fault;
use a2alab_wire::a2a::request::{ListQuery, ParsedRequest};
use a2alab_wire::a2a::types::{Ids, Item, Message, Task};
use futures_util::stream::BoxStream;

use crate::refusal::Refusal;

type BackendResult<T> = Result<T, Refusal>;

/// The agent behind a server: it runs tasks and stores them.
pub trait Backend: Send + Sync + 'static {
    /// Is told of every call that could be parsed, before the call is carried out.
    fn on_call(&self, _: &ParsedRequest) {}

    /// Starts a turn for `message`. The work goes on even if the updates are dropped.
    fn start(
        &self,
        message: Message,
        ids: Ids,
    ) -> impl Future<Output = BackendResult<TaskUpdates>> + Send;

    /// Returns a task's later updates, after one that holds the task as it stands.
    fn subscribe(&self, id: &str) -> impl Future<Output = BackendResult<TaskUpdates>> + Send;

    fn task(&self, id: &str) -> impl Future<Output = BackendResult<Task>> + Send;

    fn cancel(&self, id: &str) -> impl Future<Output = BackendResult<Task>> + Send;

    fn list(&self, query: &ListQuery) -> impl Future<Output = BackendResult<TaskPage>> + Send;
}

/// The events of one turn.
pub struct TaskUpdates {
    pub ids: Ids,
    pub stream: BoxStream<'static, TaskUpdate>,
    /// The transport faults to put on the response, if it is an event stream.
    pub faults: Vec<Fault>,
}

/// One event of a turn, or something that a mock does in place of one.
#[derive(Debug)]
pub enum TaskUpdate {
    Item(Item),
    /// An item whose SSE frame is damaged by this function once it is written.
    Tampered(Item, fn(&str) -> String),
    Error(Refusal),
    /// Text that goes into the event stream as it is.
    Raw(String),
    /// The connection is dropped.
    Cut,
}

impl TaskUpdate {
    pub fn item(&self) -> Option<&Item> {
        if let Self::Item(item) | Self::Tampered(item, _) = self {
            Some(item)
        } else {
            None
        }
    }
}

/// One page of a list of tasks.
#[derive(Debug)]
pub struct TaskPage {
    pub tasks: Vec<Task>,
    /// The token that asks for the next page. It is empty on the last one.
    pub next_token: String,
    pub total: usize,
}
