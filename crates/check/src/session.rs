//! Splits a sequence of records into exchanges, and judges each one.

use std::sync::Arc;

use a2alab_capture::{End, Ending, Record};
use a2alab_wire::a2a::card::Card;

use crate::analysis::Analysis;
use crate::options::Options;
use crate::report::Run;

#[derive(Debug)]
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

    /// As after a [`Record::Card`], but many sessions share the one card.
    pub fn with_card(self, card: Option<Arc<Card>>) -> Self {
        Self { card, ..self }
    }

    /// Returns the run when `record` ends an exchange.
    pub fn feed(&mut self, record: Record) -> Option<Run> {
        match record {
            Record::Card(card) => self.card = Some(Arc::new(Card { json: card })),
            Record::Request(request) => self.current = Some(self.begin().with_request(request)),
            Record::Chunk(chunk) => self.analysis().chunk(&chunk),
            Record::End(end) => return Some(self.end(end)),
            other => self.analysis().other(other),
        }
        None
    }

    pub fn end(&mut self, end: End) -> Run {
        self.current
            .take()
            .unwrap_or_else(|| self.begin())
            .finish(end)
    }

    /// The exchange under way.
    pub fn current(&mut self) -> Option<&mut Analysis> {
        self.current.as_mut()
    }

    fn begin(&self) -> Analysis {
        Analysis::new(self.options.clone(), self.card.clone())
    }

    /// A bare body has no request to open its exchange.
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
