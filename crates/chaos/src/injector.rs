//! Chooses the calls that get a fault, and puts it in.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use a2alab_capture::Request;
use a2alab_http::TransportError;
use a2alab_http::intercept::{Injected, Interceptor, PendingResponse, respond};
use a2alab_replay::{CallKind, Matching, ReadRequest, RequestKey, whole_response};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::fault::Fault;
use crate::replies;

/// How many broken requests are remembered in order to know their retries.
const MAX_REMEMBERED: usize = 100_000;

/// Which calls to a service get the fault. Only those to a model, a tool or a peer count.
#[derive(Clone, Debug)]
pub enum Target {
    Every,
    /// The call with this number, from 1.
    Number(usize),
    /// The request with this [turn](RequestKey::of_turn), when it comes for the `occurrence`th time.
    /// Unlike a number, that does not depend on which of two parallel calls is first.
    Turn {
        key: String,
        occurrence: usize,
    },
}

/// Puts one fault into the calls to one service.
pub struct FaultInjector {
    fault: Fault,
    /// `None` for a proxy's only service, which has no name.
    service: Option<String>,
    target: Target,
    matching: Matching,
    progress: Mutex<Progress>,
    has_injected: watch::Sender<bool>,
}

#[derive(Default)]
struct Progress {
    /// How many calls the target has counted.
    counted: usize,
    /// Hashes of the requests that got the fault.
    broken: HashSet<u64>,
    hasher: RandomState,
}

impl FaultInjector {
    pub fn new(fault: Fault, service: Option<String>, target: Target, matching: Matching) -> Self {
        Self {
            fault,
            service,
            target,
            matching,
            progress: Mutex::default(),
            has_injected: watch::Sender::default(),
        }
    }

    pub fn has_injected(&self) -> bool {
        *self.has_injected.borrow()
    }

    /// Waits until a call has got the fault.
    pub async fn injection(&self) {
        _ = self.has_injected.subscribe().wait_for(|has| *has).await;
    }

    /// Counts a request, and returns whether it gets the fault.
    fn hits(&self, request: &ReadRequest<'_>) -> bool {
        if request.request.service != self.service || request.kind() == CallKind::Other {
            return false;
        }
        let key = RequestKey::of(request, &self.matching);
        let progress = &mut *self.progress.lock();
        let hash = progress.hasher.hash_one(&key.text);
        let is_target = match &self.target {
            Target::Every => true,
            Target::Number(number) => progress.count() == *number,
            Target::Turn { key, occurrence } => {
                RequestKey::of_turn(request, &self.matching).text == *key
                    && progress.count() == *occurrence
            }
        };
        if progress.broken.contains(&hash) {
            let hits_the_retry = self.fault.hits_every_try();
            if !hits_the_retry {
                progress.broken.remove(&hash);
            }
            return hits_the_retry;
        }
        let hits = is_target && self.fault.suits(request.kind());
        if hits && progress.broken.len() < MAX_REMEMBERED {
            progress.broken.insert(hash);
        }
        hits
    }

    async fn broken_response(
        &self,
        request: &Request,
        forward: PendingResponse<'_>,
    ) -> Result<reqwest::Response, TransportError> {
        let plan = if self.fault.needs_the_reply() {
            let real = whole_response(request, forward).await?;
            match replies::from_the_reply(self.fault, &real) {
                Some(plan) => plan,
                None => return Ok(respond(real.plan(Vec::new(), 0.0), None).await),
            }
        } else {
            match replies::in_place_of_the_reply(self.fault, &ReadRequest::new(request)) {
                Some(plan) => plan,
                None => return forward.await,
            }
        };
        self.has_injected.send_replace(true);
        Ok(respond(plan, Some(Injected(self.fault.name()))).await)
    }
}

impl Progress {
    fn count(&mut self) -> usize {
        self.counted += 1;
        self.counted
    }
}

impl Interceptor for FaultInjector {
    fn intercept<'a>(
        &'a self,
        request: &'a Request,
        forward: PendingResponse<'a>,
    ) -> PendingResponse<'a> {
        Box::pin(async move {
            if self.hits(&ReadRequest::new(request)) {
                self.broken_response(request, forward).await
            } else {
                forward.await
            }
        })
    }
}
