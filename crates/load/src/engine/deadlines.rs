//! The deadline of each open stream. One periodic sweep checks them all, so that no event has to
//! touch a timer.

use std::time::Instant;

use a2alab_capture::Ending;
use foldhash::HashMap;
use tokio::sync::oneshot;

/// The deadlines of a worker's open streams, by stream number.
#[derive(Default)]
pub struct Deadlines(HashMap<u64, StreamDeadline>);

struct StreamDeadline {
    timeout: Instant,
    /// Takes the place of `timeout` while the task is over but its stream is still open.
    close_by: Option<Instant>,
    stop: oneshot::Sender<Ending>,
}

impl Deadlines {
    /// Adds a stream. The future resolves when the stream has to end, and says why.
    pub fn insert(
        &mut self,
        stream: u64,
        timeout: Instant,
    ) -> impl Future<Output = Ending> + use<> {
        let (stop, stopped) = oneshot::channel();
        let deadline = StreamDeadline {
            timeout,
            close_by: None,
            stop,
        };
        self.0.insert(stream, deadline);
        async { stopped.await.unwrap_or(Ending::Interrupted) }
    }

    /// Sets or clears the time by which the agent has to close a stream whose task is over.
    pub fn set_close_by(&mut self, stream: u64, close_by: Option<Instant>) {
        if let Some(deadline) = self.0.get_mut(&stream) {
            deadline.close_by = close_by;
        }
    }

    /// Ends a stream now.
    pub fn stop(&mut self, stream: u64, ending: Ending) {
        if let Some(deadline) = self.0.remove(&stream) {
            _ = deadline.stop.send(ending);
        }
    }

    /// Forgets a stream that has ended.
    pub fn remove(&mut self, stream: u64) {
        self.0.remove(&stream);
    }

    /// Ends the streams whose deadline has passed.
    pub fn stop_overdue(&mut self, now: Instant) {
        let overdue = self
            .0
            .extract_if(|_, deadline| deadline.close_by.unwrap_or(deadline.timeout) <= now);
        for (_, deadline) in overdue {
            let ending = if deadline.close_by.is_some() {
                Ending::LeftOpen
            } else {
                Ending::TimedOut
            };
            _ = deadline.stop.send(ending);
        }
    }

    /// Ends every stream as interrupted, by dropping its sender.
    pub fn interrupt_all(&mut self) {
        self.0.clear();
    }
}
