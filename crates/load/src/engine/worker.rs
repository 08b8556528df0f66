//! One thread with a runtime, connections and counts of its own.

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
use tokio::runtime::{Builder, LocalOptions};
use tokio::sync::{Notify, mpsc, oneshot};

use super::common::Common;
use super::leashes::Leashes;
use super::tally::{Report, Tally};
use super::{clock, launcher};
use crate::Share;

/// Streams that may share an HTTP/2 connection. Servers allow at least this many, and queue the rest unseen.
const STREAMS_A_LINE: u64 = 100;
/// A run that only a count would end gives up on an agent that has been gone for this long.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug)]
pub struct Start {
    pub origin: Instant,
    /// More than 0 in a shard that is late.
    pub first_second: u64,
}

/// A worker answers once it is ready, and then waits for its start.
pub type Ready = oneshot::Sender<io::Result<oneshot::Sender<Start>>>;

pub struct Worker {
    pub common: Arc<Common>,
    pub share: Share,
    pub start: Start,
    pub options: Arc<Options>,
    pub options_for_slow_readers: Arc<Options>,
    pub card: Option<Arc<Card>>,
    pub dialer: Arc<Dialer>,
    pub tally: RefCell<Tally>,
    pub leashes: RefCell<Leashes>,
    pub conversations: Cell<u64>,
    /// Rung when a conversation ends.
    pub room: Notify,
    /// Each conversation holds a clone of one, so its count says how full it is.
    lines: RefCell<Vec<Rc<Connection>>>,
    unanswered_since: Cell<Option<Instant>>,
}

pub fn spawn(
    index: usize,
    share: Share,
    common: Arc<Common>,
    ready: Ready,
    reports: mpsc::UnboundedSender<Report>,
) -> io::Result<()> {
    let work = move || match Builder::new_current_thread()
        .enable_all()
        .build_local(LocalOptions::default())
    {
        Ok(runtime) => {
            runtime.block_on(async {
                let Some(worker) = Worker::prepare(share, common, ready).await else {
                    return;
                };
                clock::keep(index, &worker, reports, launcher::run(&worker)).await;
            });
            runtime.shutdown_background();
        }
        Err(error) => _ = ready.send(Err(error)),
    };
    std::thread::Builder::new()
        .name(format!("load-{index}"))
        .spawn(work)
        .map(drop)
}

impl Worker {
    /// `None` if the run is called off before it starts.
    async fn prepare(share: Share, common: Arc<Common>, ready: Ready) -> Option<Rc<Self>> {
        let (dialer, schedule) = (Arc::<Dialer>::default(), &common.plan.schedule);
        let expected = if schedule.is_rate() {
            1
        } else {
            share.part_of(schedule.peak()).div_ceil(STREAMS_A_LINE)
        };
        let lines: Vec<_> = (0..expected)
            .map(|_| Rc::new(common.agent.apart(dialer.clone())))
            .collect();
        for line in &lines {
            if !line.warm_up().await {
                break;
            }
        }
        let options = Options {
            keep_no_body: true,
            mirror_clients: false,
            ..common.plan.options.clone()
        };
        let mut lenient = options.clone();
        // We cause the delays of a slow reader ourselves, so the timing rules are off for it.
        lenient.allow.extend(
            rules::ALL
                .iter()
                .filter(|rule| rule.needs != Needs::Nothing),
        );
        let (signal, start) = oneshot::channel();
        ready.send(Ok(signal)).ok()?;
        Some(Rc::new(Self {
            start: start.await.ok()?,
            card: common.agent.card.clone().map(Arc::new),
            common,
            share,
            options: Arc::new(options),
            options_for_slow_readers: Arc::new(lenient),
            dialer,
            tally: RefCell::default(),
            leashes: RefCell::default(),
            conversations: Cell::new(0),
            room: Notify::new(),
            lines: RefCell::new(lines),
            unanswered_since: Cell::new(None),
        }))
    }

    /// No more streams start.
    pub fn is_over(&self) -> bool {
        self.common.is_stopped() || self.start.origin.elapsed() >= self.common.plan.schedule.end()
    }

    pub fn has_given_up(&self) -> bool {
        self.common.plan.schedule.end() >= crate::Stage::ENDLESS
            && self
                .unanswered_since
                .get()
                .is_some_and(|since| since.elapsed() > PATIENCE)
    }

    pub fn line(&self) -> Rc<Connection> {
        let mut lines = self.lines.borrow_mut();
        let free = lines
            .iter()
            .find(|line| Rc::strong_count(line) as u64 <= STREAMS_A_LINE)
            .cloned();
        free.unwrap_or_else(|| {
            lines
                .push_mut(Rc::new(self.common.agent.apart(self.dialer.clone())))
                .clone()
        })
    }

    /// Counts a stream as started. The future says when and how it has to end.
    pub fn open(&self, stream: u64) -> impl Future<Output = Ending> + use<> {
        let streams = &mut self.tally.borrow_mut().counts.streams;
        (streams.started, streams.peak) = (
            streams.started + 1,
            streams.peak.max(self.common.open_one()),
        );
        self.leashes
            .borrow_mut()
            .attach(stream, Instant::now() + self.common.agent.timeout())
    }

    pub fn close(&self, stream: u64, was_answered: bool) {
        self.leashes.borrow_mut().detach(stream);
        self.common.close_one();
        self.unanswered_since
            .update(|since| (!was_answered).then(|| since.unwrap_or_else(Instant::now)));
    }

    pub fn leave(&self) {
        self.conversations.update(|open| open - 1);
        self.room.notify_one();
    }
}
