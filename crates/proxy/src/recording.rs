//! What the proxies of one system share, so that their calls have one order.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use a2alab_capture::mask::RecentSecrets;
use a2alab_http::TracedService;
use tokio::sync::oneshot;

use crate::queue::{EventQueue, ProxyEvent};
use crate::record_loop::RecordLoop;

/// A handle on the recording that any number of proxies add to.
#[derive(Clone)]
pub struct SharedRecording {
    pub(crate) queue: EventQueue,
    call_count: Arc<AtomicU64>,
    keys: RecentSecrets,
}

impl SharedRecording {
    /// Makes a recording, and the loop that reads it. Calls wait in the queue until that runs.
    pub fn new() -> (Self, RecordLoop) {
        let (queue, events) = EventQueue::new();
        let record_loop = RecordLoop::new(queue.clone(), events);
        let recording = Self {
            queue,
            call_count: Arc::default(),
            keys: RecentSecrets::default(),
        };
        (recording, record_loop)
    }

    /// Describes the service of this name as a part of the recorded system.
    pub fn service(&self, name: &str) -> TracedService {
        TracedService {
            name: name.to_owned(),
            keys: self.keys.clone(),
        }
    }

    /// Returns the keys in the requests that were forwarded last.
    pub fn keys(&self) -> &RecentSecrets {
        &self.keys
    }

    /// Waits until the record loop has handled all that was forwarded so far.
    pub async fn flush(&self) {
        let (sender, flushed) = oneshot::channel();
        self.queue.push(ProxyEvent::Flush(sender));
        _ = flushed.await;
    }

    /// Makes the record loop end the calls that are open, and then return.
    pub fn stop(&self) {
        self.queue.push(ProxyEvent::Stop);
    }

    /// Numbers a new call. The first is 1.
    pub(crate) fn next_call_number(&self) -> u64 {
        self.call_count.fetch_add(1, Ordering::Relaxed) + 1
    }
}
