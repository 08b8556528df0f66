//! Stores the exchanges of a turn as their records arrive.

use std::sync::Arc;

use a2alab_capture::{End, Ending, Record};
use a2alab_check::Session;
use a2alab_client::api::{Agent, RecordCallback};
use a2alab_wire::a2a::request::Operation;

use crate::conversation::agent_name;
use crate::exchange::{ExchangeOrigin, Finished, MAX_SIZE, StoredExchange, operation_of};
use crate::id::Id;
use crate::state::DashboardState;

/// Receives the records of one turn, and makes a run of its message and of each resubscription.
pub(crate) struct LiveRecorder {
    state: Arc<DashboardState>,
    label: String,
    origin: ExchangeOrigin,
    message: String,
    card: Option<Record>,
    has_begun: bool,
    open: Option<OpenExchange>,
    /// The records of the latest poll of the task. A turn may poll for minutes, so only its last
    /// poll becomes a run.
    last_poll: Vec<Record>,
}

/// The exchange that is being recorded.
struct OpenExchange {
    id: Id,
    session: Session,
    /// How many bytes of response body have arrived.
    size: usize,
}

impl LiveRecorder {
    pub fn new(
        state: Arc<DashboardState>,
        agent: &Agent,
        origin: ExchangeOrigin,
        message: &str,
    ) -> Self {
        let card = agent
            .client
            .card
            .clone()
            .map(|card| Record::Card(card.json));
        Self {
            state,
            label: agent_name(agent),
            origin,
            message: agent.client.masked(message),
            card,
            has_begun: false,
            open: None,
            last_poll: Vec::new(),
        }
    }

    pub fn into_callback(mut self) -> RecordCallback {
        Box::new(move |record| self.on_record(record))
    }

    fn on_record(&mut self, record: &Record) {
        if let Record::Request(request) = record {
            self.close(Ending::Interrupted);
            self.last_poll.clear();
            let is_poll = self.has_begun && operation_of(request) != Some(Operation::Subscribe);
            if is_poll {
                self.last_poll.push(record.clone());
                return;
            }
            self.begin();
        }
        if self.last_poll.is_empty() {
            self.append(record);
        } else {
            self.last_poll.push(record.clone());
        }
    }

    /// Adds a new run to the state, and makes it the open one.
    fn begin(&mut self) {
        let mut session = Session::new(self.state.options.clone());
        let mut records = Vec::new();
        if let Some(card) = &self.card {
            session.feed(card.clone());
            records.push(card.clone());
        }
        let label = if self.has_begun {
            format!("{}, continued", self.label)
        } else {
            self.label.clone()
        };
        let exchange = StoredExchange::new(label, self.origin, Some(&self.message), records);
        let id = self.state.update(|data| {
            let id = data.add_exchange(exchange);
            if let ExchangeOrigin::Chat { chat } = self.origin
                && let Some(chat) = data.chats.get_mut(&chat)
            {
                chat.add_run(id);
            }
            id
        });
        self.open = Some(OpenExchange {
            id,
            session,
            size: 0,
        });
        self.has_begun = true;
    }

    /// Adds `record` to the open run, if there is one.
    fn append(&mut self, record: &Record) {
        let Some(open) = &mut self.open else { return };
        if let Record::Chunk(chunk) | Record::Poll(chunk) = record {
            open.size += chunk.bytes.len();
            if open.size > MAX_SIZE {
                self.close(Ending::TooLarge);
                return;
            }
        }
        let id = open.id;
        let finished = open.session.feed(record.clone()).map(Finished::new);
        if finished.is_some() {
            self.open = None;
        }
        self.state.update(|data| {
            if let Some(exchange) = data.exchanges.get_mut(&id) {
                exchange.records.push(record.clone());
                exchange.version += 1;
                exchange.finished = finished;
            }
        });
    }

    fn close(&mut self, how: Ending) {
        self.append(&Record::End(End::new(None, how)));
    }
}

impl Drop for LiveRecorder {
    /// Ends the open run, which a canceled or dropped turn does not do, and stores the last poll.
    fn drop(&mut self) {
        self.close(Ending::Interrupted);
        if let Some(Record::End(_)) = self.last_poll.last() {
            self.begin();
            for record in std::mem::take(&mut self.last_poll) {
                self.append(&record);
            }
        }
    }
}
