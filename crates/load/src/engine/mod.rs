//! Runs a plan on worker threads, and gathers what they count each second.

mod clock;
mod common;
mod conversation;
mod launcher;
mod leashes;
mod observer;
mod sample;
mod tally;
mod worker;

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2alab_client::Connection;
use common::Common;
use jiff::Timestamp;
pub use sample::Sampled;
use tally::Report;
use tokio::sync::{mpsc, oneshot};

use crate::result::{Limit, Second, second_in};
use crate::{LoadResult, Plan, Watcher};

/// Notices can hold what an agent sent, so there may be no end of different ones.
const MOST_NOTICES: usize = 20;

pub struct Running {
    common: Arc<Common>,
    reports: mpsc::UnboundedReceiver<Report>,
    result: LoadResult,
    watcher: Option<Watcher>,
    /// The last second that each worker has reported.
    reported: Vec<Option<u64>>,
    noticed: BTreeSet<String>,
}

/// What is new since the last call.
pub struct Progress<'a> {
    pub so_far: &'a LoadResult,
    /// A second that every worker has now reported.
    pub second: Option<&'a Second>,
    pub open: u64,
    pub notices: BTreeSet<String>,
}

impl Running {
    /// Returns at the start of the run, which is not before every worker is ready.
    pub async fn start(
        agent: &Connection,
        plan: Plan,
        mut watcher: Option<Watcher>,
    ) -> io::Result<Self> {
        let (sender, reports) = mpsc::unbounded_channel();
        let threads = plan
            .threads
            .min(plan.shard.part_of(plan.schedule.peak()))
            .max(1);
        let (common, mut starts) = (Arc::new(Common::new(plan, agent.clone())), Vec::new());
        for (index, share) in common.plan.shard.split(threads).enumerate() {
            let (ready, is_ready) = oneshot::channel();
            worker::spawn(index, share, common.clone(), ready, sender.clone())?;
            starts.push(is_ready);
        }
        let mut signals = Vec::new();
        for is_ready in starts {
            signals.push(is_ready.await.map_err(io::Error::other)??);
        }
        let lateness = wait_until(common.plan.start_at).await;
        let mut result = LoadResult::new(&common.plan);
        result.set_agent(agent.url(), agent.speech());
        if lateness > 0 {
            result.found.reach(Limit::LateStart, lateness);
        }
        let start = worker::Start {
            origin: Instant::now(),
            first_second: lateness,
        };
        signals
            .into_iter()
            .for_each(|signal| _ = signal.send(start));
        watcher.as_mut().and_then(Watcher::read);
        let reported = vec![None; threads as usize];
        Ok(Self {
            common,
            reports,
            result,
            watcher,
            reported,
            noticed: BTreeSet::new(),
        })
    }

    /// `None` once every worker is done. Nothing is lost if this future is dropped.
    pub async fn next(&mut self) -> Option<Progress<'_>> {
        let Report {
            worker,
            second,
            is_last,
            until,
            mut counts,
            found,
            mut notices,
        } = self.reports.recv().await?;
        let result = &mut self.result;
        result.duration_ms = result.duration_ms.max(until.as_micros() as f64 / 1e3);
        result.counts.merge(&counts);
        result.found.merge(found);
        counts
            .times_mut()
            .into_iter()
            .for_each(|times| times.coarsen());
        second_in(&mut result.seconds, second).counts.merge(&counts);

        let whole_before = self.reported.iter().min().copied().flatten();
        self.reported[worker] = Some(if is_last { u64::MAX } else { second });
        let whole = self
            .reported
            .iter()
            .min()
            .copied()
            .flatten()
            .filter(|it| Some(*it) > whole_before && *it < u64::MAX);
        if let Some(second) = whole {
            second_in(&mut result.seconds, second).agent =
                self.watcher.as_mut().and_then(Watcher::read);
        }
        notices.retain(|notice| {
            self.noticed.len() < MOST_NOTICES && self.noticed.insert(notice.clone())
        });
        let second =
            whole.and_then(|whole| self.result.seconds.iter().rfind(|it| it.second == whole));
        Some(Progress {
            so_far: &self.result,
            second,
            open: self.common.open(),
            notices,
        })
    }

    /// Aborts the open streams. Their counts still come.
    pub fn interrupt(&mut self) {
        self.result.interrupted = true;
        self.common.stop();
    }

    /// Once [`Self::next`] has given `None`.
    pub fn finish(mut self) -> (LoadResult, Vec<Sampled>) {
        // The exchanges may have fallen back on another address or version.
        let agent = &self.common.agent;
        self.result.set_agent(agent.url(), agent.speech());
        self.result.conclude();
        (self.result, self.common.sample.take())
    }
}

/// Returns the whole seconds by which `start` has already passed.
async fn wait_until(start: Option<Timestamp>) -> u64 {
    let Some(wait) = start.map(|start| start.duration_since(Timestamp::now())) else {
        return 0;
    };
    tokio::time::sleep(Duration::try_from(wait).unwrap_or_default()).await;
    wait.as_secs().min(0).unsigned_abs()
}
