//! Runs a plan on worker threads, and gathers what they count each second.

mod conversation;
mod counters;
mod deadlines;
mod housekeeping;
mod monitor;
mod pace;
mod pause;
mod sample;
mod scheduler;
mod shared;
mod thread;
mod worker;

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2alab_client::Connection;
use counters::WorkerReport;
use jiff::Timestamp;
pub use sample::SampledStream;
use shared::SharedState;
use tokio::sync::mpsc;

use crate::plan::LoadPlan;
use crate::result::{LimitKind, LoadResult, Second, second_entry};
use crate::usage::ProcessMonitor;

/// The most notices that one run shows. They can quote the agent, so there may be no end of them.
const MAX_NOTICES: usize = 20;
/// Takes the place of a worker's last reported second once the worker is done.
const WORKER_DONE: u64 = u64::MAX;

/// A load run in progress. Call [`Self::next`] until it returns `None`, and then [`Self::finish`].
pub struct LoadRun {
    shared: Arc<SharedState>,
    reports: mpsc::UnboundedReceiver<WorkerReport>,
    result: LoadResult,
    /// The seconds that some worker has yet to report. They join the result once all have.
    open_seconds: Vec<Second>,
    watcher: Option<ProcessMonitor>,
    /// The last second that each worker has reported.
    last_reported: Vec<Option<u64>>,
    shown_notices: BTreeSet<String>,
}

/// The state of a run after one more report from a worker.
pub struct LoadProgress<'a> {
    pub so_far: &'a LoadResult,
    /// The second that this report completed, if every worker has now reported it.
    pub second: Option<Second>,
    /// The number of streams that are open now.
    pub open: u64,
    /// The notices that no earlier report had.
    pub notices: BTreeSet<String>,
}

impl LoadRun {
    /// Starts the workers. Returns when the run begins, which is not before all of them are ready.
    pub async fn start(
        agent: &Connection,
        plan: LoadPlan,
        mut watcher: Option<ProcessMonitor>,
    ) -> io::Result<Self> {
        let (report_sender, reports) = mpsc::unbounded_channel();
        let peak = plan.shard.part_of(plan.schedule.peak());
        let threads = plan.threads.min(peak).max(1);
        let shared = Arc::new(SharedState::new(plan, agent.clone()));

        let mut preparing = Vec::new();
        for (index, share) in shared.plan.shard.split(threads).enumerate() {
            preparing.push(thread::spawn(
                index,
                share,
                shared.clone(),
                report_sender.clone(),
            )?);
        }
        let mut start_senders = Vec::new();
        for ready in preparing {
            start_senders.push(ready.await.map_err(io::Error::other)??);
        }

        let seconds_late = wait_until(shared.plan.start_at).await;
        let mut result = LoadResult::new(&shared.plan);
        result.set_agent(agent.url(), agent.wire_protocol());
        if seconds_late > 0 {
            result.found.add_limit(LimitKind::LateStart, seconds_late);
        }
        let start = Instant::now();
        for sender in start_senders {
            _ = sender.send(start);
        }
        if let Some(watcher) = &mut watcher {
            // This discards the CPU time that the agent used before the run.
            watcher.read();
        }
        Ok(Self {
            shared,
            reports,
            result,
            open_seconds: Vec::new(),
            watcher,
            last_reported: vec![None; threads as usize],
            shown_notices: BTreeSet::new(),
        })
    }

    /// Waits for a worker's next report, and adds it to the result. Returns `None` once every
    /// worker is done. Nothing is lost if this future is dropped.
    pub async fn next(&mut self) -> Option<LoadProgress<'_>> {
        let mut report = self.reports.recv().await?;
        let completed = self.mark_reported(&report);

        let result = &mut self.result;
        result.duration_ms = result
            .duration_ms
            .max(report.until.as_micros() as f64 / 1e3);
        result.counts.merge(&report.counts);
        result.found.merge(report.found);
        result
            .coverage
            .get_or_insert_default()
            .merge(report.coverage);
        for times in report.counts.times_mut() {
            times.coarsen();
        }
        second_entry(&mut self.open_seconds, report.second)
            .counts
            .merge(&report.counts);

        let completed_second = completed.and_then(|second| {
            let usage = self.watcher.as_mut().and_then(ProcessMonitor::read);
            second_entry(&mut self.open_seconds, second).agent = usage;
            self.close_seconds_until(second)
        });
        let shown = &mut self.shown_notices;
        report
            .notices
            .retain(|notice| shown.len() < MAX_NOTICES && shown.insert(notice.clone()));
        Some(LoadProgress {
            so_far: &self.result,
            second: completed_second,
            open: self.shared.open_streams(),
            notices: report.notices,
        })
    }

    /// Moves the seconds up to `last` into the result, and returns the latest of them.
    fn close_seconds_until(&mut self, last: u64) -> Option<Second> {
        let mut latest = None;
        for entry in self
            .open_seconds
            .extract_if(.., |entry| entry.second <= last)
        {
            self.result.push_second(&entry);
            latest = Some(entry);
        }
        latest
    }

    /// Notes how far a worker has got, and returns the second that its report completes, if any.
    fn mark_reported(&mut self, report: &WorkerReport) -> Option<u64> {
        let before = self.last_reported_by_all();
        self.last_reported[report.worker] = Some(if report.is_last {
            WORKER_DONE
        } else {
            report.second
        });
        let now = self.last_reported_by_all()?;
        (Some(now) > before && now != WORKER_DONE).then_some(now)
    }

    fn last_reported_by_all(&self) -> Option<u64> {
        self.last_reported.iter().min().copied().flatten()
    }

    /// Aborts the open streams. [`Self::next`] still reports their counts.
    pub fn interrupt(&mut self) {
        self.result.interrupted = true;
        self.shared.stop();
    }

    /// Returns the result and the sampled streams. Call it once [`Self::next`] has returned `None`.
    pub fn finish(mut self) -> (LoadResult, Vec<SampledStream>) {
        self.close_seconds_until(u64::MAX);
        // The exchanges may have fallen back on another address or version.
        let agent = &self.shared.agent;
        self.result.set_agent(agent.url(), agent.wire_protocol());
        self.result.compute_summary();
        (self.result, self.shared.sampler.take())
    }
}

/// Sleeps until `start`, and returns the whole seconds by which it had already passed.
async fn wait_until(start: Option<Timestamp>) -> u64 {
    let Some(start) = start else {
        return 0;
    };
    let wait = start.duration_since(Timestamp::now());
    tokio::time::sleep(Duration::try_from(wait).unwrap_or_default()).await;
    wait.as_secs().min(0).unsigned_abs()
}
