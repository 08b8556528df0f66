//! A worker's periodic chores: it enforces deadlines, measures its own lag and reports each second.

use std::pin::pin;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval_at};

use super::counters::WorkerReport;
use super::pause;
use super::worker::Worker;
use crate::result::LimitKind;

const TICK: Duration = Duration::from_millis(100);
/// A worker counts as behind in a second in which one of its timers fires later than this.
const MAX_LAG: Duration = Duration::from_millis(100);
/// A worker also counts as behind in a second in which it is busy for longer than this.
const MAX_BUSY: Duration = Duration::from_millis(950);

/// Runs `work` with the chores beside it, and sends a last report when it is done.
pub async fn run_beside(
    index: usize,
    worker: &Worker,
    reports: mpsc::UnboundedSender<WorkerReport>,
    work: impl Future<Output = ()>,
) {
    let start = worker.start;
    let mut ticks = interval_at((start + TICK).into(), TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let mut work = pin!(work);
    let mut second = 0;
    let mut busy_at_last_report = total_busy_time();
    let mut is_last = false;
    while !is_last {
        tokio::select! {
            biased;
            due = ticks.tick() => worker.counters.borrow_mut().lag.add(due.elapsed(), 1),
            () = &mut work => is_last = true,
        }
        let elapsed = start.elapsed();
        enforce_deadlines(worker, elapsed);
        for time in worker.dialer.sweep() {
            worker.counters.borrow_mut().connect.add(time, 1);
        }
        if elapsed.as_secs() == second && !is_last {
            continue;
        }

        let mut counters = worker.counters.take();
        // The streams that are still open count towards the next second's peak.
        worker.counters.borrow_mut().counts.streams.peak = worker.shared.open_streams();
        let busy = total_busy_time();
        if counters.lag.longest() > MAX_LAG || busy.saturating_sub(busy_at_last_report) > MAX_BUSY {
            counters.found.add_limit(LimitKind::Behind, 1);
        }
        _ = reports.send(WorkerReport {
            worker: index,
            second,
            is_last,
            until: elapsed,
            counts: counters.take_counts(),
            found: counters.found,
            coverage: counters.coverage,
            notices: counters.notices,
        });
        busy_at_last_report = busy;
        second = elapsed.as_secs();
    }
}

/// Stops the streams that are overdue, and all of them once the run is stopped or out of time.
fn enforce_deadlines(worker: &Worker, elapsed: Duration) {
    let plan = &worker.shared.plan;
    let mut deadlines = worker.deadlines.borrow_mut();
    deadlines.stop_overdue(Instant::now());
    if worker.shared.is_stopped() || elapsed >= plan.schedule.end() + plan.grace {
        deadlines.interrupt_all();
    }
}

fn total_busy_time() -> Duration {
    let unparked = Handle::current().metrics().worker_total_busy_duration(0);
    unparked.saturating_sub(pause::total())
}
