//! Serves recordings, and refuses each request that has none. It never calls a service.

use std::sync::Arc;

use a2alab_capture::Request;
use a2alab_http::intercept::{Interceptor, PendingResponse, respond, unmasked_headers};
use a2alab_http::player::{Clock, ResponsePlan};
use a2alab_http::serve::{Rejection, read_body};
use axum::Router;
use axum::extract::State;
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use serde_json::{Value, json};

use crate::miss::Miss;
use crate::replayer::Replayer;
use crate::request::ReadRequest;

/// The code of JSON-RPC for a request that is not valid.
const INVALID_REQUEST: i32 = -32600;

/// A replay in which a request with no recording is a failure.
pub struct StrictReplay {
    pub replayer: Replayer,
    /// The card that a capture of `proxy --save` holds in place of the request for it.
    pub card: Option<Value>,
    /// How many times as fast as recorded the replies play. At 0 they have no pauses.
    pub speed: f64,
    /// Says how to record again.
    pub advice: String,
    pub on_miss: Box<dyn Fn(Miss) + Send + Sync>,
}

impl StrictReplay {
    /// Plans the recorded reply to `request`, or else its refusal.
    pub fn answer(&self, request: &Request) -> ResponsePlan {
        let request = ReadRequest::new(request);
        if let Some(plan) = self.replayer.answer(&request, self.speed) {
            return plan;
        }
        if let Some(card) = self.card.as_ref().filter(|_| request.asks_for_a_card()) {
            return ResponsePlan::of_json(StatusCode::OK, card.to_string());
        }
        if request.is_optional() {
            return request.stock_reply();
        }
        let miss = self.replayer.miss(&request);
        let plan = request.refusal(&format!("a2alab: {miss}\n{}", self.advice));
        (self.on_miss)(miss);
        plan
    }

    /// Serves the recordings with no tap in front.
    pub fn router(self: Arc<Self>) -> Router {
        Router::new().fallback(serve).with_state(self)
    }
}

impl ReadRequest<'_> {
    /// Plans the reply to a request that [is optional](Self::is_optional).
    pub fn stock_reply(&self) -> ResponsePlan {
        match (self.request.method.as_str(), self.rpc_id()) {
            ("POST", Some(id)) if self.rpc_method() == Some("ping") => {
                let reply = json!({"jsonrpc": "2.0", "id": id, "result": {}});
                ResponsePlan::of_json(StatusCode::OK, reply.to_string())
            }
            ("POST", Some(_)) => self.refusal("a2alab has no recording of this method"),
            ("POST", None) => ResponsePlan::of_json(StatusCode::ACCEPTED, String::new()),
            _ => ResponsePlan::of_json(StatusCode::METHOD_NOT_ALLOWED, String::new()),
        }
    }

    /// Plans an HTTP 400, which no SDK retries, in a form that the clients of every protocol read.
    pub fn refusal(&self, message: &str) -> ResponsePlan {
        let body = match self.rpc_id() {
            Some(id) => {
                let error = json!({"code": INVALID_REQUEST, "message": message});
                json!({"jsonrpc": "2.0", "id": id, "error": error})
            }
            None => json!({"type": "error", "error": {
                "message": message,
                "type": "invalid_request_error",
                "code": "not_recorded",
            }}),
        };
        let mut plan = ResponsePlan::of_json(StatusCode::BAD_REQUEST, body.to_string());
        let never = HeaderValue::from_static("false");
        plan.head.headers.insert("x-should-retry", never);
        plan
    }
}

impl Interceptor for StrictReplay {
    fn intercept<'a>(
        &'a self,
        request: &'a Request,
        _: PendingResponse<'a>,
    ) -> PendingResponse<'a> {
        Box::pin(async move { Ok(respond(self.answer(request), None).await) })
    }
}

async fn serve(
    State(replay): State<Arc<StrictReplay>>,
    request: axum::extract::Request,
) -> Result<Response, Rejection> {
    let (head, body) = request.into_parts();
    let request = Request {
        started: Some(jiff::Timestamp::now().to_string()),
        method: head.method.to_string(),
        url: head.uri.to_string(),
        headers: unmasked_headers(&head.headers),
        body: String::from_utf8_lossy(&read_body(body).await?).into_owned(),
        ..Request::default()
    };
    Ok(replay.answer(&request).play(Clock::start()).await)
}
