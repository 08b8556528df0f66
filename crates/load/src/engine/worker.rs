//! The state of one worker thread, which has connections, deadlines and counters of its own.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2alab_capture::Ending;
use a2alab_check::Options;
use a2alab_check::rules::{self, Needs};
use a2alab_client::Connection;
use a2alab_http::client::Dialer;
use a2alab_wire::a2a::card::Card;
use tokio::sync::{Notify, oneshot};

use super::counters::WorkerCounters;
use super::deadlines::Deadlines;
use super::shared::SharedState;
use crate::result::LimitKind;
use crate::schedule::Stage;
use crate::share::Share;

/// The most streams that share one HTTP/2 connection. Servers allow at least this many, and queue
/// any more without saying so.
const STREAMS_PER_CONNECTION: u64 = 100;
/// A run that only a count would end gives up once requests have got no response for this long.
const GIVE_UP_AFTER: Duration = Duration::from_secs(10);

/// What a worker sends once it is ready: the channel on which it waits for the run's start.
pub type Readiness = io::Result<oneshot::Sender<Instant>>;

/// What the streams of one thread share.
pub struct Worker {
    pub shared: Arc<SharedState>,
    /// This worker's part of the conversations that may be open at once.
    share: Share,
    /// The moment at which the run starts, which is the same for all workers.
    pub start: Instant,
    pub options: Arc<Options>,
    pub options_for_slow_readers: Arc<Options>,
    pub card: Option<Arc<Card>>,
    pub dialer: Arc<Dialer>,
    pub counters: RefCell<WorkerCounters>,
    pub deadlines: RefCell<Deadlines>,
    pub open_conversations: Cell<u64>,
    pub conversation_ended: Notify,
    /// Each conversation holds a clone of one, so its reference count says how full it is.
    connections: RefCell<Vec<Rc<Connection>>>,
    /// When the first and the latest request failed, of those since the last response.
    failures_in_a_row: Cell<Option<(Instant, Instant)>>,
}

impl Worker {
    /// Opens the worker's connections, reports that it is ready, and waits for the run's start.
    /// Returns `None` if the run is called off before that.
    pub async fn prepare(
        share: Share,
        shared: Arc<SharedState>,
        ready: oneshot::Sender<Readiness>,
    ) -> Option<Rc<Self>> {
        let dialer = Arc::<Dialer>::default();
        let connections = open_connections(share, &shared, &dialer).await;
        let options = Options {
            keep_no_body: true,
            mirror_clients: false,
            ..shared.plan.options.clone()
        };
        let options_for_slow_readers = without_timing_rules(options.clone());
        let (start_sender, start) = oneshot::channel();
        ready.send(Ok(start_sender)).ok()?;
        let start = start.await.ok()?;
        Some(Rc::new(Self {
            start,
            card: shared.agent.card.clone().map(Arc::new),
            shared,
            share,
            options: Arc::new(options),
            options_for_slow_readers: Arc::new(options_for_slow_readers),
            dialer,
            counters: RefCell::default(),
            deadlines: RefCell::default(),
            open_conversations: Cell::new(0),
            conversation_ended: Notify::new(),
            connections: RefCell::new(connections),
            failures_in_a_row: Cell::new(None),
        }))
    }

    /// Returns whether the run was stopped or its schedule has ended, so that no stream may start.
    pub fn is_over(&self) -> bool {
        self.shared.is_stopped() || self.start.elapsed() >= self.shared.plan.schedule.end()
    }

    /// Returns whether the schedule lets this worker open one more conversation now.
    pub fn has_room(&self) -> bool {
        let max_open = self.shared.plan.schedule.max_open_at(self.start.elapsed());
        self.open_conversations.get() < self.share.part_of(max_open)
    }

    /// Returns whether a run with no time limit should end because the agent no longer responds.
    pub fn has_given_up(&self) -> bool {
        self.shared.plan.schedule.end() >= Stage::ENDLESS
            && self
                .failures_in_a_row
                .get()
                .is_some_and(|(first, latest)| latest - first > GIVE_UP_AFTER)
    }

    /// Returns a connection that has room for one more conversation, and adds one if all are full.
    pub fn connection(&self) -> Rc<Connection> {
        let mut connections = self.connections.borrow_mut();
        let has_room = |connection: &&Rc<Connection>| {
            Rc::strong_count(connection) as u64 <= STREAMS_PER_CONNECTION
        };
        if let Some(connection) = connections.iter().find(has_room) {
            return connection.clone();
        }
        let connection = Rc::new(self.shared.agent.with_own_pool(self.dialer.clone()));
        connections.push(connection.clone());
        connection
    }

    /// Counts a stream as started. The future resolves when the stream has to end, and says why.
    pub fn open_stream(&self, stream: u64) -> impl Future<Output = Ending> + use<> {
        let streams = &mut self.counters.borrow_mut().counts.streams;
        streams.started += 1;
        streams.peak = streams.peak.max(self.shared.stream_opened());
        let timeout = Instant::now() + self.shared.agent.timeout();
        self.deadlines.borrow_mut().insert(stream, timeout)
    }

    pub fn close_stream(&self, stream: u64, got_response: bool) {
        self.deadlines.borrow_mut().remove(stream);
        self.shared.stream_closed();
        if got_response {
            self.note_response();
        } else {
            let now = Instant::now();
            let first = self.failures_in_a_row.get().map_or(now, |(first, _)| first);
            self.failures_in_a_row.set(Some((first, now)));
        }
    }

    pub fn note_response(&self) {
        self.failures_in_a_row.set(None);
    }

    pub fn end_conversation(&self) {
        self.open_conversations.update(|open| open - 1);
        self.conversation_ended.notify_one();
    }

    pub fn add_notice(&self, notice: String) {
        self.counters.borrow_mut().notices.insert(notice);
    }

    pub(super) fn add_limit(&self, limit: LimitKind, count: u64) {
        self.counters.borrow_mut().found.add_limit(limit, count);
    }
}

/// Makes the connections that a worker is expected to need, and warms them up before the run.
async fn open_connections(
    share: Share,
    shared: &SharedState,
    dialer: &Arc<Dialer>,
) -> Vec<Rc<Connection>> {
    let schedule = &shared.plan.schedule;
    let count = if schedule.is_rate() {
        1
    } else {
        share
            .part_of(schedule.peak())
            .div_ceil(STREAMS_PER_CONNECTION)
    };
    let connections: Vec<_> = (0..count)
        .map(|_| Rc::new(shared.agent.with_own_pool(dialer.clone())))
        .collect();
    for connection in &connections {
        if !connection.warm_up().await {
            break;
        }
    }
    connections
}

/// Turns off the timing rules. They do not apply to slow readers, whose delays we cause ourselves.
fn without_timing_rules(mut options: Options) -> Options {
    let timing_rules = rules::ALL
        .iter()
        .filter(|rule| rule.needs != Needs::Nothing);
    options.allow.extend(timing_rules);
    options
}
