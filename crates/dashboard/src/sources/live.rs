//! Puts the exchanges of a turn on the board as their records arrive.

use std::sync::Arc;

use a2alab_capture::{End, Ending, Record};
use a2alab_check::Session;
use a2alab_client::api::{Agent, RecordCallback};
use a2alab_wire::a2a::request::Operation;

use super::MAX_FILE_SIZE;
use crate::board::{Board, Id};
use crate::tape::{Origin, Outcome, Tape, operation_of};

pub struct Recorder {
    board: Arc<Board>,
    label: String,
    origin: Origin,
    message: String,
    card: Option<Record>,
    has_begun: bool,
    open: Option<Open>,
    /// The latest look at the task. A turn may poll for minutes, so only its last look becomes a run.
    look: Vec<Record>,
}

struct Open {
    id: Id,
    session: Session,
    size: usize,
}

impl Recorder {
    pub fn new(board: Arc<Board>, agent: &Agent, origin: Origin, message: &str) -> Self {
        Self {
            board,
            label: crate::chat::name_of(agent),
            origin,
            message: agent.client.masked(message),
            card: agent
                .client
                .card
                .clone()
                .map(|card| Record::Card(card.json)),
            has_begun: false,
            open: None,
            look: Vec::new(),
        }
    }

    pub fn into_witness(mut self) -> RecordCallback {
        Box::new(move |record| self.take(record))
    }

    fn take(&mut self, record: &Record) {
        if let Record::Request(request) = record {
            self.close(Ending::Interrupted);
            self.look.clear();
            if self.has_begun && operation_of(request) != Some(Operation::Subscribe) {
                return self.look.push(record.clone());
            }
            self.begin();
        }
        if self.look.is_empty() {
            self.append(record)
        } else {
            self.look.push(record.clone())
        }
    }

    fn begin(&mut self) {
        let mut session = Session::new(self.board.options.clone());
        self.card.clone().map(|card| session.feed(card));
        let label = if self.has_begun {
            format!("{}, continued", self.label)
        } else {
            self.label.clone()
        };
        let tape = Tape::new(
            label,
            self.origin,
            Some(&self.message),
            self.card.iter().cloned().collect(),
        );
        let id = self.board.change(|contents| {
            let id = contents.add(tape);
            if let Origin::Chat { chat } = self.origin {
                _ = contents.chat_mut(chat).map(|chat| chat.add_run(id));
            }
            id
        });
        (self.open, self.has_begun) = (
            Some(Open {
                id,
                session,
                size: 0,
            }),
            true,
        );
    }

    fn append(&mut self, record: &Record) {
        let Some(open) = &mut self.open else { return };
        if let Record::Chunk(chunk) | Record::Poll(chunk) = record {
            open.size += chunk.bytes.len();
            if open.size > MAX_FILE_SIZE {
                return self.close(Ending::TooLarge);
            }
        }
        let (id, outcome) = (
            open.id,
            open.session.feed(record.clone()).as_ref().map(Outcome::of),
        );
        self.open.take_if(|_| outcome.is_some());
        self.board.change(|contents| {
            let Some(tape) = contents.tapes.get_mut(&id) else {
                return;
            };
            tape.records.push(record.clone());
            (tape.version, tape.outcome) = (tape.version + 1, outcome);
        });
    }

    fn close(&mut self, how: Ending) {
        self.append(&Record::End(End::new(None, how)));
    }
}

/// A turn that is canceled or dropped does not end its exchange.
impl Drop for Recorder {
    fn drop(&mut self) {
        self.close(Ending::Interrupted);
        if let Some(Record::End(_)) = self.look.last() {
            self.begin();
            std::mem::take(&mut self.look)
                .iter()
                .for_each(|record| self.append(record));
        }
    }
}
