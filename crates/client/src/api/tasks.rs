//! Gets, lists and cancels tasks.

use std::sync::Arc;

use a2alab_capture::{Chunk, MIB, Record};
use a2alab_check::Reader;
use a2alab_wire::a2a::Version;
use a2alab_wire::a2a::request::{A2aRequest, ListQuery};
use serde_json::Value;

use super::agent::Agent;
use super::call::{CallResponse, is_unknown_task};
use super::error::{Error, ErrorKind};
use super::paging::{PageOutline, Paging};
use super::task::{State, Task};

const PAGE_SIZE: u32 = 100;
const MAX_TASKS: usize = 100_000;
/// The history length that a listing asks for. If it is unset, some servers list no history at all.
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

/// One page of the list of tasks.
struct TaskPage {
    tasks: Vec<Task>,
    outline: PageOutline,
    /// The bytes of its response.
    size: usize,
}

impl TaskFilter {
    /// Lists only the tasks in this state.
    pub fn state(self, state: State) -> Self {
        Self {
            state: Some(state),
            ..self
        }
    }

    /// Lists only the tasks of this conversation.
    pub fn context(self, id: impl Into<String>) -> Self {
        Self {
            context_id: Some(id.into()),
            ..self
        }
    }

    /// Lists at most this many tasks.
    pub fn limit(self, limit: usize) -> Self {
        Self {
            limit: Some(limit),
            ..self
        }
    }

    /// Applies the filter to a listed task, since not every server applies the one that it is sent.
    fn matches(&self, task: &Task) -> bool {
        self.state.is_none_or(|state| state == task.state)
            && (self.context_id.is_none() || self.context_id == task.context_id)
    }
}

impl Agent {
    /// Gets a task as the agent has stored it.
    pub async fn task(&self, id: &str) -> Result<Task, Error> {
        let response = self
            .call_on_task(A2aRequest::Get(id.to_owned()), id)
            .await?;
        Task::from_reader(&response.reader, self.data_form)
            .ok_or_else(|| Error::unexpected_reply("a task"))
    }

    /// Asks the agent to cancel the task, and returns it. Its state says whether the agent did.
    pub async fn cancel(&self, id: &str) -> Result<Task, Error> {
        let request = A2aRequest::Cancel(id.to_owned());
        let response = match self.call_on_task(request, id).await {
            Ok(response) => response,
            Err(error) => return Err(self.explain_failed_cancel(id, error).await),
        };
        if let Some(task) = Task::from_reader(&response.reader, self.data_form) {
            return Ok(task);
        }
        // Some servers answer with no body.
        self.task(id).await
    }

    /// Replaces the agent's error with a plainer one, if the cause is that the task is over.
    async fn explain_failed_cancel(&self, id: &str, error: Error) -> Error {
        if error.kind() == ErrorKind::Failed
            && let Ok(Task { state, .. }) = self.task(id).await
            && state.is_terminal()
        {
            return Error::new(
                ErrorKind::Failed,
                format_args!("the task is already {state}, so it cannot be canceled"),
                "`a2alab task get` shows how it ended",
            );
        }
        error
    }

    /// Lists tasks, over as many pages as that takes. The order is the agent's, which in A2A is the
    /// latest change first.
    pub async fn tasks(&self, filter: TaskFilter) -> Result<Vec<Task>, Error> {
        self.require_tasks()?;
        let mut query = ListQuery {
            context_id: filter.context_id.clone(),
            state: filter.state.map(State::to_wire),
            page_size: Some(PAGE_SIZE),
            history_length: Some(HISTORY_LENGTH),
            include_artifacts: true,
            ..ListQuery::default()
        };
        let limit = filter.limit.unwrap_or(usize::MAX);
        let mut tasks = Vec::new();
        let mut paging = Paging::default();
        let max_size = self.reader_options().limits.attachment_size();
        let mut size = 0;
        loop {
            let page = self.fetch_page(&query).await?;
            size += page.size;
            for task in page.tasks {
                if paging.is_new(&task.id) && filter.matches(&task) {
                    tasks.push(task);
                }
            }
            if tasks.len() >= limit {
                tasks.truncate(limit);
                return Ok(tasks);
            }
            query.page_token = paging.next_token(page.outline)?;
            if query.page_token.is_none() {
                return Ok(tasks);
            }
            if paging.task_count() > MAX_TASKS || size > max_size {
                let message = format!(
                    "the agent has more than {MAX_TASKS} such tasks, or more than {} MiB of them",
                    max_size / MIB
                );
                return Err(Error::new(
                    ErrorKind::InvalidInput,
                    message,
                    "give --limit, --status or --context-id",
                ));
            }
        }
    }

    async fn fetch_page(&self, query: &ListQuery) -> Result<TaskPage, Error> {
        let response = self.call(A2aRequest::List(query.clone())).await?;
        let json = response.page(MAX_TASKS + 1);
        let size = response.body.len();
        self.require_listing(query, &response, &json)?;
        response.error_for_refusal()?;

        let not_a_list = || Error::unexpected_reply("a list of tasks");
        let listed = tasks_in(&json).ok_or_else(not_a_list)?;
        let options = Arc::new(self.reader_options());
        let mut tasks = Vec::with_capacity(listed.len());
        for task in listed {
            let mut reader = Reader::expecting(self.wire_protocol(), options.clone());
            let text = task.as_str().unwrap_or_default().to_owned();
            reader.feed(&Record::Poll(Chunk::new(None, text)), |_| {});
            tasks.push(Task::from_reader(&reader, self.data_form).ok_or_else(not_a_list)?);
        }
        let outline = PageOutline {
            ids: tasks.iter().map(|task| task.id.clone()).collect(),
            next_token: self.next_page_token(query, &json, tasks.len()),
            total: json["totalSize"].as_u64().or(json["total_size"].as_u64()),
        };
        Ok(TaskPage {
            tasks,
            outline,
            size,
        })
    }

    /// Fails if the response to `query`, whose body is `json`, shows that the agent lists no tasks.
    fn require_listing(
        &self,
        query: &ListQuery,
        response: &CallResponse,
        json: &Value,
    ) -> Result<(), Error> {
        let is_before_v1 = self
            .wire_protocol()
            .a2a()
            .is_some_and(|variant| variant.version < Version::V10);
        // An agent before 1.0 may have a list of its own. An empty first page does not prove that,
        // since the JavaScript SDK takes `/v1` for a tenant with no tasks.
        let has_own_list = json.is_array()
            || json["tasks"].get(0).is_some()
            || token_in(json).is_some()
            || query.page_token.is_some();
        if !response.is_unsupported() && (!is_before_v1 || has_own_list) {
            return Ok(());
        }
        let reason = if is_before_v1 {
            format!(": A2A {} has no such operation", self.protocol())
        } else {
            String::new()
        };
        Err(Error::unsupported(
            format_args!("the agent does not list its tasks{reason}"),
            "`a2alab task get` shows a task whose id you know",
        ))
    }

    /// Returns the token for the page after `page`, which has `length` tasks, if there may be one.
    fn next_page_token(&self, query: &ListQuery, page: &Value, length: usize) -> Option<String> {
        if self.wire_protocol().abilities().pages_by_offset {
            let token = query.page_token.as_deref().unwrap_or_default();
            let offset: usize = token.parse().unwrap_or(0);
            return (length > 0).then(|| (offset + length).to_string());
        }
        token_in(page).map(str::to_owned)
    }

    /// Makes a request about the task `id`, and turns any refusal into the fitting error.
    pub(super) async fn call_on_task(
        &self,
        request: A2aRequest,
        id: &str,
    ) -> Result<CallResponse, Error> {
        self.require_tasks()?;
        let operation = request.operation().name();
        let response = self.call(request).await?;
        if is_unknown_task(&response.run, response.reader.error()) {
            return Err(Error::unknown_task(id));
        }
        if response.is_unsupported() {
            return Err(Error::unsupported(
                format_args!("the agent does not offer {operation}"),
                "it may keep no tasks; `a2alab probe` shows what it can do",
            ));
        }
        response.error_for_refusal()
    }

    pub(super) fn require_tasks(&self) -> Result<(), Error> {
        if self.wire_protocol().abilities().has_tasks {
            return Ok(());
        }
        Err(Error::unsupported(
            format_args!("{} has no tasks", self.wire_protocol()),
            "`a2alab history list` shows its conversation",
        ))
    }
}

/// Returns the token in the JSON of a page, under its JSON name or its name in the proto.
fn token_in(page: &Value) -> Option<&str> {
    let token = page["nextPageToken"].as_str();
    token
        .or(page["next_page_token"].as_str())
        .filter(|token| !token.is_empty())
}

/// Returns the tasks in the JSON of a page, or `None` if the JSON is no page.
fn tasks_in(page: &Value) -> Option<&[Value]> {
    // Early servers answer with the bare list.
    if let Some(tasks) = page["tasks"].as_array().or(page.as_array()) {
        return Some(tasks);
    }
    // Proto-JSON leaves out an empty list.
    let is_empty_page = page.is_object() && page["tasks"].is_null();
    is_empty_page.then_some(&[])
}
