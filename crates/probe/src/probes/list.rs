//! Checks that the list of tasks has the right tasks and fields, and keeps to its filters.

use std::time::Duration;

use a2alab_wire::a2a::request::ListQuery;

use super::pages::{TaskPage, in_context_of, state_of, timestamp_of};
use super::prelude::*;

const FAR_FUTURE: &str = "2200-01-01T00:00:00Z";

pub(super) async fn list_tasks(context: &ProbeContext) -> ProbeResult {
    context.require_v1("listing tasks")?;
    let (reply, id) = context.baseline_task().await?;
    let page = TaskPage::search(context, in_context_of(reply), id).await?;
    if page.task(id).is_none() {
        return Err(page
            .exchange
            .fail("the list of the task's context lacks the task"));
    }
    page.expect_required_fields(context.protocol.binding)?;
    if page
        .tasks()
        .iter()
        .any(|task| task.get("artifacts").is_some())
    {
        return Err(page
            .exchange
            .fail("a task has `artifacts`, though `includeArtifacts` was not set"));
    }

    let unknown_context = ListQuery {
        context_id: Some(random_id()),
        ..ListQuery::default()
    };
    let page = TaskPage::fetch(context, unknown_context).await?;
    if !page.tasks().is_empty() {
        return Err(page
            .exchange
            .fail("the list of an unknown context has tasks"));
    }
    page.expect_required_fields(context.protocol.binding)?;

    let one_task = ListQuery {
        page_size: Some(1),
        ..ListQuery::default()
    };
    TaskPage::fetch(context, one_task)
        .await?
        .expect_one_task_at_most()?;
    Ok(pass(
        "the list has the task in its context only, and the required fields",
    ))
}

/// A query that must, or must not, give the first reply's task.
struct FilterCase {
    description: String,
    query: ListQuery,
    has_task: bool,
}

pub(super) async fn filters(context: &ProbeContext) -> ProbeResult {
    let (page, in_context) = TaskPage::of_baseline(context).await?;
    let (reply, id) = context.baseline_task().await?;
    let task = page.task(id).unwrap_or(&Value::Null);
    for case in filter_cases(task, &in_context) {
        let page = TaskPage::search(context, case.query, id).await?;
        if page.task(id).is_some() != case.has_task {
            let fault = if case.has_task {
                "lacks a task that fits"
            } else {
                "has a task that does not fit"
            };
            return Err(page
                .exchange
                .fail(format!("the list with {} {fault}", case.description)));
        }
    }

    let with_artifacts = ListQuery {
        include_artifacts: true,
        ..in_context.clone()
    };
    let page = TaskPage::search(context, with_artifacts, id).await?;
    let is_bare = page
        .task(id)
        .is_none_or(|task| task["artifacts"][0].is_null());
    if is_bare && reply.reader().artifacts().next().is_some() {
        return Err(page
            .exchange
            .warn("with `includeArtifacts`, the task still has no artifacts"));
    }

    // Only a comment in the proto says that the filter includes the very time that it names.
    let since_its_own_time = ListQuery {
        since: timestamp_of(task).map(|time| time.to_string()),
        ..in_context
    };
    let page = TaskPage::search(context, since_its_own_time, id).await?;
    if page.task(id).is_none() {
        return Err(page
            .exchange
            .warn("`statusTimestampAfter` leaves out a task of exactly that time"));
    }
    Ok(pass(
        "the list keeps to a state and a time, and gives artifacts on request",
    ))
}

fn filter_cases(task: &Value, in_context: &ListQuery) -> Vec<FilterCase> {
    let by_state = |state: State, has_task| FilterCase {
        description: format!("`status` {state}"),
        query: ListQuery {
            state: Some(state),
            ..in_context.clone()
        },
        has_task,
    };
    let by_time = |time: String, has_task| FilterCase {
        description: format!("`statusTimestampAfter` {time}"),
        query: ListQuery {
            since: Some(time),
            ..in_context.clone()
        },
        has_task,
    };
    let mut cases = vec![by_time(FAR_FUTURE.to_owned(), false)];
    // A task that still runs may change its state between two requests.
    let state = state_of(task);
    if state.ends_turn() {
        cases.push(by_state(state, true));
        cases.push(by_state(State::Submitted, false));
    }
    let just_before =
        timestamp_of(task).and_then(|time| time.checked_sub(Duration::from_secs(1)).ok());
    cases.extend(just_before.map(|time| by_time(time.to_string(), true)));
    cases
}
