//! The HTTP routes of an A2A agent.

use std::sync::Arc;

use a2alab_http::serve;
use a2alab_http::serve::Rejection;
use a2alab_wire::a2a::card::WELL_KNOWN_NAMES;
use a2alab_wire::a2a::grpc::SERVICE;
use a2alab_wire::a2a::{A2aVariant, Version};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::{Json, Router};
use serde_json::Value;

use super::operations::CallResult;
use super::request::{REST_PREFIX, ReadRequest};
use super::{A2aService, Backend, card_response, framer, request};

impl<B: Backend> A2aService<B> {
    pub fn into_router(self) -> Router {
        let [new_name, old_name] = WELL_KNOWN_NAMES;
        let mut router = Router::new()
            .route(&format!("/.well-known/{old_name}"), get(card))
            .route(
                "/agent/authenticatedExtendedCard",
                get(extended_card_of_0_2),
            )
            .route("/", post(call))
            .route(&format!("{REST_PREFIX}/{{*route}}"), any(call));
        if self.profile.protocols.contains(&A2aVariant::GRPC) {
            router = router
                .route(&format!("/{SERVICE}/{{method}}"), post(super::grpc::call))
                .route(&format!("/grpc/.well-known/{new_name}"), get(grpc_card));
        }
        // An agent from before 0.3 knows only the older name.
        if self
            .profile
            .protocols
            .iter()
            .any(|protocol| protocol.version > Version::V02)
        {
            router = router.route(&format!("/.well-known/{new_name}"), get(card));
        }
        router.with_state(Arc::new(self))
    }
}

async fn card<B: Backend>(State(service): State<Arc<A2aService<B>>>, head: Parts) -> Response {
    let card = service.profile.card(serve::authority(&head));
    card_response(&card, &head.headers)
}

async fn grpc_card<B: Backend>(State(service): State<Arc<A2aService<B>>>, head: Parts) -> Response {
    let card = service.profile.grpc_card(serve::authority(&head));
    card_response(&card, &head.headers)
}

async fn extended_card_of_0_2<B: Backend>(
    State(service): State<Arc<A2aService<B>>>,
    head: Parts,
) -> Result<Json<Value>, Rejection> {
    serve::require_token(service.profile.token.as_deref(), &head.headers)?;
    let card = service.profile.extended_card(serve::authority(&head));
    card.map(Json).ok_or(Rejection(
        StatusCode::NOT_FOUND,
        "this agent has no extended card",
    ))
}

async fn call<B: Backend>(
    State(service): State<Arc<A2aService<B>>>,
    request: Request,
) -> Result<Response, Rejection> {
    let (head, body) = request.into_parts();
    let body = serve::read_body(body).await?;
    serve::require_token(service.profile.token.as_deref(), &head.headers)?;
    let ReadRequest {
        writer,
        call,
        is_notification,
    } = request::read(&head, &body, &service.profile.protocols);
    let result = match call {
        Ok(call) => service.dispatch(call, &writer, &head).await,
        Err(refusal) => Err(refusal),
    };
    if is_notification {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    Ok(match result {
        Ok(CallResult::Value(result)) => writer.respond(result),
        Ok(CallResult::Stream(updates)) => framer::event_stream(writer, updates).await,
        Err(refusal) => writer.refuse(&refusal),
    })
}
