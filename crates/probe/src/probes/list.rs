//! Checks that the list of tasks has the right tasks and fields, and keeps to its page size.

use a2alab_wire::a2a::Binding;
use a2alab_wire::a2a::grpc::Codec;
use a2alab_wire::a2a::request::{ListQuery, Operation};
use serde_json::Value;

use super::prelude::*;

/// The fields that a page must have even when they are empty.
const REQUIRED_FIELDS: [&str; 3] = ["nextPageToken", "pageSize", "totalSize"];
/// The most pages that are searched for a task.
const MAX_PAGES: usize = 100;

pub(super) async fn list_tasks(context: &ProbeContext) -> ProbeResult {
    if !context.is_v1() {
        return Err(skip("tasks can be listed only from A2A 1.0"));
    }
    expect_baseline_listed(context).await?;

    let unknown_context = ListQuery {
        context_id: Some(random_id()),
        ..ListQuery::default()
    };
    let (exchange, page) = fetch_page(context, unknown_context).await?;
    if !tasks_in(&page).is_empty() {
        return Err(exchange.fail("the list of an unknown context has tasks"));
    }

    let one_task = ListQuery {
        page_size: Some(1),
        ..ListQuery::default()
    };
    let (exchange, page) = fetch_page(context, one_task).await?;
    if tasks_in(&page).len() > 1 {
        return Err(exchange.fail("a page of size 1 has more than one task"));
    }
    Ok(pass(
        "the list has the task, and keeps to its filter and page size",
    ))
}

/// Checks that the baseline's task is listed in its context, on a page that is well formed.
async fn expect_baseline_listed(context: &ProbeContext) -> ProbeResult<()> {
    let (reply, id) = context.baseline_task().await?;
    let query = ListQuery {
        context_id: reply.reader().ids().context,
        ..ListQuery::default()
    };
    let (exchange, page) = find_page_with(context, query, id).await?;
    let tasks = tasks_in(&page);
    // In protobuf, an empty field and an absent one are the same.
    if context.protocol.binding != Binding::Grpc
        && let Some(name) = REQUIRED_FIELDS
            .into_iter()
            .find(|name| page[*name].is_null())
    {
        return Err(exchange.fail(format!(
            "the page has no `{name}`, which is required even when it is empty"
        )));
    }
    if tasks.iter().any(|task| task.get("artifacts").is_some()) {
        return Err(exchange.fail("a task has `artifacts`, though `includeArtifacts` was not set"));
    }
    Ok(())
}

/// Follows the pages of a list, empty ones too, up to the one that has the task `id`.
async fn find_page_with(
    context: &ProbeContext,
    mut query: ListQuery,
    id: &str,
) -> ProbeResult<(ProbeExchange, Value)> {
    let mut pages = 0;
    loop {
        let (exchange, page) = fetch_page(context, query.clone()).await?;
        if tasks_in(&page).iter().any(|task| task["id"] == id) {
            return Ok((exchange, page));
        }
        pages += 1;
        let token = page["nextPageToken"].as_str().unwrap_or_default();
        if token.is_empty() || pages == MAX_PAGES {
            return Err(exchange.fail("the list of the task's context lacks the task"));
        }
        query.page_token = Some(token.to_owned());
    }
}

fn tasks_in(page: &Value) -> &[Value] {
    page["tasks"].as_array().map_or(&[], Vec::as_slice)
}

/// Lists tasks, and returns the exchange with its page as JSON, whatever the binding.
async fn fetch_page(
    context: &ProbeContext,
    query: ListQuery,
) -> ProbeResult<(ProbeExchange, Value)> {
    let protocol = context.protocol;
    let exchange = context.call(A2aRequest::List(query)).await;
    let is_success = exchange
        .response
        .as_ref()
        .is_some_and(|response| response.is_success());
    if !is_success || exchange.reader().error().is_some() {
        let is_unsupported = exchange.has_error(Code::UnsupportedOperation, protocol)
            || exchange.has_error(Code::MethodNotFound, protocol);
        let outcome = if is_unsupported {
            ProbeOutcome::Warn
        } else {
            ProbeOutcome::Fail
        };
        let detail = format!("listing tasks got {}", exchange.describe());
        return Err(exchange.conclude(outcome, detail));
    }
    let json = || a2alab_wire::json::parse_within_limit(&exchange.body).unwrap_or_default();
    let page = match protocol.binding {
        Binding::JsonRpc => json()["result"].take(),
        Binding::Rest => json(),
        Binding::Grpc => Codec::of_reply(Operation::List)
            .read(&exchange.body)
            .unwrap_or_default(),
    };
    Ok((exchange, page))
}
