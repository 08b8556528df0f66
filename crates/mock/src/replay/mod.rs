//! Serves saved traffic again, with its chunk borders and times, faults and all.

mod exchange;
mod rewrite;
mod routes;
mod selector;

use std::io;

use a2alab_capture::Record;
use a2alab_http::{ListenAddress, Server};
use a2alab_wire::protocols::Protocol;
use exchange::RecordedExchange;
use selector::RecordingSelector;
use serde_json::Value;

/// Saved exchanges that can be served again.
#[derive(Debug, Default)]
pub struct Replay {
    selector: RecordingSelector,
    card: Option<Value>,
}

impl Replay {
    /// Adds the exchanges of one file. `name` stands in for a prompt that the file did not keep.
    pub fn add(&mut self, name: &str, records: Vec<Record>) {
        for exchange in records.split_inclusive(|record| matches!(record, Record::End(_))) {
            for record in exchange {
                if let Record::Card(card) = record
                    && !card.is_null()
                {
                    self.card.get_or_insert_with(|| card.clone());
                }
            }
            self.selector
                .recordings
                .extend(RecordedExchange::new(name, exchange));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.selector.recordings.is_empty()
    }

    /// Returns each recorded protocol once, in the order of the files.
    pub fn protocols(&self) -> Vec<Protocol> {
        self.selector.protocols()
    }

    /// Starts serving. A `speed` of 2 halves every pause, and 0 leaves them out.
    pub async fn listen(
        self,
        speed: f64,
        token: Option<String>,
        address: &ListenAddress,
    ) -> io::Result<Server> {
        Server::start(
            address,
            routes::router(self.selector, self.card, speed, token),
        )
        .await
    }
}
