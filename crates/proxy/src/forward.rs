//! Takes a client's request to the agent, and the agent's response back.

use std::sync::Arc;

use a2alab_capture::{End, Ending};
use a2alab_http::client::OutgoingRequest;
use a2alab_http::serve::{Rejection, authority, header, read_body_within};
use a2alab_wire::MIB;
use a2alab_wire::a2a::grpc;
use axum::Json;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, Version};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use serde_json::json;
use tokio::time::timeout;
use url::Url;

use crate::call_recorder::CallRecorder;
use crate::queue::ProxyEvent;
use crate::relay::RelayedRequest;
use crate::route::route;
use crate::state::ProxyState;
use crate::{card, headers, secrets, stream};

const MAX_REQUEST_SIZE: usize = 64 * MIB;

/// Handles every request that reaches the proxy.
pub(crate) async fn forward(State(state): State<Arc<ProxyState>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let body = match accept(&head, body).await {
        Ok(body) => body,
        Err(rejection) => {
            state.note(format!("refused a request: {}", rejection.1));
            return rejection.into_response();
        }
    };
    let card = state.card();
    let (url, kind) = route(&state.relay, card.as_deref(), &head, &body);
    let outgoing = OutgoingRequest {
        method: head.method.clone(),
        headers: headers::for_the_agent(&head.headers, kind.gives_a_card()),
        protocol: kind.protocol(),
        ..OutgoingRequest::get(url)
    };
    let is_authenticated = headers::may_use_credentials(&head);
    let mut request = RelayedRequest::new(&state.relay, outgoing, body, is_authenticated);
    secrets::share_keys(&request, card.as_deref());

    // The agent's times count from after any OAuth fetch, but the client's wait includes it.
    let http = request.http.clone();
    let prepared = timeout(state.relay.timeout(), http.prepare(&request.head)).await;
    let time_left = state.relay.timeout().saturating_sub(request.elapsed());
    request.restart_clock();

    let request = Arc::new(request);
    let call = kind.is_recorded().then(|| state.begin_call());
    let queue = &state.recording.queue;
    let mut recorder = CallRecorder::new(queue, call, request.clone(), card.clone());
    let send = async {
        let prepared = prepared.map_err(|_| Ending::TimedOut)??;
        let sending = http.send_unchanged(&prepared, &request.head, request.body.clone());
        timeout(time_left, sending)
            .await
            .map_err(|_| Ending::TimedOut)?
    };
    let response = match state.relay.respond(&request, send).await {
        Err(error) => gateway_error(&mut recorder, request.end(error)),
        Ok(upstream) => {
            recorder.head(&upstream);
            let origin = format!("http://{}", authority(&head));
            let headers = headers::for_the_client(upstream.headers(), &request.head.url, &origin);
            note_redirect_elsewhere(&state, &upstream, &request.head.url);
            if kind.gives_a_card() && card::may_be_in(&state, &upstream) {
                let rewritten =
                    card::rewritten(&state, &mut recorder, upstream, headers, &origin).await;
                rewritten.unwrap_or_else(|end| gateway_error(&mut recorder, end))
            } else {
                stream::relayed(&state, recorder, upstream, headers, call).await
            }
        }
    };
    if call.is_none() {
        queue.push(ProxyEvent::Unrecorded {
            request,
            card,
            status: response.status(),
        });
    }
    response
}

/// Reads the body of a request that the proxy can carry, and rejects any other.
async fn accept(head: &Parts, body: Body) -> Result<Bytes, Rejection> {
    let names_a_host = head.version < Version::HTTP_2 && head.uri.authority().is_some();
    if names_a_host || head.method == Method::CONNECT {
        let advice = "this proxy forwards only to its one agent: use its URL as the agent's, not as HTTP_PROXY";
        return Err(Rejection(StatusCode::FORBIDDEN, advice));
    }
    if header(&head.headers, "content-type").is_some_and(|name| name.starts_with(grpc::MEDIA_TYPE))
    {
        return Err(Rejection(
            StatusCode::NOT_IMPLEMENTED,
            "this proxy carries JSON-RPC and HTTP+JSON, but not gRPC",
        ));
    }
    read_body_within(
        body,
        MAX_REQUEST_SIZE,
        "a request through the proxy may be 64 MiB",
    )
    .await
}

/// Tells the user of a redirect that would take the client off the proxy.
fn note_redirect_elsewhere(state: &ProxyState, upstream: &reqwest::Response, asked: &Url) {
    if upstream.status().is_redirection()
        && let Some(target) = headers::location(upstream.headers(), asked)
        && target.origin() != asked.origin()
    {
        let origin = target.origin().ascii_serialization();
        state.note(format!(
            "the agent redirects to {origin}, and a client that follows leaves the proxy"
        ));
    }
}

/// Ends the call, and returns a response that tells the client that the fault is behind the proxy.
fn gateway_error(recorder: &mut CallRecorder, end: End) -> Response {
    let (status, cause) = match end.how {
        Ending::TimedOut => (StatusCode::GATEWAY_TIMEOUT, "--timeout ran out"),
        _ => (
            StatusCode::BAD_GATEWAY,
            end.detail.as_deref().unwrap_or("the connection broke"),
        ),
    };
    let service = recorder.request.http.settings().service.as_ref();
    let name = service.map_or("its agent", |service| &service.name);
    let message = format!("a2alab proxy got no usable reply from {name}: {cause}");
    recorder.end(end);
    let body = json!({"error": {"code": status.as_u16(), "message": message}});
    (status, Json(body)).into_response()
}
