//! Switches all the taps of one system between passing calls on, recording them and replaying them.

use std::collections::HashMap;
use std::sync::Arc;

use a2alab_capture::{Request, STAND_IN};
use a2alab_http::intercept::{Injected, Interceptor, PendingResponse, respond};
use a2alab_replay::{CallKind, Miss, ReadRequest, Recorder};
use parking_lot::Mutex;

use crate::injector::FaultInjector;
use crate::tape::{ServiceReplay, Tape};

/// How many new requests are remembered. An agent may make them in an endless loop.
const MAX_NEW_REQUESTS: usize = 16;

/// The services that trials do not really call.
#[derive(Clone)]
pub struct ReplayedServices {
    pub names: Vec<String>,
    /// Handshakes and the like still reach them, since their sessions are needed afterwards.
    pub keeps_sessions: bool,
}

/// The interceptor of every tap in a system that has trials. At first it passes each call on.
#[derive(Default)]
pub struct TrialTaps(Mutex<Settings>);

#[derive(Clone, Default)]
struct Settings {
    mode: Mode,
    injector: Option<Arc<FaultInjector>>,
    case: String,
    new_requests: Arc<Mutex<Vec<Miss>>>,
}

#[derive(Clone, Default)]
enum Mode {
    #[default]
    Pass,
    Record(Arc<Recorder>),
    Replay(Arc<SystemReplay>),
}

struct SystemReplay {
    services: HashMap<String, ServiceReplay>,
    keeps_sessions: bool,
}

impl TrialTaps {
    pub fn pass(&self) {
        *self.0.lock() = Settings::default();
    }

    pub fn record(&self, recorder: Arc<Recorder>) {
        self.0.lock().mode = Mode::Record(recorder);
    }

    pub fn replay(&self, tape: &Tape, replayed: &ReplayedServices) {
        let services = replayed
            .names
            .iter()
            .map(|name| (name.clone(), tape.replay_of(name)));
        self.0.lock().mode = Mode::Replay(Arc::new(SystemReplay {
            services: services.collect(),
            keeps_sessions: replayed.keeps_sessions,
        }));
    }

    /// Begins a run of `case` on the replay, with a fault or without one.
    pub fn begin(&self, case: &str, injector: Option<Arc<FaultInjector>>) {
        let settings = &mut *self.0.lock();
        if let Mode::Replay(replay) = &settings.mode {
            for service in replay.services.values() {
                service.switch_case(&settings.case, case);
            }
        }
        settings.case = case.to_owned();
        settings.injector = injector;
        settings.new_requests = Arc::default();
    }

    /// Lists the first requests since the run began that a stand-in had to answer.
    pub fn new_requests(&self) -> Vec<Miss> {
        self.0.lock().new_requests.lock().clone()
    }
}

impl Settings {
    fn without_a_fault<'a>(
        &'a self,
        request: &'a Request,
        forward: PendingResponse<'a>,
    ) -> PendingResponse<'a> {
        match &self.mode {
            Mode::Pass => forward,
            Mode::Record(recorder) => recorder.intercept(request, forward),
            Mode::Replay(replay) => Box::pin(async move {
                let read = ReadRequest::new(request);
                let is_for_the_session = replay.keeps_sessions && read.kind() == CallKind::Other;
                let service = request
                    .service
                    .as_ref()
                    .and_then(|name| replay.services.get(name));
                let Some(service) = service.filter(|_| !is_for_the_session) else {
                    return forward.await;
                };
                if let Some(plan) = service.recorded(&read) {
                    return Ok(respond(plan, None).await);
                }
                let (plan, miss) = service.stand_in(&read);
                self.remember(miss);
                Ok(respond(plan, Some(Injected(STAND_IN))).await)
            }),
        }
    }

    fn remember(&self, miss: Miss) {
        let mut new_requests = self.new_requests.lock();
        if new_requests.len() < MAX_NEW_REQUESTS {
            new_requests.push(miss);
        }
    }
}

impl Interceptor for TrialTaps {
    fn intercept<'a>(
        &'a self,
        request: &'a Request,
        forward: PendingResponse<'a>,
    ) -> PendingResponse<'a> {
        let settings = self.0.lock().clone();
        Box::pin(async move {
            let whole = settings.without_a_fault(request, forward);
            match &settings.injector {
                Some(injector) => injector.intercept(request, whole).await,
                None => whole.await,
            }
        })
    }
}
