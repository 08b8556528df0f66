//! ListTasks: its parameters, its order and its pages (A2A 1.0 §3.1.4).

use a2alab_wire::a2a::request::ListQuery;
use a2alab_wire::a2a::types::{Ids, Status, Task};
use a2alab_wire::state::State;
use jiff::Timestamp;
use serde_json::Value;

use super::{Code, Refusal, TaskPage};

pub(super) const DEFAULT_PAGE_SIZE: u32 = 50;
const LARGEST_PAGE_SIZE: u32 = 100;

fn invalid(name: &str, expected: &str) -> Refusal {
    Refusal::new(Code::InvalidParams, format!("`{name}` must be {expected}"))
}

/// Reads an optional count. In a query string, and in proto-JSON, it may come as a string.
pub(super) fn count(params: &Value, name: &str) -> Result<Option<u32>, Refusal> {
    let value = &params[name];
    let read = value
        .as_u64()
        .and_then(|number| number.try_into().ok())
        .or(value.as_str().and_then(|text| text.parse().ok()));
    if value.is_null() || read.is_some() {
        Ok(read)
    } else {
        Err(invalid(name, "a whole number from 0 up"))
    }
}

/// Reads an optional text. An empty one is unset, as in protobuf.
fn text(params: &Value, name: &str) -> Result<Option<String>, Refusal> {
    match &params[name] {
        Value::Null => Ok(None),
        Value::String(text) => Ok((!text.is_empty()).then(|| text.clone())),
        _ => Err(invalid(name, "a string")),
    }
}

/// Reads the filter on the state, which proto-JSON gives by name or by number.
fn state_filter(params: &Value) -> Option<State> {
    match (count(params, "status"), params["status"].as_str()) {
        (Ok(None | Some(0)), _) | (_, Some("" | "TASK_STATE_UNSPECIFIED")) => None,
        (Ok(Some(number)), _) => Some(State::from_number(number as usize)),
        (Err(_), name) => Some(name.map_or(State::Unknown, State::from_name)),
    }
}

/// Reads and checks the parameters of ListTasks.
pub(super) fn query(params: &Value) -> Result<ListQuery, Refusal> {
    let state = state_filter(params);
    if state == Some(State::Unknown) {
        return Err(invalid("status", "a task state"));
    }
    let page_size = count(params, "pageSize")?.unwrap_or(DEFAULT_PAGE_SIZE);
    if !(1..=LARGEST_PAGE_SIZE).contains(&page_size) {
        return Err(invalid("pageSize", "from 1 to 100"));
    }
    let since = text(params, "statusTimestampAfter")?
        .map(|time| time.parse::<Timestamp>())
        .transpose();
    let page_token = text(params, "pageToken")?;
    if page_token
        .as_ref()
        .is_some_and(|token| !token.contains('~'))
    {
        return Err(invalid(
            "pageToken",
            "the `nextPageToken` of an earlier page",
        ));
    }
    Ok(ListQuery {
        context_id: text(params, "contextId")?,
        state,
        since: since
            .map_err(|_| invalid("statusTimestampAfter", "an RFC 3339 time"))?
            .map(|time| format!("{time:.3}")),
        page_size: Some(page_size),
        page_token,
        history_length: count(params, "historyLength")?,
        include_artifacts: params["includeArtifacts"] == true
            || params["includeArtifacts"] == "true",
    })
}

/// Returns the page of `entries` that `query` asks for, newest first. Timestamps must have three
/// decimals. `load` gives the whole task, and is called only for the entries on the page.
pub fn paginate<T>(
    entries: impl Iterator<Item = (Ids, Status, T)>,
    query: &ListQuery,
    load: impl Fn(T) -> Task,
) -> TaskPage {
    let matching = entries.filter(|(ids, status, _)| {
        (query.context_id.is_none() || query.context_id == ids.context)
            && query.state.is_none_or(|state| state == status.state)
            && status.timestamp >= query.since
    });
    let cursor = |ids: Ids, status: Status| {
        [status.timestamp, ids.task]
            .map(Option::unwrap_or_default)
            .join("~")
    };
    let mut all: Vec<_> = matching
        .map(|(ids, status, entry)| (cursor(ids, status), entry))
        .collect();
    let total = all.len();
    all.retain(|(cursor, _)| query.page_token.as_ref().is_none_or(|token| cursor < token));
    all.sort_unstable_by(|(a, _), (b, _)| b.cmp(a));
    let size = query.page_size.unwrap_or(DEFAULT_PAGE_SIZE).max(1) as usize;
    let next_token = if all.len() > size {
        all[size - 1].0.clone()
    } else {
        String::new()
    };
    let tasks = all
        .into_iter()
        .take(size)
        .map(|(_, entry)| load(entry))
        .collect();
    TaskPage {
        tasks,
        next_token,
        total,
    }
}
