//! Replies of an A2A agent, in the version and binding of the request.

use a2alab_http::player::ResponsePlan;
use a2alab_replay::ReadRequest;
use a2alab_wire::a2a::request::Operation;
use a2alab_wire::a2a::types::{Artifact, Ids, Item, Message, Part, Status, Task};
use a2alab_wire::a2a::write::Writer;
use a2alab_wire::frames::write;
use a2alab_wire::state::State;
use axum::http::StatusCode;
use serde_json::json;
use uuid::Uuid;

use super::{json_rpc, of_events};

/// Plans a task that completes, with this answer or with none.
pub(super) fn completed(request: &ReadRequest<'_>, answer: Option<&str>) -> Option<ResponsePlan> {
    let artifact = answer.map(|text| Artifact {
        id: new_id(),
        parts: vec![Part::Text(text.to_owned())],
        ..Artifact::default()
    });
    task(request, artifact, status(State::Completed, None))
}

pub(super) fn failed(request: &ReadRequest<'_>, reason: &str) -> Option<ResponsePlan> {
    let message = Message::of_text(new_id(), false, reason);
    task(request, None, status(State::Failed, Some(message)))
}

/// Returns the event with which an HTTP+JSON stream reports an error.
pub(super) fn rest_error_event(message: &str) -> String {
    let error = json!({"code": 500, "status": "INTERNAL", "message": message});
    write::named_event("error", json!({"error": error}))
}

fn task(
    request: &ReadRequest<'_>,
    artifact: Option<Artifact>,
    last: Status,
) -> Option<ResponsePlan> {
    let call = request.call.as_ref()?;
    let ids = Ids {
        task: call.ids.task.clone().or_else(|| Some(new_id())),
        context: call.ids.context.clone().or_else(|| Some(new_id())),
    };
    let writer = Writer {
        encoding: call.protocol.encoding(),
        ids: &ids,
    };
    let written = |item: &Item| json_rpc::response(request, "result", writer.item(item));
    let mut task = Task {
        ids: ids.clone(),
        status: status(State::Working, None),
        ..Task::default()
    };
    if call.operation != Operation::Stream {
        task.status = last;
        task.artifacts.extend(artifact);
        let body = written(&Item::Task(task)).to_string();
        return Some(ResponsePlan::of_json(StatusCode::OK, body));
    }
    let mut items = vec![Item::Task(task)];
    items.extend(artifact.map(|artifact| Item::Artifact {
        artifact,
        append: false,
        last_chunk: true,
    }));
    items.push(Item::Status(last));
    Some(of_events(
        items
            .iter()
            .map(|item| write::event(written(item)))
            .collect(),
    ))
}

fn status(state: State, message: Option<Message>) -> Status {
    Status {
        state,
        message,
        timestamp: None,
    }
}

fn new_id() -> String {
    Uuid::new_v4().to_string()
}
