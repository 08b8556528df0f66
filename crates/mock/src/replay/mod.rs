//! Serves saved traffic again, with its chunk borders and times, faults and all.

mod recording;
mod rewrite;
mod routes;

use std::io;

use a2alab_capture::Record;
use a2alab_http::Server;
use a2alab_wire::a2a::A2aVariant;
use a2alab_wire::protocols::Protocol;
use recording::Recording;
use serde_json::Value;

#[derive(Debug, Default)]
pub struct Replay {
    recordings: Vec<Recording>,
    card: Option<Value>,
}

impl Replay {
    /// Adds the exchanges of one file. `name` stands in for a prompt that the file did not keep.
    pub fn add(&mut self, name: &str, records: Vec<Record>) {
        for exchange in records.split_inclusive(|record| matches!(record, Record::End(_))) {
            for record in exchange {
                if let Record::Card(card) = record {
                    self.card.get_or_insert_with(|| card.clone());
                }
            }
            self.recordings.extend(Recording::new(name, exchange));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.recordings.is_empty()
    }

    /// Each once, in the order of the files.
    pub fn protocols(&self) -> Vec<Protocol> {
        let mut all = Vec::new();
        self.recordings
            .iter()
            .for_each(|it| all.extend((!all.contains(&it.speech)).then_some(it.speech)));
        all
    }

    fn a2a_variants(&self) -> Vec<A2aVariant> {
        self.protocols()
            .into_iter()
            .filter_map(Protocol::a2a)
            .collect()
    }

    /// A `speed` of 2 halves every pause, and 0 leaves them out.
    pub async fn listen(
        self,
        speed: f64,
        token: Option<String>,
        host: &str,
        port: u16,
    ) -> io::Result<Server> {
        Server::start(host, port, routes::router(self, speed, token)).await
    }
}
