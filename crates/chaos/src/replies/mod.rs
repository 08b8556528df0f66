//! Makes the replies that have a fault, and the healthy ones of a stand-in, in each protocol.

mod json_rpc;
mod model;
mod ollama;
mod peer;
#[cfg(test)]
mod tests;

use a2alab_http::player::{Fault as TransportFault, Offset, Piece, PlannedHead, ResponsePlan};
use a2alab_http::serve::{EVENT_STREAM, event_stream_plan};
use a2alab_replay::{CallKind, ReadRequest, RecordedCall, ReplyContent};
use a2alab_wire::a2a::request::Operation;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderValue, StatusCode};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use model::ModelReply;
use serde_json::{Value, json};

use crate::fault::{self, Fault};

/// What a stand-in says. It has no word that could be taken for the report of a failure.
const STAND_IN_TEXT: &str = "This is a stand-in reply from a2alab.";
const TOOL_ERROR: &str = "The tool failed: its database is unavailable.";
const INVALID_ARGUMENTS: &str = "Invalid arguments: a required one is missing.";
const TASK_FAILURE: &str = "The task failed: a service that it needs is unavailable.";

/// Plans the reply with a fault that needs no real one.
pub(crate) fn in_place_of_the_reply(
    fault: Fault,
    request: &ReadRequest<'_>,
) -> Option<ResponsePlan> {
    let is_model = request.kind() == CallKind::Model;
    match fault {
        Fault::RateLimit => http_error(fault, StatusCode::TOO_MANY_REQUESTS, request),
        Fault::ServerError => http_error(fault, StatusCode::INTERNAL_SERVER_ERROR, request),
        Fault::AuthError => http_error(fault, StatusCode::UNAUTHORIZED, request),
        Fault::Stall => Some(stall(request)),
        Fault::Empty if is_model => model::reply(request, &ModelReply::default()),
        Fault::Empty => peer::completed(request, None),
        Fault::ToolError => Some(json_rpc::tool_result(request, TOOL_ERROR, true)),
        Fault::TaskFailed => peer::failed(request, TASK_FAILURE),
        _ => None,
    }
}

/// Plans the `real` reply with a fault in it. Returns `None` if the reply cannot have that one.
pub(crate) fn from_the_reply(fault: Fault, real: &RecordedCall) -> Option<ResponsePlan> {
    if !real.response.is_success() || real.body.bytes.is_empty() {
        return None;
    }
    let request = ReadRequest::new(&real.request);
    let content = ReplyContent::read(&request, &real.body.bytes);
    let middle = middle_of_stream(real, &content);
    let after = Offset::Bytes(middle.unwrap_or(real.body.bytes.len() / 2) as u64);
    let cut = |transport| real.plan(Vec::new(), 0.0).with_faults([transport]);
    match fault {
        Fault::PartialEof => Some(cut(TransportFault::EndEarly { after })),
        Fault::PartialDisconnect => Some(cut(TransportFault::Drop { after })),
        Fault::StreamError => {
            middle?;
            Some(ending_in(
                cut(TransportFault::EndEarly { after }),
                error_event(&request)?,
            ))
        }
        Fault::MaxTokens => model::reply(&request, &ModelReply::stopped_half_way(&content)?),
        Fault::BadArguments => model::reply(&request, &ModelReply::with_cut_arguments(&content)?),
        _ => None,
    }
}

/// Plans a healthy reply to a request that was not made in the untouched run.
pub(crate) fn stand_in(request: &ReadRequest<'_>, lacks_arguments: bool) -> Option<ResponsePlan> {
    match request.kind() {
        CallKind::Model => model::reply(request, &ModelReply::saying(STAND_IN_TEXT)),
        CallKind::Tool if lacks_arguments => {
            Some(json_rpc::tool_result(request, INVALID_ARGUMENTS, true))
        }
        CallKind::Tool => Some(json_rpc::tool_result(request, STAND_IN_TEXT, false)),
        CallKind::Peer => peer::completed(request, Some(STAND_IN_TEXT)),
        CallKind::Other => None,
    }
}

fn http_error(fault: Fault, status: StatusCode, request: &ReadRequest<'_>) -> Option<ResponsePlan> {
    let mut plan = if request.kind() == CallKind::Model {
        model::error(request, fault, status)?
    } else {
        let error = json!({"code": status.as_u16(), "message": fault.raw_error()});
        ResponsePlan::of_json(status, json!({"error": error}).to_string())
    };
    if fault == Fault::RateLimit {
        plan.head
            .headers
            .insert(RETRY_AFTER, fault::RETRY_AFTER.as_secs().into());
    }
    Some(plan)
}

fn stall(request: &ReadRequest<'_>) -> ResponsePlan {
    let streams = request.body["stream"] == true
        || request.query.contains("alt=sse")
        || request.kind() == CallKind::Tool
        || request.operation() == Some(Operation::Stream);
    let media_type = if streams {
        EVENT_STREAM
    } else {
        "application/json"
    };
    let mut head = PlannedHead::default();
    head.headers
        .insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    ResponsePlan::new(head, stream::iter([Piece::Hang.at_once()]))
}

/// Returns the border between two events before which half of the answer's pieces have come. It is
/// before the last piece. A reply that is one document has none.
fn middle_of_stream(real: &RecordedCall, content: &ReplyContent) -> Option<usize> {
    let starts = &content.piece_starts;
    let is_one_document =
        serde_json::from_slice::<Value>(&real.body.bytes).is_ok_and(|json| json.is_object());
    if is_one_document {
        return None;
    }
    Some(starts.get(starts.len() / 2).copied().unwrap_or(0))
}

fn error_event(request: &ReadRequest<'_>) -> Option<Bytes> {
    let message = Fault::StreamError.raw_error()?;
    match request.kind() {
        CallKind::Model => model::error_event(request, &message),
        _ if request.rpc_id().is_some() => Some(json_rpc::error_event(request, &message).into()),
        _ => Some(peer::rest_error_event(&message).into()),
    }
}

/// Sends `last` just before the body ends.
fn ending_in(mut plan: ResponsePlan, last: Bytes) -> ResponsePlan {
    let data = plan
        .body
        .filter(|timed| std::future::ready(matches!(timed.piece, Piece::Data(_))));
    plan.body = data
        .chain(stream::iter([Piece::Data(last).at_once()]))
        .boxed();
    plan
}

/// Plans a stream of these events.
fn of_events(events: Vec<String>) -> ResponsePlan {
    let pieces = events
        .into_iter()
        .map(|event| Piece::Data(event.into()).at_once());
    event_stream_plan(stream::iter(pieces))
}
