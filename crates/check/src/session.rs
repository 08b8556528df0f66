//! Splits a sequence of records into exchanges, and judges each one on its own.

use std::sync::Arc;

use a2alab_capture::{End, Ending, Record};
use a2alab_wire::a2a::card::Card;
use serde_json::Value;

use crate::analysis::Analysis;
use crate::options::Options;
use crate::report::Run;

/// Judges saved or relayed records, which may hold any number of exchanges.
pub struct Session {
    options: Arc<Options>,
    card: Option<Arc<Card>>,
    current: Option<Analysis>,
}

impl Session {
    pub fn new(options: Arc<Options>) -> Self {
        Self {
            options,
            card: None,
            current: None,
        }
    }

    /// Returns the run when `record` ends an exchange.
    pub fn feed(&mut self, record: Record) -> Option<Run> {
        match record {
            Record::Card(Value::Null) => self.card = None,
            Record::Card(json) => self.card = Some(Arc::new(Card { json })),
            Record::End(end) => return Some(self.end(end)),
            Record::Request(_) => {
                self.current = None;
                self.analysis().feed(&record);
            }
            _ => self.analysis().feed(&record),
        }
        None
    }

    pub fn end(&mut self, end: End) -> Run {
        let analysis = self.analysis();
        analysis.feed(&Record::End(end));
        let run = analysis.verdict();
        self.current = None;
        run
    }

    /// The exchange under way.
    pub fn current(&mut self) -> Option<&mut Analysis> {
        self.current.as_mut()
    }

    /// The exchange under way, or a new one. A bare body has no request to open it.
    pub(crate) fn analysis(&mut self) -> &mut Analysis {
        self.current
            .get_or_insert_with(|| Analysis::new(self.options.clone(), self.card.clone()))
    }
}

/// Judges the records of one exchange. If they have no end, it counts as interrupted.
pub fn judge(records: impl IntoIterator<Item = Record>, options: Arc<Options>) -> Run {
    let mut session = Session::new(options);
    let run = records.into_iter().find_map(|record| session.feed(record));
    run.unwrap_or_else(|| session.end(End::new(None, Ending::Interrupted)))
}
