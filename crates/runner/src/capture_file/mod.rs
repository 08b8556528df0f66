//! Writes a capture to disk as its records arrive.

mod destination;
mod masking;

use std::io;
use std::path::Path;

use a2alab_capture::{Record, write_header, write_record};
use destination::Destination;
pub use destination::{SavedCapture, create_private};
use masking::ExchangeMasking;

use crate::Problem;

/// An open capture file, which remembers the first write that failed.
///
/// It masks credentials that show only once they are on disk, and it replaces an earlier file only
/// with a recording in which the agent replied.
pub struct CaptureFile {
    destination: Destination,
    /// The exchange that is being written.
    exchange: Option<ExchangeMasking>,
    error: Option<io::Error>,
    recorded: Recorded,
    /// The exchange is between two services, so its reply is not the agent's.
    is_inner_call: bool,
}

/// The most that a capture shows of the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Recorded {
    NoResponse,
    /// An error, or a body that holds no reply.
    NoReply,
    Reply,
}

impl CaptureFile {
    pub fn create(path: &Path) -> Result<Self, Problem> {
        let cannot_write = |error| Problem::cannot_write(path, &error);
        let mut destination = Destination::open(path).map_err(cannot_write)?;
        write_header(&mut destination.file).map_err(cannot_write)?;
        Ok(Self {
            destination,
            exchange: None,
            error: None,
            recorded: Recorded::NoResponse,
            is_inner_call: false,
        })
    }

    /// Appends a record. A full disk must not stop the exchange, so a failure is reported only by
    /// [`Self::problem`] and [`Self::finish`].
    pub fn write(&mut self, record: &Record) {
        if self.error.is_none() {
            self.error = self.append(record.clone()).err();
        }
    }

    fn append(&mut self, mut record: Record) -> io::Result<()> {
        if let Record::Request(request) = &record {
            self.is_inner_call = request.caller.is_some();
            self.close_exchange()?;
        }
        let file = &mut self.destination.file;
        let exchange = match &mut self.exchange {
            Some(exchange) => exchange,
            None => self.exchange.insert(ExchangeMasking::begin(file)?),
        };
        exchange.feed(&mut record, file)?;
        if exchange.has_reply() && !self.is_inner_call {
            self.recorded = Recorded::Reply;
        } else if let Record::Response(_) = record {
            self.recorded = self.recorded.max(Recorded::NoReply);
        }
        if let Record::End(end) = &mut record
            && let Some(exchange) = self.exchange.take()
        {
            end.masked_leaks.extend(exchange.finish(file)?);
        }
        write_record(file, &record)
    }

    /// Masks an exchange that has no end.
    fn close_exchange(&mut self) -> io::Result<()> {
        match self.exchange.take() {
            Some(exchange) => exchange.finish(&mut self.destination.file).map(drop),
            None => Ok(()),
        }
    }

    /// The first failed write, if there was one.
    pub fn problem(&self) -> Option<Problem> {
        let error = self.error.as_ref()?;
        Some(Problem::cannot_write(&self.destination.path, error))
    }

    /// Closes the file, and says where the recording is.
    pub fn finish(mut self) -> Result<SavedCapture, Problem> {
        self.close()
    }

    fn close(&mut self) -> Result<SavedCapture, Problem> {
        let masked = self.close_exchange();
        if let Some(problem) = self.problem() {
            return Err(problem);
        }
        masked
            .and_then(|()| self.destination.finish(self.recorded))
            .map_err(|error| Problem::cannot_write(&self.destination.path, &error))
    }
}

impl Drop for CaptureFile {
    fn drop(&mut self) {
        _ = self.close();
    }
}

/// A file name for a capture. The names sort by start time, across runs too.
pub fn capture_name(started: jiff::Timestamp, tag: &str) -> String {
    format!("{}-{tag}.jsonl", started.strftime("%Y%m%dT%H%M%S%.6fZ"))
}
