//! Keeps the calls that pass a tap, whole and with nothing masked, for a replay.
//!
//! A tap's own records will not do: they leave out cards and the bodies of other APIs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use a2alab_capture::mask::Mask;
use a2alab_capture::{CaseTag, Chunk, End, Ending, Request, Response};
use a2alab_http::intercept::{Interceptor, PendingResponse, body_of, unmasked_headers};
use a2alab_http::tap::elapsed;
use a2alab_http::{TransportError, encoding};
use a2alab_wire::MIB;
use axum::http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use futures_util::stream;
use parking_lot::Mutex;
use url::{Position, Url};

use crate::call::RecordedCall;
use crate::key::{Matching, RequestKey};
use crate::request::ReadRequest;

/// How many bytes of calls one recorder keeps.
const MAX_SIZE: usize = 512 * MIB;
/// How long a stream may stay open after its last event.
const CLOSING_TIME: Duration = Duration::from_millis(250);

type SharedCall = Arc<Mutex<RecordedCall>>;

/// Passes calls on, and keeps them.
#[derive(Default)]
pub struct Recorder {
    /// In the order in which they began.
    calls: Mutex<Vec<SharedCall>>,
    case: Mutex<CaseTag>,
    size: Arc<AtomicUsize>,
}

impl Recorder {
    /// Tags the calls that begin from now on.
    pub fn set_case(&self, case: CaseTag) {
        *self.case.lock() = case;
    }

    /// Returns the calls so far. One that failed is left out if the same request then succeeded.
    pub fn calls(&self) -> Vec<RecordedCall> {
        let mut calls = Vec::new();
        let mut succeeded = std::collections::HashSet::new();
        for shared in self.calls.lock().iter().rev() {
            let mut call = shared.lock().clone();
            // Many clients hang up at the last event.
            if call.end.how == Ending::Interrupted && call.content().is_finished {
                call.end.how = Ending::Closed;
            }
            let key = RequestKey::of(&ReadRequest::new(&call.request), &Matching::default());
            let identity = (call.service().to_owned(), call.case().to_owned(), key.text);
            if call.failure().is_none() {
                succeeded.insert(identity);
            } else if succeeded.contains(&identity) {
                continue;
            }
            calls.push(call);
        }
        calls.reverse();
        calls
    }
}

impl Interceptor for Recorder {
    fn intercept<'a>(
        &'a self,
        request: &'a Request,
        forward: PendingResponse<'a>,
    ) -> PendingResponse<'a> {
        Box::pin(async move {
            let call = SharedCall::new(Mutex::new(RecordedCall::new(Request {
                case: Some(Box::new(self.case.lock().clone())),
                ..request.clone()
            })));
            self.calls.lock().push(call.clone());
            self.size.fetch_add(request.body.len(), Ordering::Relaxed);
            let started = Instant::now();
            let response = forward.await.inspect_err(|error| {
                let end = &mut call.lock().end;
                end.how = error.how;
                end.detail.clone_from(&error.detail);
            })?;

            let (mut head, body) =
                axum::http::Response::from(encoding::decoded(response)).into_parts();
            head.headers.remove(CONTENT_ENCODING);
            head.headers.remove(CONTENT_LENGTH);
            call.lock().response = response_of(&head, request, elapsed(started));
            let copier = BodyCopier {
                source: axum::http::Response::new(body).into(),
                call,
                started,
                size: self.size.clone(),
            };
            let chunks = stream::try_unfold(copier, |mut copier| async move {
                let chunk = copier.next().await?;
                Ok::<_, TransportError>(chunk.map(|chunk| (chunk, copier)))
            });
            Ok(axum::http::Response::from_parts(head, body_of(chunks)).into())
        })
    }
}

/// Adds a body to its call, as it is read.
struct BodyCopier {
    source: reqwest::Response,
    call: SharedCall,
    started: Instant,
    size: Arc<AtomicUsize>,
}

impl BodyCopier {
    async fn next(&mut self) -> Result<Option<axum::body::Bytes>, TransportError> {
        let chunk = self.source.chunk().await;
        let chunk = chunk.map_err(|error| TransportError::of(error, &Mask::default()));
        let at = Some(elapsed(self.started));
        let mut call = self.call.lock();
        match &chunk {
            _ if call.end.how == Ending::TooLarge => {}
            Ok(Some(bytes)) if self.size.fetch_add(bytes.len(), Ordering::Relaxed) > MAX_SIZE => {
                call.end = too_large();
            }
            Ok(Some(bytes)) => {
                call.body.push(&Chunk::new(at, bytes.clone()));
                call.end.at = at;
            }
            Ok(None) => call.end = End::new(at, Ending::Closed),
            Err(error) => {
                call.end = End::new(at, error.how);
                call.end.detail.clone_from(&error.detail);
            }
        }
        chunk
    }
}

fn too_large() -> End {
    let detail = format!("the calls take over {} MiB", MAX_SIZE / MIB);
    TransportError::new(Ending::TooLarge, detail).into_end(None)
}

fn response_of(head: &axum::http::response::Parts, request: &Request, at: Duration) -> Response {
    let mut headers = unmasked_headers(&head.headers);
    // A redirect within the service has to hold wherever the replay is.
    for (_, location) in headers.iter_mut().filter(|(name, _)| name == "location") {
        if let Ok(asked) = Url::parse(&request.url)
            && let Ok(target) = asked.join(location)
            && target.origin() == asked.origin()
        {
            *location = target[Position::BeforePath..].to_owned();
        }
    }
    Response {
        at: Some(at),
        http_version: format!("{:?}", head.version).replace("2.0", "2"),
        status: head.status.as_u16(),
        headers,
        injected: None,
    }
}

/// Gets the whole response to `request`, for a caller that has to see all of it first.
pub async fn whole_response(
    request: &Request,
    forward: PendingResponse<'_>,
) -> Result<RecordedCall, TransportError> {
    let recorder = Recorder::default();
    let mut response = recorder.intercept(request, forward).await?;
    let call = recorder.calls.lock()[0].clone();
    loop {
        match tokio::time::timeout(CLOSING_TIME, response.chunk()).await {
            Ok(Ok(Some(_))) if call.lock().end.how != Ending::TooLarge => {}
            Ok(_) => break,
            Err(_) if call.lock().content().is_finished => {
                call.lock().end.how = Ending::Closed;
                break;
            }
            Err(_) => {}
        }
    }
    Ok(call.lock().clone())
}
