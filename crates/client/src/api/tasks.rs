//! Getting, listing and canceling tasks.

use std::collections::HashSet;
use std::sync::Arc;

use a2alab_capture::{Chunk, Record};
use a2alab_check::{Options, Reader};
use a2alab_wire::a2a::Version;
use a2alab_wire::a2a::request::{A2aRequest, ListQuery};
use serde_json::Value;

use super::call::{Answered, client_options, is_unknown_task, unknown_task};
use super::{Agent, Error, ErrorKind, State, Task};

const PAGE_SIZE: u32 = 100;
const MAX_TASKS: usize = 100_000;
/// Left unset, some servers list no history at all.
const HISTORY_LENGTH: u32 = 10_000;

/// Which tasks to list. The default is all of them.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TaskFilter {
    #[doc(hidden)]
    pub state: Option<State>,
    #[doc(hidden)]
    pub context_id: Option<String>,
    #[doc(hidden)]
    pub limit: Option<usize>,
}

impl TaskFilter {
    /// Only those in this state.
    pub fn state(self, state: State) -> Self {
        Self {
            state: Some(state),
            ..self
        }
    }

    /// Only those of this conversation.
    pub fn context(self, id: impl Into<String>) -> Self {
        Self {
            context_id: Some(id.into()),
            ..self
        }
    }

    /// At most this many.
    pub fn limit(self, limit: usize) -> Self {
        Self {
            limit: Some(limit),
            ..self
        }
    }

    /// Not every server applies the filter that it is sent.
    fn admits(&self, task: &Task) -> bool {
        self.state.is_none_or(|state| state == task.state)
            && (self.context_id.is_none() || self.context_id == task.context_id)
    }
}

impl Agent {
    /// The task as it stands.
    pub async fn task(&self, id: &str) -> Result<Task, Error> {
        let answered = self
            .call_on_task(A2aRequest::Get(id.to_owned()), id)
            .await?;
        Task::read_by(&answered.reader).ok_or_else(|| unreadable("a task"))
    }

    /// Asks the agent to cancel the task, and returns it. Its state says whether the agent did.
    pub async fn cancel(&self, id: &str) -> Result<Task, Error> {
        let answered = self
            .call_on_task(A2aRequest::Cancel(id.to_owned()), id)
            .await;
        match answered.map(|answered| Task::read_by(&answered.reader)) {
            Ok(Some(task)) => Ok(task),
            // Some servers answer with no body.
            Ok(None) => self.task(id).await,
            Err(error) if error.kind() == ErrorKind::Failed => Err(match self.task(id).await {
                Ok(Task { state, .. }) if state.is_terminal() => Error::new(
                    ErrorKind::Failed,
                    format_args!("the task is already {state}, so it cannot be canceled"),
                    "`a2alab task get` shows how it ended",
                ),
                _ => error,
            }),
            Err(error) => Err(error),
        }
    }

    /// Follows every page. The order is the agent's: in A2A, the latest change first.
    pub async fn tasks(&self, filter: TaskFilter) -> Result<Vec<Task>, Error> {
        self.require_tasks()?;
        let mut query = ListQuery {
            context_id: filter.context_id.clone(),
            state: filter.state.map(State::on_the_wire),
            page_size: Some(PAGE_SIZE),
            history_length: Some(HISTORY_LENGTH),
            include_artifacts: true,
            ..ListQuery::default()
        };
        let (mut tasks, mut seen, limit) = (
            Vec::new(),
            HashSet::new(),
            filter.limit.unwrap_or(usize::MAX),
        );
        loop {
            let (page, next_token) = self.page(&query).await?;
            let known = seen.len();
            tasks.extend(
                page.into_iter()
                    .filter(|task| seen.insert(task.id.clone()) && filter.admits(task)),
            );
            // A page with nothing new means that the server ignores the token.
            if next_token.is_none() || seen.len() == known || tasks.len() >= limit {
                tasks.truncate(limit);
                return Ok(tasks);
            }
            if seen.len() > MAX_TASKS {
                let message = format!("the agent has more than {MAX_TASKS} such tasks");
                return Err(Error::new(
                    ErrorKind::InvalidInput,
                    message,
                    "give --limit, --status or --context-id",
                ));
            }
            query.page_token = next_token;
        }
    }

    async fn page(&self, query: &ListQuery) -> Result<(Vec<Task>, Option<String>), Error> {
        let answered = self.call(A2aRequest::List(query.clone())).await?;
        let is_older = self
            .speech()
            .a2a()
            .is_some_and(|protocol| protocol.version < Version::V10);
        let json = answered.json();
        // An older agent may have a list of its own. But the JavaScript SDK takes `/v1` for a tenant with no tasks.
        let has_own_list =
            json.is_array() || json["tasks"].get(0).is_some() || query.page_token.is_some();
        if answered.lacks_the_operation() || (is_older && !has_own_list) {
            let why = if is_older {
                format!(": A2A {} has no such operation", self.protocol())
            } else {
                String::new()
            };
            let help = "`a2alab task get` shows a task whose id you know";
            return Err(Error::unsupported(
                format_args!("the agent does not list its tasks{why}"),
                help,
            ));
        }
        answered.succeeded()?;
        // Proto-JSON leaves out an empty list, and early servers answer with the bare list.
        let is_empty = json
            .as_object()
            .is_some_and(|page| page.get("tasks").is_none_or(|tasks| tasks.is_null()));
        let listed = json["tasks"]
            .as_array()
            .or(json.as_array())
            .map(Vec::as_slice);
        let listed = listed
            .or(is_empty.then_some(&[]))
            .ok_or_else(|| unreadable("a list of tasks"))?;
        let next_token = if self.speech().abilities().pages_by_offset {
            let offset: usize = query
                .page_token
                .as_deref()
                .and_then(|text| text.parse().ok())
                .unwrap_or(0);
            (!listed.is_empty()).then(|| (offset + listed.len()).to_string())
        } else {
            json["nextPageToken"]
                .as_str()
                .filter(|token| !token.is_empty())
                .map(str::to_owned)
        };
        let options = Arc::new(client_options(Options::default()));
        let read = |task: &Value| {
            let mut reader = Reader::expecting(self.speech(), options.clone());
            reader.feed(&Record::Poll(Chunk::new(None, task.to_string())), |_| {});
            Task::read_by(&reader).ok_or_else(|| unreadable("a list of tasks"))
        };
        Ok((
            listed.iter().map(read).collect::<Result<_, _>>()?,
            next_token,
        ))
    }

    pub(super) async fn call_on_task(&self, ask: A2aRequest, id: &str) -> Result<Answered, Error> {
        self.require_tasks()?;
        let operation = ask.operation().name();
        match self.call(ask).await? {
            answered if is_unknown_task(&answered.run, answered.reader.error()) => {
                Err(unknown_task(id))
            }
            answered if answered.lacks_the_operation() => Err(Error::unsupported(
                format_args!("the agent does not offer {operation}"),
                "it may keep no tasks; `a2alab probe` shows what it can do",
            )),
            answered => answered.succeeded(),
        }
    }

    pub(super) fn require_tasks(&self) -> Result<(), Error> {
        if self.speech().abilities().has_tasks {
            return Ok(());
        }
        Err(Error::unsupported(
            format_args!("{} has no tasks", self.speech()),
            "`a2alab history list` shows its conversation",
        ))
    }
}

pub(super) fn unreadable(expected: &str) -> Error {
    let help = "check that the address is the agent's, and that its card names the right version";
    Error::new(
        ErrorKind::Failed,
        format_args!("the agent's reply is not {expected}"),
        help,
    )
}
