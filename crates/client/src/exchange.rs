//! The exchange loop. It takes each record to the analysis, and hangs up when the analysis says so.

use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::{End, Ending, Record};
use a2alab_check::report::Run;
use a2alab_check::{Analysis, Limits, Options, Session};
use tokio::time::{Instant, timeout_at};

use crate::Connection;
use crate::recorder::{Recording, Request, Update};

/// One request and its response, read as far as the caller pulls.
pub struct Exchange {
    recording: Recording,
    session: Session,
    hang_up_at: Option<Instant>,
    run: Option<Run>,
}

impl Exchange {
    pub fn start(
        connection: &Connection,
        request: impl Into<Request>,
        options: Arc<Options>,
        timeout: Duration,
    ) -> Self {
        Self {
            recording: connection.start_within(timeout, request),
            session: Session::new(options).with_card(connection.card.clone().map(Arc::new)),
            hang_up_at: None,
            run: None,
        }
    }

    /// The next record or notice, or `None` after the last. Nothing is lost if this future is dropped.
    pub async fn next(&mut self) -> Option<Update> {
        if self.run.is_some() {
            return None;
        }
        let update = loop {
            let Some(deadline) = self.hang_up_at else {
                break self.recording.next().await;
            };
            match timeout_at(deadline, self.recording.next()).await {
                Ok(update) => break update,
                Err(_) => {
                    self.hang_up_at = None;
                    self.stop(Ending::LeftOpen);
                }
            }
        };
        let update = update.unwrap_or(Update::Record(Record::End(End::new(
            None,
            Ending::Interrupted,
        ))));
        if let Update::Record(record) = &update {
            self.run = self.session.feed(record.clone());
        }
        if let Some(analysis) = self.session.current() {
            let deadline = self
                .hang_up_at
                .unwrap_or(Instant::now() + Limits::CLOSE_GRACE);
            self.hang_up_at = analysis.settled_at().map(|_| deadline);
            if analysis.is_past_limit() {
                self.stop(Ending::TooLarge);
            }
        }
        Some(update)
    }

    /// Closes the connection. What had arrived still comes, and then the end.
    pub fn stop(&mut self, how: Ending) {
        self.recording.stop(how);
    }

    pub fn analysis(&mut self) -> Option<&mut Analysis> {
        self.session.current()
    }

    /// Reads to the end, and gives the verdict.
    pub async fn finish(mut self) -> Run {
        loop {
            if let Some(run) = self.run {
                return run;
            }
            self.next().await;
        }
    }
}
