//! Stores the exchanges of a turn as their records arrive.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use a2alab_capture::{End, Ending, Record};
use a2alab_check::Session;
use a2alab_check::report::Run;
use a2alab_client::api::{Agent, RecordCallback};
use a2alab_wire::a2a::request::Operation;

use super::live_capture::LiveCapture;
use crate::conversation::agent_name;
use crate::exchange::{ExchangeOrigin, Finished, MAX_SIZE, StoredExchange, operation_of};
use crate::id::Id;
use crate::state::DashboardState;

/// Receives the records of one turn, and makes a run of its message and of each resubscription
/// that brings something new.
pub(crate) struct LiveRecorder {
    state: Arc<DashboardState>,
    label: String,
    origin: ExchangeOrigin,
    message: String,
    card: Option<Record>,
    has_begun: bool,
    open: Option<OpenExchange>,
    /// The last answer that a run of the turn had.
    answer: String,
    /// The latest run, if it failed and brought nothing new. The next takes its place.
    failed_retry: Option<FailedRetry>,
    /// The records of the latest poll of the task. A turn may poll for minutes, so only its last
    /// poll becomes a run.
    last_poll: Vec<Record>,
}

/// A resubscription that only failed again. A broken stream has one each second.
struct FailedRetry {
    id: Id,
    capture: Option<PathBuf>,
}

/// The exchange that is being recorded.
struct OpenExchange {
    id: Id,
    began: Instant,
    is_first: bool,
    session: Session,
    capture: Option<LiveCapture>,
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
            answer: String::new(),
            failed_retry: None,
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
        let label = if self.has_begun {
            format!("{}, continued", self.label)
        } else {
            self.label.clone()
        };
        let exchange = StoredExchange::new(label, self.origin, Some(&self.message), Vec::new());
        let id = match self.failed_retry.take() {
            Some(failed_retry) => self.replace(failed_retry, exchange),
            None => self.add(exchange),
        };
        self.open = Some(OpenExchange {
            id,
            began: Instant::now(),
            is_first: !self.has_begun,
            session: Session::new(self.state.options.clone()),
            capture: LiveCapture::create(&self.state, id),
            size: 0,
        });
        self.has_begun = true;
        if let Some(card) = self.card.clone() {
            self.append(&card);
        }
    }

    fn add(&self, exchange: StoredExchange) -> Id {
        self.state.update(|data| {
            let id = data.add_exchange(exchange);
            if let ExchangeOrigin::Chat { chat } = self.origin
                && let Some(chat) = data.chats.get_mut(&chat)
            {
                chat.add_run(id);
            }
            id
        })
    }

    fn replace(&self, failed_retry: FailedRetry, mut exchange: StoredExchange) -> Id {
        if let Some(path) = failed_retry.capture {
            _ = std::fs::remove_file(path);
        }
        self.state.update(|data| {
            if let Some(old) = data.exchanges.remove(&failed_retry.id) {
                exchange.take_over_from(old);
            }
            data.exchanges.insert(failed_retry.id, exchange);
        });
        failed_retry.id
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
        if let Some(capture) = &mut open.capture {
            capture.write(record);
        }
        let id = open.id;
        let run = open.session.feed(record.clone());
        if let Some(run) = &run {
            self.finish(run);
        }
        let finished = run.map(Finished::new);
        self.state.update(|data| {
            if let Some(exchange) = data.exchanges.get_mut(&id) {
                exchange.records.push(record.clone());
                exchange.version += 1;
                exchange.finished = finished;
            }
        });
    }

    /// Ends the open run, whose verdict is `run`.
    fn finish(&mut self, run: &Run) {
        let Some(open) = self.open.take() else { return };
        let path = open.capture.as_ref().map(|capture| capture.path.clone());
        if let Some(capture) = open.capture {
            capture.finish(&self.state);
        }
        if !run.answer.is_empty() && run.answer != self.answer {
            self.answer.clone_from(&run.answer);
        } else if !open.is_first && !run.passed() {
            self.failed_retry = Some(FailedRetry {
                id: open.id,
                capture: path,
            });
        }
    }

    fn close(&mut self, how: Ending) {
        let at = self.open.as_ref().map(|open| open.began.elapsed());
        self.append(&Record::End(End::new(at, how)));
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
