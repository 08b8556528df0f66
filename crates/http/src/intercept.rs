//! Lets something stand between a tap and its service: a recorder, a replay or a fault.

use a2alab_capture::{Headers, Request};
use futures_util::future::BoxFuture;
use futures_util::{Stream, StreamExt, stream};
use http_body::Frame;
use http_body_util::StreamBody;
use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use reqwest::{Body, Response};
use tower::BoxError;

use crate::error::TransportError;
use crate::player::{Clock, ResponsePlan};

/// A response that is yet to be got. Nothing is sent until it is awaited.
pub type PendingResponse<'a> = BoxFuture<'a, Result<Response, TransportError>>;

/// Answers the requests that reach a tap, or passes them on.
pub trait Interceptor: Send + Sync {
    /// Nothing in `request` is masked. It reaches the service only if `forward` is awaited.
    fn intercept<'a>(
        &'a self,
        request: &'a Request,
        forward: PendingResponse<'a>,
    ) -> PendingResponse<'a>;
}

/// An extension of a response, which tells the capture what was injected into it.
#[derive(Clone, Copy, Debug)]
pub struct Injected(pub &'static str);

/// Plays `plan` as if a service had sent it.
pub async fn respond(plan: ResponsePlan, injected: Option<Injected>) -> Response {
    let (mut head, body) = plan.play(Clock::start()).await.into_parts();
    if let Some(injected) = injected {
        head.extensions.insert(injected);
    }
    http::Response::from_parts(head, body_of(body.into_data_stream())).into()
}

/// Makes a body that sends the chunks of a stream.
pub fn body_of<E: Into<BoxError> + 'static>(
    chunks: impl Stream<Item = Result<bytes::Bytes, E>> + Send + 'static,
) -> Body {
    // A body has to be `Sync`, which the mutex makes it.
    let mut frames = Mutex::new(chunks.map(|chunk| chunk.map(Frame::data)).boxed());
    let frames = stream::poll_fn(move |context| frames.get_mut().poll_next_unpin(context));
    Body::wrap(StreamBody::new(frames))
}

/// Copies headers as they are, with nothing masked.
pub fn unmasked_headers(headers: &HeaderMap) -> Headers {
    let text = |value: &[u8]| String::from_utf8_lossy(value).into_owned();
    headers
        .iter()
        .map(|(name, value)| (name.to_string(), text(value.as_bytes())))
        .collect()
}
