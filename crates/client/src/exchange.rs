//! The exchange loop. It takes each record to the reader, and hangs up when the reader says so.

use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::{End, Ending, Record};
use a2alab_check::report::Run;
use a2alab_check::{Analysis, Options, Reader};
use a2alab_wire::decoder::Event;
use tokio::time::{Instant, timeout_at};

use crate::connection::Connection;
use crate::recorder::{Recording, Request, Update};

/// A request and its response, read as far as the caller pulls. Dropping it closes the connection.
pub struct Exchange {
    pub analysis: Analysis,
    /// `None` while no response is open.
    recording: Option<Recording>,
    hang_up: Option<(Instant, Ending)>,
}

impl Exchange {
    /// An exchange that has sent nothing yet.
    pub fn new(connection: &Connection, options: Arc<Options>) -> Self {
        let card = connection.card.clone().map(Arc::new);
        Self {
            analysis: Analysis::new(options, card),
            recording: None,
            hang_up: None,
        }
    }

    /// Sends a request. A further one carries on the same turn, as a subscription after a lost stream does.
    pub fn send(
        &mut self,
        connection: &Connection,
        request: impl Into<Request>,
        timeout: Duration,
    ) {
        self.recording = Some(connection.start(request.into(), timeout));
        self.hang_up = None;
    }

    /// The next record or notice, or `None` after the last. Nothing is lost if this future is dropped.
    pub async fn next(&mut self) -> Option<Update> {
        self.next_visiting(|_| {}).await
    }

    /// Like [`Self::next`], and `visit` sees each event that the record completes.
    pub async fn next_visiting(&mut self, mut visit: impl FnMut(&Event<'_>)) -> Option<Update> {
        let update = self.receive().await?;
        if let Update::Record(record) = &update {
            self.analysis.feed_visiting(record, &mut visit);
            self.plan_hang_up();
            if let Record::End(_) = record {
                self.recording = None;
            }
        }
        Some(update)
    }

    async fn receive(&mut self) -> Option<Update> {
        let recording = self.recording.as_mut()?;
        if let Some((deadline, ending)) = self.hang_up {
            if let Ok(update) = timeout_at(deadline, recording.next()).await {
                return Some(update.unwrap_or_else(lost_end));
            }
            recording.stop(ending);
        }
        Some(recording.next().await.unwrap_or_else(lost_end))
    }

    fn plan_hang_up(&mut self) {
        self.hang_up = None;
        match self.reader().hang_up() {
            // A response that never pauses would never let a deadline run out.
            Some(hang_up) if hang_up.after.is_zero() => self.stop(hang_up.ending),
            Some(hang_up) => self.hang_up = Some((Instant::now() + hang_up.after, hang_up.ending)),
            None => {}
        }
    }

    /// Closes the connection. What had arrived still comes, and then the end.
    pub fn stop(&mut self, how: Ending) {
        if let Some(recording) = &mut self.recording {
            recording.stop(how);
        }
    }

    /// Whether the response's last record has yet to be read.
    pub fn is_open(&self) -> bool {
        self.recording.is_some()
    }

    pub fn reader(&self) -> &Reader {
        &self.analysis.reader
    }

    /// Reads to the end, and gives the verdict. Call it once for each request.
    pub async fn finish(&mut self) -> Run {
        while self.next().await.is_some() {}
        self.analysis.verdict()
    }
}

/// Stands in for the last record when the runtime shuts down under a recording.
fn lost_end() -> Update {
    Update::Record(Record::End(End::new(None, Ending::Interrupted)))
}
