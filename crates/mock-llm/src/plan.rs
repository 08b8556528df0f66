//! Turns a scripted reply into a response plan, with its pauses and its fault.

use std::time::Duration;

use a2alab_http::player::{Fault, Offset, Piece, PlannedHead, ResponsePlan};
use a2alab_http::serve::EVENT_STREAM;
use axum::http::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderMap, HeaderValue};
use futures_util::stream;
use serde_json::json;

use crate::api::{Api, Framing};
use crate::api_error::ApiError;
use crate::completion::StreamStep;
use crate::pacer::TokenPacer;
use crate::script::{ModelFault, ModelReply};
use crate::writer::ApiWriter;

const JSON: &str = "application/json";

/// Plans the response that sends `reply`, as a stream or as one JSON document.
pub(crate) fn plan(reply: &ModelReply, writer: ApiWriter, mut pacer: TokenPacer) -> ResponsePlan {
    let is_streamed = writer.framing != Framing::Document;
    let (media_type, wrong_media_type) = if writer.framing == Framing::Sse {
        (EVENT_STREAM, JSON)
    } else {
        (JSON, EVENT_STREAM)
    };
    if let Some(fault) = fault_before_body(reply, writer.api, is_streamed) {
        // Such a fault strikes when the first token would have come.
        let head = head(pacer.first_token(), media_type);
        return ResponsePlan::new(head, stream::empty()).with_faults([fault]);
    }
    let plan = if is_streamed {
        streamed(writer, pacer, reply.fault, media_type)
    } else {
        unstreamed(&writer, pacer, reply.fault)
    };
    if reply.fault == Some(ModelFault::WrongContentType) {
        return plan.with_faults([Fault::Header(CONTENT_TYPE, wrong_media_type)]);
    }
    plan
}

fn fault_before_body(reply: &ModelReply, api: Api, is_streamed: bool) -> Option<Fault> {
    let fault = match reply.fault? {
        // With no stream for the error event to go in, it is an HTTP error.
        ModelFault::StreamError if !is_streamed => ModelFault::ServerError,
        fault => fault,
    };
    match fault.http_error() {
        Some(error) => Some(error_status(
            api,
            &error,
            reply.retry_after.map(|pause| pause.0),
        )),
        None => fault.before_body(),
    }
}

fn error_status(api: Api, error: &ApiError, retry_after: Option<Duration>) -> Fault {
    let mut headers = headers(JSON);
    let mut body = error.to_json(Some(api));
    if let Some(millis) = retry_after.and_then(|wait| u64::try_from(wait.as_millis()).ok()) {
        // The standard header has whole seconds. The official SDKs prefer the other.
        headers.insert(RETRY_AFTER, millis.div_ceil(1000).into());
        headers.insert("retry-after-ms", millis.into());
        if api == Api::Gemini {
            body["error"]["details"] = json!([{
                "@type": "type.googleapis.com/google.rpc.RetryInfo",
                "retryDelay": format!("{}s", millis as f64 / 1000.0),
            }]);
        }
    }
    Fault::Status {
        status: error.status(),
        headers: Box::new(headers),
        body: body.to_string().into(),
    }
}

/// Plans one chunk for each step. They are written only as the client takes them.
fn streamed(
    mut writer: ApiWriter,
    mut pacer: TokenPacer,
    fault: Option<ModelFault>,
    media_type: &'static str,
) -> ResponsePlan {
    let half = writer.completion.steps_to_half();
    let bad_step = match fault {
        Some(ModelFault::StreamError) => Some(StreamStep::Fail),
        Some(ModelFault::MalformedJson | ModelFault::MalformedEvent) => Some(StreamStep::Malformed),
        _ => None,
    };
    let healthy_steps = if bad_step.is_some() { half } else { usize::MAX };
    let steps = writer
        .completion
        .steps()
        .take(healthy_steps)
        .chain(bad_step);
    let mut at = Duration::ZERO;
    let pieces = steps.map(move |step| {
        let mut frames = writer.frames(step);
        if let (StreamStep::Malformed, Some(ModelFault::MalformedJson)) = (step, fault) {
            frames = frames.replace('}', "");
        }
        at = at.saturating_add(pacer.before(step));
        Piece::Data(frames.into()).at(at)
    });
    let transport_fault =
        fault.and_then(|fault| fault.within_body(Offset::Chunks(1), Offset::Chunks(half)));
    ResponsePlan::new(head(Duration::ZERO, media_type), stream::iter(pieces))
        .with_faults(transport_fault)
}

/// Plans one JSON document, which is due when the stream would have ended.
fn unstreamed(
    writer: &ApiWriter,
    mut pacer: TokenPacer,
    fault: Option<ModelFault>,
) -> ResponsePlan {
    let mut body = writer.document().to_string();
    let half = body.floor_char_boundary(body.len() / 2);
    match fault {
        Some(ModelFault::MalformedJson) => body.truncate(half),
        Some(ModelFault::MalformedEvent) => body = "{}".to_owned(),
        _ => {}
    }
    let at = writer
        .completion
        .steps()
        .map(|step| pacer.before(step))
        .sum();
    let mut head = head(at, JSON);
    if fault != Some(ModelFault::PartialDisconnect) {
        head.headers.insert(CONTENT_LENGTH, body.len().into());
    }
    let transport_fault =
        fault.and_then(|fault| fault.within_body(Offset::Bytes(1), Offset::Bytes(half as u64)));
    ResponsePlan::new(head, stream::iter([Piece::Data(body.into()).at_once()]))
        .with_faults(transport_fault)
}

fn head(at: Duration, media_type: &'static str) -> PlannedHead {
    PlannedHead {
        at,
        headers: headers(media_type),
        ..PlannedHead::default()
    }
}

fn headers(media_type: &'static str) -> HeaderMap {
    HeaderMap::from_iter([
        (CACHE_CONTROL, HeaderValue::from_static("no-cache")),
        (CONTENT_TYPE, HeaderValue::from_static(media_type)),
    ])
}
