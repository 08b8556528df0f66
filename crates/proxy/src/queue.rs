//! Carries what the forwarding sees to the record loop. Adding to the queue never waits.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use a2alab_capture::End;
use a2alab_http::intercept::Injected;
use a2alab_wire::MIB;
use a2alab_wire::a2a::card::Card;
use axum::http::{HeaderMap, StatusCode, Version};
use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::relay::RelayedRequest;

/// How many bytes the record loop may fall behind before traffic goes unrecorded.
const MAX_BACKLOG: usize = 256 * MIB;
/// The size that an event with headers is counted as, beside its body. Its headers keep the
/// connection's read buffer alive.
pub(crate) const HEAD_SIZE: usize = 16 * 1024;

/// Something that the forwarding saw. Nothing in it is masked, and `call` is a call's number.
pub(crate) enum ProxyEvent {
    Request {
        call: u64,
        request: Arc<RelayedRequest>,
        card: Option<Arc<Card>>,
    },
    Head {
        call: u64,
        at: Duration,
        version: Version,
        status: StatusCode,
        headers: HeaderMap,
        injected: Option<Injected>,
    },
    Body {
        call: u64,
        at: Duration,
        bytes: Bytes,
    },
    End {
        call: u64,
        end: End,
    },
    /// A request that is not a call was answered.
    Unrecorded {
        request: Arc<RelayedRequest>,
        card: Option<Arc<Card>>,
        status: StatusCode,
    },
    Note(String),
    /// Asks for an answer once all earlier events are handled.
    Flush(oneshot::Sender<()>),
    Stop,
}

impl ProxyEvent {
    /// Returns the number of the call that the event is a part of.
    pub fn call(&self) -> Option<u64> {
        match self {
            Self::Request { call, .. }
            | Self::Head { call, .. }
            | Self::Body { call, .. }
            | Self::End { call, .. } => Some(*call),
            Self::Unrecorded { .. } | Self::Note(_) | Self::Flush(_) | Self::Stop => None,
        }
    }
}

/// An event on the queue. It counts toward the backlog until it is dropped.
pub(crate) struct QueuedEvent {
    pub event: ProxyEvent,
    _permit: Option<OwnedSemaphorePermit>,
}

/// The sending end of the queue.
#[derive(Clone)]
pub(crate) struct EventQueue {
    sender: mpsc::Sender<QueuedEvent>,
    free_bytes: Arc<Semaphore>,
    missed_calls: Arc<AtomicU64>,
}

impl EventQueue {
    pub fn new() -> (Self, mpsc::Receiver<QueuedEvent>) {
        Self::with_capacity(MAX_BACKLOG)
    }

    pub fn with_capacity(bytes: usize) -> (Self, mpsc::Receiver<QueuedEvent>) {
        let (sender, receiver) = mpsc::channel();
        let queue = Self {
            sender,
            free_bytes: Arc::new(Semaphore::new(bytes)),
            missed_calls: Arc::default(),
        };
        (queue, receiver)
    }

    /// Adds an event, and returns whether there was room for it. There always is for an end.
    pub fn push(&self, event: ProxyEvent) -> bool {
        let size = match &event {
            ProxyEvent::End { .. } | ProxyEvent::Flush(_) | ProxyEvent::Stop => {
                return self.send(event, None);
            }
            ProxyEvent::Body { bytes, .. } => size_of::<QueuedEvent>() + bytes.len(),
            ProxyEvent::Request { request, .. } | ProxyEvent::Unrecorded { request, .. } => {
                HEAD_SIZE + request.body.len()
            }
            ProxyEvent::Head { .. } | ProxyEvent::Note(_) => HEAD_SIZE,
        };
        let size = size.try_into().unwrap_or(u32::MAX);
        match self.free_bytes.clone().try_acquire_many_owned(size) {
            Ok(permit) => self.send(event, Some(permit)),
            Err(_) => false,
        }
    }

    /// Adds a note for the user.
    pub fn note(&self, text: String) {
        self.push(ProxyEvent::Note(text));
    }

    pub fn count_missed_call(&self) {
        self.missed_calls.fetch_add(1, Ordering::Relaxed);
    }

    /// Returns how many calls have found no room since this was last called.
    pub fn take_missed_calls(&self) -> u64 {
        self.missed_calls.swap(0, Ordering::Relaxed)
    }

    fn send(&self, event: ProxyEvent, permit: Option<OwnedSemaphorePermit>) -> bool {
        self.sender
            .send(QueuedEvent {
                event,
                _permit: permit,
            })
            .is_ok()
    }
}
