//! Fetches pages of the list of tasks, for the probes that judge it.

use a2alab_wire::a2a::Binding;
use a2alab_wire::a2a::request::ListQuery;

use super::prelude::*;

/// The most pages that are searched for a task.
const MAX_PAGES: usize = 100;

/// One page of tasks as JSON, whatever the binding, with the exchange that brought it.
pub(super) struct TaskPage {
    pub exchange: ProbeExchange,
    pub json: Value,
}

impl TaskPage {
    pub async fn fetch(context: &ProbeContext, query: ListQuery) -> ProbeResult<Self> {
        let protocol = context.protocol;
        let exchange = context.call(A2aRequest::List(query)).await;
        exchange.skip_if_rate_limited()?;
        if exchange.succeeded() {
            let json = exchange.result(Operation::List, protocol.binding);
            return Ok(Self { exchange, json });
        }
        let is_unsupported = exchange.has_error(Code::UnsupportedOperation, protocol)
            || exchange.has_error(Code::MethodNotFound, protocol);
        let outcome = if is_unsupported {
            ProbeOutcome::Warn
        } else {
            ProbeOutcome::Fail
        };
        let detail = format!("listing tasks got {}", exchange.describe());
        Err(exchange.conclude(outcome, detail))
    }

    /// Follows the pages, empty ones too, and returns the one that has the task `id` or the last.
    pub async fn search(
        context: &ProbeContext,
        mut query: ListQuery,
        id: &str,
    ) -> ProbeResult<Self> {
        let mut pages = 1;
        loop {
            let page = Self::fetch(context, query.clone()).await?;
            query.page_token = page.next_token();
            if page.task(id).is_some() || query.page_token.is_none() || pages == MAX_PAGES {
                return Ok(page);
            }
            pages += 1;
        }
    }

    /// Returns the page that has the first reply's task, with the query for its context. It skips
    /// the probe if there is none, since `list-tasks` reports that.
    pub async fn of_baseline(context: &ProbeContext) -> ProbeResult<(Self, ListQuery)> {
        context.require_v1("listing tasks")?;
        let (reply, id) = context.baseline_task().await?;
        let query = in_context_of(reply);
        match Self::search(context, query.clone(), id).await {
            Ok(page) if page.task(id).is_some() => Ok((page, query)),
            Ok(_) => Err(skip("the list lacks the task")),
            Err(conclusion) => Err(skip(conclusion.detail)),
        }
    }

    pub fn tasks(&self) -> &[Value] {
        self.json["tasks"].as_array().map_or(&[], Vec::as_slice)
    }

    pub fn task(&self, id: &str) -> Option<&Value> {
        self.tasks().iter().find(|task| task["id"] == id)
    }

    pub fn next_token(&self) -> Option<String> {
        let token = self.json["nextPageToken"].as_str()?;
        (!token.is_empty()).then(|| token.to_owned())
    }

    /// Checks that the page has the fields that it must have even when they are empty.
    pub fn expect_required_fields(&self, binding: Binding) -> ProbeResult<()> {
        let missing = ["nextPageToken", "pageSize", "totalSize"]
            .into_iter()
            .find(|name| self.json[*name].is_null());
        match missing {
            // In protobuf, an empty field and an absent one are the same.
            Some(name) if binding != Binding::Grpc => Err(self.exchange.fail(format!(
                "the page has no `{name}`, which is required even when it is empty"
            ))),
            _ => Ok(()),
        }
    }

    /// Checks a page that was asked for with a size of 1.
    pub fn expect_one_task_at_most(&self) -> ProbeResult<()> {
        if self.tasks().len() > 1 {
            return Err(self
                .exchange
                .fail("a page of size 1 has more than one task"));
        }
        Ok(())
    }
}

pub(super) fn in_context_of(reply: &ProbeExchange) -> ListQuery {
    ListQuery {
        context_id: reply.reader().ids().context,
        ..ListQuery::default()
    }
}

pub(super) fn state_of(task: &Value) -> State {
    task["status"]["state"]
        .as_str()
        .map_or(State::Unknown, State::from_name)
}

pub(super) fn timestamp_of(task: &Value) -> Option<jiff::Timestamp> {
    task["status"]["timestamp"].as_str()?.parse().ok()
}
