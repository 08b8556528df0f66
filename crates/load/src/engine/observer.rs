//! Takes the records of one stream to the rules and the histograms, as they arrive.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use a2alab_capture::{End, Ending, Record};
use a2alab_check::Analysis;
use a2alab_check::report::Run;
use a2alab_client::{Sink, Update};
use a2alab_http::Shortage;
use a2alab_wire::a2a::types::Ids;

use super::sample::Sampled;
use super::tally::Fate;
use super::worker::Worker;
use crate::plan::Manner;

pub struct Observer<'a> {
    worker: &'a Worker,
    number: u64,
    manner: Manner,
    analysis: Analysis,
    events: u32,
    last_event: Option<Duration>,
    has_content: bool,
    is_settled: bool,
    is_stopping: bool,
    claimed_task: Option<String>,
    sampled: Option<Box<Sampled>>,
    pub outcome: Outcome,
}

#[derive(Default)]
pub struct Outcome {
    pub was_answered: bool,
    /// What the next turn is sent with. `None` unless the stream completed.
    pub sequel: Option<Ids>,
}

impl<'a> Observer<'a> {
    pub fn new(worker: &'a Worker, number: u64) -> Self {
        let manner = worker.common.plan.mix.manner(number);
        let options = if manner == Manner::Slow {
            &worker.options_for_slow_readers
        } else {
            &worker.options
        };
        Self {
            worker,
            number,
            manner,
            analysis: Analysis::new(options.clone(), worker.card.clone()),
            events: 0,
            last_event: None,
            has_content: false,
            is_settled: false,
            is_stopping: false,
            claimed_task: None,
            // `check` would blame the agent for a slow reader's times.
            sampled: (manner == Manner::Prompt)
                .then(|| worker.common.sample.begin())
                .flatten(),
            outcome: Outcome::default(),
        }
    }

    fn take(&mut self, record: Record) {
        if let Some(sampled) = &mut self.sampled {
            sampled.push(&record);
        }
        self.analysis.feed(&record);
        match record {
            Record::End(end) => self.end(&end),
            Record::Chunk(chunk) | Record::Poll(chunk) => self.follow(chunk.at.unwrap_or_default()),
            _ => {}
        }
    }

    fn follow(&mut self, at: Duration) {
        let analysis = &mut self.analysis;
        let Worker {
            common, leashes, ..
        } = self.worker;
        if self.claimed_task.is_none()
            && let Some(id) = analysis.reader.task_id().filter(|id| !id.is_empty())
            && common.claim_task(self.claimed_task.insert(id.to_owned()))
        {
            analysis.note_shared_task();
        }
        let reader = &analysis.reader;
        let hang_up = reader.hang_up();
        let leaves = self.manner == Manner::Disconnects
            && reader.events() >= common.plan.mix.disconnect_after;
        let stop_now = match hang_up {
            _ if leaves => Some(Ending::Interrupted),
            Some(hang_up) if hang_up.after.is_zero() => Some(hang_up.ending),
            _ => None,
        };
        if let Some(ending) = stop_now {
            self.is_stopping = true;
            leashes.borrow_mut().stop(self.number, ending);
        } else if self.is_settled || hang_up.is_some() {
            let deadline = hang_up.map(|hang_up| Instant::now() + hang_up.after);
            leashes.borrow_mut().close_by(self.number, deadline);
        }
        self.is_settled = hang_up.is_some();
        let events = reader.events();
        let first_content = reader.first_content();
        self.count(events, first_content, at);
    }

    /// `events` have come by `at`.
    fn count(&mut self, events: u32, first_content: Option<Duration>, at: Duration) {
        let new = u64::from(events.saturating_sub(std::mem::replace(&mut self.events, events)));
        let mut tally = self.worker.tally.borrow_mut();
        tally.counts.events += new;
        if self.manner == Manner::Slow {
            return;
        }
        if let Some(time) = first_content.filter(|_| !self.has_content) {
            self.has_content = true;
            tally.first_content.add(time, 1);
        }
        match (new > 0).then(|| self.last_event.replace(at)) {
            Some(Some(last)) => tally.gap.add(at.saturating_sub(last), 1),
            Some(None) => tally.first_event.add(at, 1),
            None => {}
        }
        if new > 1 {
            tally.gap.add(Duration::ZERO, new - 1);
        }
    }

    fn end(&mut self, end: &End) {
        let (shortage, at) = (Shortage::of(end), end.at.unwrap_or_default());
        let run = self.analysis.verdict();
        self.count(run.events, run.metrics.first_content.map(|time| time.0), at);
        let mut tally = self.worker.tally.borrow_mut();
        let fate = tally.end(self.number, &run, shortage);
        if let Some(total) = run
            .metrics
            .total
            .filter(|_| fate == Fate::Completed && self.manner != Manner::Slow)
        {
            tally.total.add(total.0, 1);
        }
        let common = &self.worker.common;
        self.claimed_task
            .take()
            .into_iter()
            .for_each(|id| common.release_task(id));
        self.sampled
            .take()
            .into_iter()
            .for_each(|sampled| common.sample.end(*sampled, fate == Fate::Failed));
        self.outcome = Outcome {
            was_answered: run.http_status.is_some(),
            sequel: (fate == Fate::Completed).then(|| sequel(run)),
        };
        self.is_stopping = true;
    }
}

fn sequel(run: Run) -> Ids {
    let waits = matches!(
        run.state.as_deref(),
        Some("input-required" | "auth-required")
    );
    Ids {
        task: run.task_id.filter(|_| waits),
        context: run.context_id,
    }
}

impl Sink for &mut Observer<'_> {
    async fn drain(&mut self, outbox: &mut VecDeque<Update>) {
        while let Some(update) = outbox.pop_front() {
            match update {
                Update::Record(record) => self.take(record),
                Update::Notice(notice) => _ = self.worker.tally.borrow_mut().notices.insert(notice),
            }
        }
        if self.is_stopping {
            // Lets the stop take effect before anything more is read.
            tokio::task::yield_now().await;
        } else if self.manner == Manner::Slow && self.events > 0 && !self.is_settled {
            Box::pin(tokio::time::sleep(self.worker.common.plan.mix.read_delay)).await;
        }
    }
}
