//! Turns the queue's events into masked records, on a thread that no client waits for.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError};
use std::time::{Duration, Instant};

use a2alab_capture::mask::RecentSecrets;
use a2alab_capture::{End, Ending, Record, Request};
use a2alab_http::TransportError;
use a2alab_http::client::OutgoingRequest;
use a2alab_http::encoding::BodyDecoder;
use a2alab_http::tap::Tap;
use a2alab_wire::a2a::card::Card;
use bytes::Bytes;

use crate::queue::{EventQueue, ProxyEvent, QueuedEvent};
use crate::relay::RelayedRequest;
use crate::secrets::{client_tag, extract_secrets};

const TICK: Duration = Duration::from_millis(100);
/// How long the loop sleeps when it has emptied the queue of a busy proxy.
const PAUSE: Duration = Duration::from_millis(10);
const LOST_CALL: &str = "a bug in a2alab ended the recording of a call; it was still forwarded";

/// Receives the records of each proxied call.
///
/// It runs on the record loop's thread, so blocking here never delays forwarding.
pub trait CallObserver {
    /// What the observer keeps for a call that is open.
    type Call;

    /// Begins a call. Their numbers count from 1.
    fn begin(&mut self, number: u64, card: Option<Card>, request: Request) -> Self::Call;
    /// Takes the response's head or a chunk. A break ends the recording, but not the forwarding.
    fn record(&mut self, call: &mut Self::Call, record: Record) -> ControlFlow<Ending>;
    /// Is called about ten times a second while a call is open.
    fn tick(&mut self, call: &mut Self::Call);
    fn end(&mut self, call: Self::Call, end: End);
    /// Is called about ten times a second, for as long as it returns true or a call is open.
    fn catch_up(&mut self) -> bool {
        false
    }
    fn unrecorded(&mut self, request: UnrecordedRequest);
    /// Takes a note for the user.
    fn note(&mut self, text: String);
}

/// A request that is not a call, such as one for the card. It is forwarded and listed, but not
/// kept.
pub struct UnrecordedRequest {
    /// The name of the service that it went to.
    pub service: Option<String>,
    pub method: String,
    pub path: String,
    pub status: u16,
}

/// The recording half of one or more proxies.
pub struct RecordLoop {
    queue: EventQueue,
    events: Receiver<QueuedEvent>,
    secrets: RecentSecrets,
}

/// The open calls, by number.
type OpenCalls<O> = BTreeMap<u64, OpenCall<O>>;

impl RecordLoop {
    pub(crate) fn new(queue: EventQueue, events: Receiver<QueuedEvent>) -> Self {
        Self {
            queue,
            events,
            secrets: RecentSecrets::default(),
        }
    }

    /// Blocks until the proxy is stopped, and `observer` has had all that came before.
    pub fn run<O: CallObserver>(mut self, observer: &mut O) {
        let mut open = OpenCalls::new();
        let mut next_tick = Instant::now();
        let mut is_behind = false;
        let mut is_streaming = false;
        loop {
            let timeout = if open.is_empty() && !is_behind {
                Duration::MAX
            } else {
                TICK
            };
            let next = self.next_event(timeout, is_streaming && !open.is_empty());
            is_streaming = next.is_ok();
            match next {
                Ok(QueuedEvent {
                    event: ProxyEvent::Stop,
                    ..
                })
                | Err(RecvTimeoutError::Disconnected) => break,
                Ok(queued) => {
                    is_behind = true;
                    let call = queued.event.call();
                    if !survives(|| self.handle(queued.event, &mut open, observer)) {
                        open.retain(|number, _| Some(*number) != call);
                        observer.note(LOST_CALL.to_owned());
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            if Instant::now() >= next_tick {
                let count = open.len();
                open.retain(|_, call| survives(|| observer.tick(&mut call.observed)));
                if open.len() < count {
                    observer.note(LOST_CALL.to_owned());
                }
                self.report_missed_calls(observer);
                is_behind = false;
                survives(|| is_behind = observer.catch_up());
                next_tick = Instant::now() + TICK;
            }
        }
        for call in open.into_values() {
            let end = call.request.end(TransportError::new(
                Ending::Interrupted,
                "the proxy was stopped",
            ));
            call.end(end, observer);
        }
        self.report_missed_calls(observer);
    }

    /// Waits for an event. While calls are streaming it sleeps and looks again, since a thread that
    /// blocks on the queue would have to be woken by the forwarding of every chunk.
    fn next_event(
        &self,
        timeout: Duration,
        is_streaming: bool,
    ) -> Result<QueuedEvent, RecvTimeoutError> {
        if !is_streaming {
            return self.events.recv_timeout(timeout);
        }
        let deadline = Instant::now() + timeout;
        loop {
            match self.events.try_recv() {
                Ok(queued) => return Ok(queued),
                Err(TryRecvError::Disconnected) => return Err(RecvTimeoutError::Disconnected),
                Err(TryRecvError::Empty) if Instant::now() >= deadline => {
                    return Err(RecvTimeoutError::Timeout);
                }
                Err(TryRecvError::Empty) => std::thread::sleep(PAUSE),
            }
        }
    }

    fn handle<O: CallObserver>(
        &mut self,
        event: ProxyEvent,
        open: &mut OpenCalls<O>,
        observer: &mut O,
    ) {
        match event {
            ProxyEvent::Request {
                call,
                request,
                card,
            } => {
                open.insert(call, self.begin(call, request, card.as_deref(), observer));
            }
            ProxyEvent::Head {
                call,
                at,
                version,
                status,
                headers,
                injected,
            } => {
                let Some(call) = open.get_mut(&call) else {
                    return;
                };
                let mut response = call.tap.response(at, version, status, &headers);
                response.injected = injected.map(|injected| injected.0.to_owned());
                call.decoder = BodyDecoder::new(&headers);
                _ = observer.record(&mut call.observed, Record::Response(response));
            }
            ProxyEvent::Body { call, at, bytes } => {
                let Some(open_call) = open.get_mut(&call) else {
                    return;
                };
                if let Err(error) = open_call.record_body(at, bytes, observer) {
                    let end = error.into_end(Some(at));
                    self.handle(ProxyEvent::End { call, end }, open, observer);
                }
            }
            ProxyEvent::End { call, end } => {
                if let Some(call) = open.remove(&call) {
                    call.end(end, observer);
                }
            }
            ProxyEvent::Unrecorded {
                request,
                card,
                status,
            } => {
                let (tap, _) = self.tap_for(&request, card.as_deref());
                let service = request.http.settings().service.as_ref();
                observer.unrecorded(UnrecordedRequest {
                    service: service.map(|service| service.name.clone()),
                    method: request.head.method.to_string(),
                    path: tap.mask().text(request.head.url.path()),
                    status: status.as_u16(),
                });
            }
            ProxyEvent::Note(text) => observer.note(text),
            ProxyEvent::Flush(sender) => _ = sender.send(()),
            ProxyEvent::Stop => {}
        }
    }

    fn begin<O: CallObserver>(
        &mut self,
        number: u64,
        request: Arc<RelayedRequest>,
        card: Option<&Card>,
        observer: &mut O,
    ) -> OpenCall<O> {
        let (tap, to_record) = self.tap_for(&request, card);
        let record = Request {
            started: Some(request.started_at.to_string()),
            relayed: true,
            caller: request.caller.get().cloned(),
            client_tag: client_tag(&request, card),
            ..tap.request(&request.http, &to_record)
        };
        let masked_card = card.and_then(|card| {
            let masked = tap.mask().json(&card.json.to_string());
            Card::new(serde_json::from_str(&masked).ok()?)
        });
        OpenCall {
            observed: observer.begin(number, masked_card, record),
            request,
            tap,
            decoder: BodyDecoder::default(),
        }
    }

    /// Makes a tap that masks the secrets of this request, of recent ones and of the user. Also
    /// returns the request as that tap is to see it.
    fn tap_for(&mut self, request: &RelayedRequest, card: Option<&Card>) -> (Tap, OutgoingRequest) {
        let (to_record, secrets) = extract_secrets(request, card);
        let mask = self.secrets.mask_with(secrets);
        mask.include(&request.http.mask);
        (Tap::new(mask).with_keys_of(&request.http), to_record)
    }

    fn report_missed_calls(&self, observer: &mut impl CallObserver) {
        let missed = self.queue.take_missed_calls();
        if missed > 0 {
            observer.note(format!(
                "recording fell too far behind; calls forwarded but not read: {missed}"
            ));
        }
    }
}

/// Runs `work`, and returns false if it panicked. A bug in one rule must not cost all later calls.
fn survives(work: impl FnOnce()) -> bool {
    catch_unwind(AssertUnwindSafe(work)).is_ok()
}

struct OpenCall<O: CallObserver> {
    request: Arc<RelayedRequest>,
    tap: Tap,
    decoder: BodyDecoder,
    observed: O::Call,
}

impl<O: CallObserver> OpenCall<O> {
    /// Records a piece of the body. It fails if no more can be recorded, or the observer wants no
    /// more.
    fn record_body(
        &mut self,
        at: Duration,
        mut received: Bytes,
        observer: &mut O,
    ) -> Result<(), TransportError> {
        while let Some(decoded) = self.decoder.decode(&mut received)? {
            let mut flow = ControlFlow::Continue(());
            self.tap.chunk(Some(at), decoded, |record| {
                flow = observer.record(&mut self.observed, record)
            });
            if let ControlFlow::Break(how) = flow {
                return Err(how.into());
            }
        }
        Ok(())
    }

    fn end(mut self, end: End, observer: &mut O) {
        self.tap
            .flush(|record| _ = observer.record(&mut self.observed, record));
        observer.end(self.observed, end);
    }
}

#[cfg(test)]
mod tests {
    use a2alab_http::Settings;

    use super::*;
    use crate::call_recorder::CallRecorder;
    use crate::relay::Relay;

    /// Panics at the body of the first call.
    #[derive(Default)]
    struct Faulty {
        ended: Vec<u64>,
        notes: Vec<String>,
    }

    impl CallObserver for Faulty {
        type Call = u64;

        fn begin(&mut self, number: u64, _: Option<Card>, _: Request) -> u64 {
            number
        }

        fn record(&mut self, call: &mut u64, _: Record) -> ControlFlow<Ending> {
            assert_ne!(*call, 1);
            ControlFlow::Continue(())
        }

        fn tick(&mut self, _: &mut u64) {}

        fn end(&mut self, call: u64, _: End) {
            self.ended.push(call);
        }

        fn unrecorded(&mut self, _: UnrecordedRequest) {}

        fn note(&mut self, text: String) {
            self.notes.push(text);
        }
    }

    #[test]
    fn a_panic_costs_only_its_own_call() {
        let (queue, events) = EventQueue::new();
        let relay = Relay::tap(Settings::new("model".parse().unwrap()), Default::default());
        for number in [1, 2] {
            let head = OutgoingRequest::get(relay.address.clone());
            let request = Arc::new(RelayedRequest::new(&relay, head, Bytes::new(), false));
            let mut recorder = CallRecorder::new(&queue, Some(number), request, None);
            recorder.body(Duration::ZERO, b"data");
            recorder.close();
        }
        queue.push(ProxyEvent::Stop);
        let mut observer = Faulty::default();
        RecordLoop::new(queue, events).run(&mut observer);
        assert_eq!(observer.ended, [2]);
        assert_eq!(observer.notes, [LOST_CALL]);
    }
}
