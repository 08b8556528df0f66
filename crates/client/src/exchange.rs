//! The exchange loop. It feeds each record to the reader, and hangs up when the reader says so.

use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::{End, Ending, ProbeTag, Record};
use a2alab_check::report::Run;
use a2alab_check::{Analysis, Options, Reader};
use a2alab_wire::decoder::Event;
use tokio::time::{Instant, timeout_at};

use crate::connection::Connection;
use crate::recorder::{ExchangeUpdate, LiveExchange, Request};

/// A request and its response, read as far as the caller pulls. Dropping it closes the connection.
pub struct Exchange {
    pub analysis: Analysis,
    /// What the record of each request says of the probe that sent it.
    pub probe: Option<ProbeTag>,
    /// The response that is being read, if one is open.
    recording: Option<LiveExchange>,
    /// When and how to end the response if nothing more arrives.
    hang_up: Option<PlannedHangUp>,
}

#[derive(Clone, Copy)]
struct PlannedHangUp {
    deadline: Instant,
    ending: Ending,
}

impl Exchange {
    /// Makes an exchange that has sent nothing yet.
    pub fn new(connection: &Connection, options: Arc<Options>) -> Self {
        let card = connection.card.clone().map(Arc::new);
        Self {
            analysis: Analysis::new(options, card),
            probe: None,
            recording: None,
            hang_up: None,
        }
    }

    /// Sends a request. A further one carries on the same turn, as a subscription after a lost
    /// stream does.
    pub fn send(
        &mut self,
        connection: &Connection,
        request: impl Into<Request>,
        timeout: Duration,
    ) {
        self.recording = Some(connection.start(request.into(), timeout));
        self.hang_up = None;
    }

    /// Returns the next record or notice, or `None` after the last. Nothing is lost if this future
    /// is dropped.
    pub async fn next(&mut self) -> Option<ExchangeUpdate> {
        self.next_visiting(|_| {}).await
    }

    /// Like [`Self::next`], and calls `visit` with each event that the record completes.
    pub async fn next_visiting(
        &mut self,
        mut visit: impl FnMut(&Event<'_>),
    ) -> Option<ExchangeUpdate> {
        let mut update = self.receive().await?;
        if let ExchangeUpdate::Record(Record::Request(request)) = &mut update {
            request.probe.clone_from(&self.probe);
        }
        self.take_in(&update, &mut visit);
        Some(update)
    }

    /// Reads an update that [`Self::receive`] returned.
    pub fn take_in(&mut self, update: &ExchangeUpdate, visit: &mut dyn FnMut(&Event<'_>)) {
        if let ExchangeUpdate::Record(record) = update {
            self.analysis.feed_visiting(record, visit);
            self.plan_hang_up();
            if let Record::End(_) = record {
                self.recording = None;
            }
        }
    }

    /// Waits for the next update, for a caller that adds to it before [`Self::take_in`].
    pub async fn receive(&mut self) -> Option<ExchangeUpdate> {
        let recording = self.recording.as_mut()?;
        if let Some(PlannedHangUp { deadline, ending }) = self.hang_up {
            if let Ok(update) = timeout_at(deadline, recording.next()).await {
                return Some(update.unwrap_or_else(interrupted_end));
            }
            recording.stop(ending);
        }
        Some(recording.next().await.unwrap_or_else(interrupted_end))
    }

    fn plan_hang_up(&mut self) {
        self.hang_up = None;
        let Some(hang_up) = self.reader().hang_up() else {
            return;
        };
        if hang_up.after.is_zero() {
            // A deadline would not do, since a response that never pauses never lets one run out.
            self.stop(hang_up.ending);
        } else {
            self.hang_up = Some(PlannedHangUp {
                deadline: Instant::now() + hang_up.after,
                ending: hang_up.ending,
            });
        }
    }

    /// Closes the connection. The records that had arrived can still be read, and then the end.
    pub fn stop(&mut self, ending: Ending) {
        if let Some(recording) = &mut self.recording {
            recording.stop(ending);
        }
    }

    /// Replaces the open response's timeout with one that counts from now.
    pub fn set_time_left(&self, time_left: Duration) {
        if let Some(recording) = &self.recording {
            recording.set_time_left(time_left);
        }
    }

    /// Returns whether the response's last record has yet to be read.
    pub fn is_open(&self) -> bool {
        self.recording.is_some()
    }

    pub fn reader(&self) -> &Reader {
        &self.analysis.reader
    }

    /// Reads to the end, and returns the verdict. Call it once for each request.
    pub async fn finish(&mut self) -> Run {
        while self.next().await.is_some() {}
        let mut run = self.analysis.verdict();
        run.details.earlier_turn = self.reader().earlier_turn();
        run
    }
}

/// Returns a last record for a recording that sent none, because the runtime shut down under it.
fn interrupted_end() -> ExchangeUpdate {
    ExchangeUpdate::Record(Record::End(End::new(None, Ending::Interrupted)))
}
