use a2alab_wire::a2a::Binding;
use a2alab_wire::a2a::grpc::Codec;
use a2alab_wire::a2a::request::{ListQuery, Operation};
use serde_json::Value;

use super::prelude::*;

pub(super) async fn list_tasks(bench: &Bench) -> Checked {
    if !bench.is_new() {
        return Err(skip("tasks can be listed only from A2A 1.0"));
    }
    let (reply, id) = bench.baseline_task().await?;
    let context_id = reply.reader().ids().context.clone();
    let (listed, page) = list(
        bench,
        ListQuery {
            context_id: context_id.clone(),
            ..ListQuery::default()
        },
    )
    .await?;
    let tasks = page["tasks"].as_array().map_or(&[][..], Vec::as_slice);
    // In protobuf, an empty field and an absent one are the same.
    let required = if bench.protocol.binding == Binding::Grpc {
        &[][..]
    } else {
        &["nextPageToken", "pageSize", "totalSize"]
    };
    if tasks.iter().all(|task| task["id"] != id) {
        return Err(listed.fail("the list of the task's context lacks the task"));
    } else if let Some(name) = required.iter().find(|name| page[**name].is_null()) {
        return Err(listed.fail(format!(
            "the page has no `{name}`, which is required even when it is empty"
        )));
    } else if tasks.iter().any(|task| task.get("artifacts").is_some()) {
        return Err(listed.fail("a task has `artifacts`, though `includeArtifacts` was not set"));
    }
    let (listed, page) = list(
        bench,
        ListQuery {
            context_id: Some(made_up_id()),
            ..ListQuery::default()
        },
    )
    .await?;
    if page["tasks"].get(0).is_some() {
        return Err(listed.fail("the list of an unknown context has tasks"));
    }
    let (listed, page) = list(
        bench,
        ListQuery {
            page_size: Some(1),
            ..ListQuery::default()
        },
    )
    .await?;
    if page["tasks"].get(1).is_some() {
        return Err(listed.fail("a page of size 1 has more than one task"));
    }
    Ok(pass(
        "the list has the task, and keeps to its filter and page size",
    ))
}

async fn list(bench: &Bench, query: ListQuery) -> Checked<(Exchange, Value)> {
    let exchange = bench.ask(A2aRequest::List(query)).await;
    if exchange.reader().error().is_some()
        || !exchange.response.as_ref().is_some_and(|it| it.is_success())
    {
        let is_declined = [Code::UnsupportedOperation, Code::MethodNotFound]
            .iter()
            .any(|it| exchange.has_error(*it, bench.protocol));
        let outcome = if is_declined {
            Outcome::Warn
        } else {
            Outcome::Fail
        };
        return Err(exchange.judged(
            outcome,
            format!("listing tasks got {}", exchange.described()),
        ));
    }
    let json = || serde_json::from_slice::<Value>(&exchange.body).unwrap_or_default();
    let page = match bench.protocol.binding {
        Binding::JsonRpc => json()["result"].take(),
        Binding::Rest => json(),
        Binding::Grpc => Codec::of_reply(Operation::List)
            .read(&exchange.body)
            .unwrap_or_default(),
    };
    Ok((exchange, page))
}
