//! Turns sightings into masked records, away from the forwarding.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use a2alab_capture::{End, Ending, Record, Request};
use a2alab_wire::a2a::card::Card;

use crate::queue::{Queued, Sighting};
use crate::{Relayed, Shared, Tap};

const TICK: Duration = Duration::from_millis(100);

/// It may take its time: only the journal waits for it.
pub trait Observer {
    /// What it keeps of a call under way.
    type Call;

    /// Calls count from 1.
    fn begin(&mut self, number: u64, card: Option<Card>, request: Request) -> Self::Call;
    /// The head or a chunk. A break ends the recording, but not the forwarding.
    fn record(&mut self, call: &mut Self::Call, record: Record) -> ControlFlow<Ending>;
    /// Now and then, while a call is open.
    fn tick(&mut self, call: &mut Self::Call);
    fn end(&mut self, call: Self::Call, end: End);
    fn visit(&mut self, visit: Visit);
    fn note(&mut self, text: String);
}

/// A request that is no A2A call, such as for the card. It is forwarded, and nothing of it is kept.
pub struct Visit {
    pub method: String,
    pub path: String,
    pub status: u16,
}

pub struct Journal {
    shared: Arc<Shared>,
    sightings: Receiver<Queued>,
}

struct Open<C> {
    request: Arc<Relayed>,
    tap: Tap,
    call: C,
}

impl<C> Open<C> {
    fn close(mut self, end: End, observer: &mut impl Observer<Call = C>) {
        self.tap
            .finish(|record| _ = observer.record(&mut self.call, record));
        observer.end(self.call, end);
    }
}

impl Journal {
    pub(crate) fn new(shared: Arc<Shared>, sightings: Receiver<Queued>) -> Self {
        Self { shared, sightings }
    }

    /// Blocks until the proxy is stopped, and all that it saw before has been observed.
    pub fn tell<O: Observer>(self, observer: &mut O) {
        let (mut open, mut next_tick) = (BTreeMap::new(), Instant::now());
        loop {
            match self
                .sightings
                .recv_timeout(if open.is_empty() { Duration::MAX } else { TICK })
            {
                Ok((Sighting::Stop, _)) | Err(RecvTimeoutError::Disconnected) => break,
                Ok((sighting, _share)) => self.take(sighting, &mut open, observer),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if Instant::now() >= next_tick {
                open.values_mut()
                    .for_each(|open| observer.tick(&mut open.call));
                self.tell_of_missed_calls(observer);
                next_tick = Instant::now() + TICK;
            }
        }
        for open in open.into_values() {
            let (at, detail) = (
                open.request.elapsed(),
                Some("the proxy was stopped".to_owned()),
            );
            open.close(
                End {
                    at,
                    how: Ending::Interrupted,
                    detail,
                },
                observer,
            );
        }
        self.tell_of_missed_calls(observer);
    }

    fn tell_of_missed_calls(&self, observer: &mut impl Observer) {
        if let missed @ 1.. = self.shared.queue.take_missed() {
            observer.note(format!(
                "recording fell too far behind; calls forwarded but not read: {missed}"
            ));
        }
    }

    fn take<O: Observer>(
        &self,
        sighting: Sighting,
        open: &mut BTreeMap<u64, Open<O::Call>>,
        observer: &mut O,
    ) {
        let relay = &self.shared.relay;
        match sighting {
            Sighting::Request(number, request, card) => {
                let mut tap = relay.tap(&request, card.as_deref());
                let card = card.and_then(|card| {
                    serde_json::from_str(&tap.masked(&card.json.to_string())).ok()
                });
                let call = observer.begin(
                    number,
                    card.and_then(Card::new),
                    std::mem::take(&mut tap.request),
                );
                open.insert(number, Open { request, tap, call });
            }
            Sighting::Head(number, at, version, status, headers) => {
                if let Some(Open { tap, call, .. }) = open.get_mut(&number) {
                    _ = observer.record(call, tap.head(at, version, status, &headers));
                }
            }
            Sighting::Body(number, at, bytes) => {
                if let Some(Open { tap, call, .. }) = open.get_mut(&number)
                    && let Err(end) = tap.body(at, bytes, |record| observer.record(call, record))
                {
                    self.take(Sighting::End(number, end), open, observer);
                }
            }
            Sighting::End(number, end) => {
                _ = open.remove(&number).map(|open| open.close(end, observer))
            }
            Sighting::Visit(request, status) => {
                let path = relay
                    .tap(&request, self.shared.card().as_deref())
                    .masked(request.url.path());
                observer.visit(Visit {
                    method: request.method.to_string(),
                    path,
                    status: status.as_u16(),
                });
            }
            Sighting::Note(text) => observer.note(text),
            Sighting::Stop => {}
        }
    }
}
