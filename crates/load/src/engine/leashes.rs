//! The deadline of each open stream. One sweep serves them all, so that no event has to touch a timer.

use std::time::Instant;

use a2alab_capture::Ending;
use foldhash::HashMap;
use tokio::sync::oneshot;

/// By stream number.
#[derive(Default)]
pub struct Leashes(HashMap<u64, Leash>);

struct Leash {
    timeout: Instant,
    /// Set while the task is over but the stream is not.
    close_by: Option<Instant>,
    stop: oneshot::Sender<Ending>,
}

impl Leashes {
    /// The future says how the stream has to end.
    pub fn attach(
        &mut self,
        stream: u64,
        timeout: Instant,
    ) -> impl Future<Output = Ending> + use<> {
        let (stop, stopped) = oneshot::channel();
        self.0.insert(
            stream,
            Leash {
                timeout,
                close_by: None,
                stop,
            },
        );
        async { stopped.await.unwrap_or(Ending::Interrupted) }
    }

    pub fn close_by(&mut self, stream: u64, deadline: Option<Instant>) {
        self.0
            .entry(stream)
            .and_modify(|leash| leash.close_by = deadline);
    }

    pub fn stop(&mut self, stream: u64, how: Ending) {
        if let Some(leash) = self.0.remove(&stream) {
            _ = leash.stop.send(how);
        }
    }

    pub fn detach(&mut self, stream: u64) {
        self.0.remove(&stream);
    }

    pub fn stop_overdue(&mut self, now: Instant) {
        for (_, leash) in self
            .0
            .extract_if(|_, leash| leash.close_by.unwrap_or(leash.timeout) <= now)
        {
            _ = leash.stop.send(if leash.close_by.is_some() {
                Ending::LeftOpen
            } else {
                Ending::TimedOut
            });
        }
    }

    pub fn interrupt_all(&mut self) {
        self.0.clear();
    }
}
