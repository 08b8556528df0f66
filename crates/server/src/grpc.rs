//! The gRPC binding, on the same port as the others.

use std::convert::Infallible;
use std::sync::Arc;

use a2alab_http::serve;
use a2alab_http::serve::Rejection;
use a2alab_wire::a2a::grpc::Codec;
use a2alab_wire::a2a::request::{Call, Operation};
use a2alab_wire::a2a::{A2aVariant, Version, grpc};
use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use futures_util::stream::{BoxStream, StreamExt};
use http_body_util::StreamBody;
use serde_json::Value;

use super::operations::Outcome;
use super::reply::Asker;
use super::{Backend, Code, Refusal, Service, Update};

type Replies = BoxStream<'static, Result<Value, Refusal>>;

pub(super) async fn call<B: Backend>(
    State(service): State<Arc<Service<B>>>,
    request: Request,
) -> Response {
    let media_type = [(CONTENT_TYPE, grpc::MEDIA_TYPE)];
    match service.answer_grpc(request).await {
        Ok((codec, replies)) => (media_type, body(codec, replies)).into_response(),
        // With no message to send, the status goes in the headers.
        Err(refusal) => (media_type, status(Some(&refusal))).into_response(),
    }
}

impl<B: Backend> Service<B> {
    async fn answer_grpc(&self, request: Request) -> Result<(Codec, Replies), Refusal> {
        let (head, body) = request.into_parts();
        let rejected = |Rejection(status, message)| Refusal::by_status(status, message);
        let body = serve::read_body(body).await.map_err(rejected)?;
        serve::require_token(self.offer.token.as_deref(), &head.headers).map_err(rejected)?;
        let unknown = || Refusal::new(Code::MethodNotFound, "there is no such method");
        let operation = Operation::of_grpc_path(head.uri.path()).ok_or_else(unknown)?;
        if serve::header(&head.headers, "a2a-version")
            .is_some_and(|named| named.parse() != Ok(Version::V10))
        {
            return Err(Refusal::new(
                Code::VersionNotSupported,
                "gRPC is served only in A2A 1.0",
            ));
        }
        let params = Codec::of_request(operation)
            .read(&body)
            .map_err(|cause| Refusal::new(Code::Parse, cause))?;
        let call = Call::read("POST", head.uri.path(), &params).ok_or_else(unknown)?;
        let asker = Asker {
            protocol: A2aVariant::GRPC,
            rpc_id: Value::Null,
        };
        let replies = match self.perform(call, &asker, serve::authority(&head)).await? {
            Outcome::Result(result) => stream::iter([Ok(result)]).boxed(),
            Outcome::Stream(updates) => {
                let reply = move |update: Update| match update {
                    Update::Error(refusal) => Some(Err(refusal)),
                    Update::Cut => Some(Err(Refusal::new(
                        Code::Internal,
                        "the script cuts the connection here",
                    ))),
                    update => update.item().map(|item| Ok(asker.item(&updates.ids, item))),
                };
                updates
                    .stream
                    .map(reply)
                    .filter_map(std::future::ready)
                    .boxed()
            }
        };
        Ok((Codec::of_reply(operation), replies))
    }
}

fn body(codec: Codec, replies: Replies) -> Body {
    let frames = stream::unfold(Some(replies), move |replies| async move {
        let mut replies = replies?;
        let encode = |json| {
            codec
                .write(json)
                .map_err(|cause| Refusal::new(Code::Internal, cause))
        };
        Some(
            match replies.next().await.map(|reply| reply.and_then(encode)) {
                Some(Ok(bytes)) => (http_body::Frame::data(Bytes::from(bytes)), Some(replies)),
                ended => (
                    http_body::Frame::trailers(status(ended.and_then(Result::err).as_ref())),
                    None,
                ),
            },
        )
    });
    Body::new(StreamBody::new(frames.map(Ok::<_, Infallible>)))
}

fn status(refusal: Option<&Refusal>) -> HeaderMap {
    let headers = refusal.map_or(
        vec![("grpc-status".to_owned(), "0".to_owned())],
        |refusal| {
            let spelling = refusal.code.spelling();
            match refusal.status {
                Some(StatusCode::UNAUTHORIZED) => {
                    grpc::write_status("UNAUTHENTICATED", &refusal.message, "UNAUTHENTICATED")
                }
                _ => grpc::write_status(spelling.grpc, &refusal.message, spelling.reason),
            }
        },
    );
    headers
        .into_iter()
        .filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?)))
        .collect()
}
