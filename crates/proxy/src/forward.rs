//! Takes a client's request to the agent, and the agent's reply back.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use a2alab_capture::{End, Ending};
use a2alab_http::serve::{Rejection, authority, header, read_body_within};
use a2alab_wire::MIB;
use a2alab_wire::a2a::grpc;
use axum::Json;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, Version};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::queue::{Sighting, Witness};
use crate::route::{Purpose, route};
use crate::{Relayed, Shared, card, headers, stream};

const MAX_REQUEST_SIZE: usize = 64 * MIB;

pub(crate) async fn forward(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let body = async {
        admit(&head)?;
        read_body_within(
            body,
            MAX_REQUEST_SIZE,
            "a request through the proxy may be 64 MiB",
        )
        .await
    };
    let body = match body.await {
        Ok(body) => body,
        Err(rejection) => {
            shared
                .queue
                .note(format!("refused a request: {}", rejection.1));
            return rejection.into_response();
        }
    };
    let card = shared.card();
    let (url, purpose) = route(&shared.relay, card.as_deref(), &head, &body);
    let request = Arc::new(Relayed {
        method: head.method.clone(),
        url,
        headers: headers::for_the_agent(&head.headers, purpose.gives_a_card()),
        body,
        dialect: if let Purpose::Dialect(speech) = purpose {
            Some(speech)
        } else {
            None
        },
        borrows_credentials: headers::may_borrow_credentials(&head),
        started: Instant::now(),
        started_at: jiff::Timestamp::now(),
    });
    let number = purpose
        .is_recorded()
        .then(|| shared.calls.fetch_add(1, Ordering::Relaxed) + 1);
    let mut witness = Witness::new(&shared.queue, number, request.clone(), card);

    let response = match shared.relay.send(&request).await {
        Err(end) => failed(&mut witness, end),
        Ok(reply) => {
            witness.head(&reply);
            let origin = format!("http://{}", authority(&head));
            let headers = headers::for_the_client(reply.headers(), &request.url, &origin);
            note_a_way_around(&shared, &reply, &request);
            if purpose.gives_a_card() && reply.status() == StatusCode::OK {
                let rewritten =
                    card::rewritten(&shared, &mut witness, reply, headers, &origin).await;
                rewritten.unwrap_or_else(|end| failed(&mut witness, end))
            } else {
                stream::relayed(&shared, witness, reply, headers, number).await
            }
        }
    };
    if number.is_none() {
        shared
            .queue
            .push(Sighting::Visit(request, response.status()));
    }
    response
}

fn admit(head: &Parts) -> Result<(), Rejection> {
    let names_a_host = head.version < Version::HTTP_2 && head.uri.authority().is_some();
    if names_a_host || head.method == Method::CONNECT {
        let advice = "this proxy forwards only to its one agent: use its URL as the agent's, not as HTTP_PROXY";
        Err(Rejection(StatusCode::FORBIDDEN, advice))
    } else if header(&head.headers, "content-type")
        .is_some_and(|name| name.starts_with(grpc::MEDIA_TYPE))
    {
        Err(Rejection(
            StatusCode::NOT_IMPLEMENTED,
            "this proxy carries JSON-RPC and HTTP+JSON, but not gRPC",
        ))
    } else {
        Ok(())
    }
}

fn note_a_way_around(shared: &Shared, reply: &reqwest::Response, request: &Relayed) {
    let to = headers::location(reply.headers(), &request.url)
        .filter(|_| reply.status().is_redirection());
    if let Some(origin) = to
        .map(|to| to.origin())
        .filter(|origin| *origin != request.url.origin())
    {
        let origin = origin.ascii_serialization();
        shared.queue.note(format!(
            "the agent redirects to {origin}, and a client that follows leaves the proxy"
        ));
    }
}

/// Tells the client that the fault is behind the proxy.
fn failed(witness: &mut Witness, end: End) -> Response {
    let (status, cause) = match (end.how, &end.detail) {
        (Ending::TimedOut, _) => (StatusCode::GATEWAY_TIMEOUT, "--timeout ran out"),
        (_, detail) => (
            StatusCode::BAD_GATEWAY,
            detail.as_deref().unwrap_or("the connection broke"),
        ),
    };
    let message = format!("a2alab proxy got no usable reply from its agent: {cause}");
    witness.end(end);
    (
        status,
        Json(json!({"error": {"code": status.as_u16(), "message": message}})),
    )
        .into_response()
}
