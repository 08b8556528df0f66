//! A worker's housekeeping: deadlines, its report each second, and whether it keeps up.

use std::pin::pin;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, interval_at};

use super::tally::Report;
use super::worker::{Start, Worker};
use crate::result::Limit;

const TICK: Duration = Duration::from_millis(100);
/// A thread is behind in a second in which it is this late once, or this busy.
const MOST_LAG: Duration = Duration::from_millis(100);
const MOST_BUSY: Duration = Duration::from_millis(950);

/// Runs `work`, and reports until it is done.
pub async fn keep(
    index: usize,
    worker: &Worker,
    reports: mpsc::UnboundedSender<Report>,
    work: impl Future<Output = ()>,
) {
    let (
        Start {
            origin,
            first_second,
        },
        plan,
    ) = (worker.start, &worker.common.plan);
    let busy_so_far = || Handle::current().metrics().worker_total_busy_duration(0);
    let mut ticks = interval_at((origin + TICK).into(), TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let (mut work, mut second, mut busy, mut is_last) = (pin!(work), 0, busy_so_far(), false);
    while !is_last {
        tokio::select! {
            biased;
            due = ticks.tick() => worker.tally.borrow_mut().lag.add(due.elapsed(), 1),
            () = &mut work => is_last = true,
        }
        let elapsed = origin.elapsed();
        worker.leashes.borrow_mut().stop_overdue(Instant::now());
        if worker.common.is_stopped() || elapsed >= plan.schedule.end() + plan.grace {
            worker.leashes.borrow_mut().interrupt_all();
        }
        worker
            .dialer
            .sweep()
            .into_iter()
            .for_each(|time| worker.tally.borrow_mut().connect.add(time, 1));
        if elapsed.as_secs() == second && !is_last {
            continue;
        }
        let mut tally = worker.tally.take();
        worker.tally.borrow_mut().counts.streams.peak = worker.common.open();
        let busy_before = std::mem::replace(&mut busy, busy_so_far());
        if tally.lag.longest() > MOST_LAG || busy.saturating_sub(busy_before) > MOST_BUSY {
            tally.found.reach(Limit::Behind, 1);
        }
        _ = reports.send(Report {
            worker: index,
            second: first_second + std::mem::replace(&mut second, elapsed.as_secs()),
            is_last,
            until: Duration::from_secs(first_second) + elapsed,
            counts: tally.stored(),
            found: tally.found,
            notices: tally.notices,
        });
    }
}
