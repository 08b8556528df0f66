//! The gRPC binding, on the same port as the others.

use std::convert::Infallible;
use std::sync::Arc;

use a2alab_http::serve;
use a2alab_http::serve::Rejection;
use a2alab_wire::a2a::grpc::Codec;
use a2alab_wire::a2a::request::{Operation, ParsedRequest};
use a2alab_wire::a2a::{A2aVariant, Version, grpc};
use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use futures_util::stream::{BoxStream, StreamExt};
use http_body::Frame;
use http_body_util::StreamBody;
use serde_json::Value;

use super::operations::CallResult;
use super::response::ResponseWriter;
use super::{A2aService, Backend, Code, Refusal, TaskUpdate};

type GrpcMessages = BoxStream<'static, Result<Value, Refusal>>;

pub(super) async fn call<B: Backend>(
    State(service): State<Arc<A2aService<B>>>,
    request: Request,
) -> Response {
    let media_type = [(CONTENT_TYPE, grpc::MEDIA_TYPE)];
    match service.answer_grpc(request).await {
        Ok((codec, messages)) => (media_type, body(codec, messages)).into_response(),
        // With no message to send, the status goes in the headers.
        Err(refusal) => (media_type, status(Some(&refusal))).into_response(),
    }
}

impl<B: Backend> A2aService<B> {
    async fn answer_grpc(&self, request: Request) -> Result<(Codec, GrpcMessages), Refusal> {
        let (head, body) = request.into_parts();
        let rejected = |Rejection(status, message)| Refusal::by_status(status, message);
        let body = serve::read_body(body).await.map_err(rejected)?;
        serve::require_token(self.profile.token.as_deref(), &head.headers).map_err(rejected)?;
        let unknown = || Refusal::new(Code::MethodNotFound, "there is no such method");
        let operation = Operation::of_grpc_path(head.uri.path()).ok_or_else(unknown)?;
        if serve::header(&head.headers, "a2a-version")
            .is_some_and(|named| Version::requested_as(named) != Some(Version::V10))
        {
            return Err(Refusal::new(
                Code::VersionNotSupported,
                "gRPC is served only in A2A 1.0",
            ));
        }
        let params = Codec::of_request(operation)
            .read(&body)
            .map_err(|cause| Refusal::new(Code::Parse, cause.to_string()))?;
        let call = ParsedRequest::read("POST", head.uri.path(), &params).ok_or_else(unknown)?;
        let writer = ResponseWriter {
            protocol: A2aVariant::GRPC,
            rpc_id: Value::Null,
        };
        let messages = match self.dispatch(call, &writer, &head).await? {
            CallResult::Value(result) => stream::iter([Ok(result)]).boxed(),
            CallResult::Stream(updates) => {
                let to_message = move |update: TaskUpdate| match update {
                    TaskUpdate::Error(refusal) => Some(Err(refusal)),
                    TaskUpdate::Cut => Some(Err(Refusal::new(
                        Code::Internal,
                        "the script cuts the connection here",
                    ))),
                    update => update
                        .item()
                        .map(|item| Ok(writer.item(&updates.ids, item))),
                };
                updates
                    .stream
                    .map(to_message)
                    .filter_map(std::future::ready)
                    .boxed()
            }
        };
        Ok((Codec::of_reply(operation), messages))
    }
}

/// Writes the messages up to the first error, and then the status as trailers.
fn body(codec: Codec, messages: GrpcMessages) -> Body {
    let frames = stream::unfold(Some(messages), move |messages| async move {
        let mut messages = messages?;
        let encode = |json| {
            codec
                .write(json)
                .map_err(|cause| Refusal::new(Code::Internal, cause.to_string()))
        };
        let refusal = match messages
            .next()
            .await
            .map(|message| message.and_then(encode))
        {
            Some(Ok(bytes)) => return Some((Frame::data(Bytes::from(bytes)), Some(messages))),
            Some(Err(refusal)) => Some(refusal),
            None => None,
        };
        Some((Frame::trailers(status(refusal.as_ref())), None))
    });
    Body::new(StreamBody::new(frames.map(Ok::<_, Infallible>)))
}

/// Returns the headers that give a call's gRPC status. With no refusal, that is OK.
fn status(refusal: Option<&Refusal>) -> HeaderMap {
    let headers = match refusal {
        None => vec![("grpc-status".to_owned(), "0".to_owned())],
        Some(refusal) => {
            let (name, reason) = refusal.grpc_names();
            grpc::write_status(name, &refusal.message, reason)
        }
    };
    headers
        .into_iter()
        .filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?)))
        .collect()
}
