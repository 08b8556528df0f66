//! Feeds the records of one stream to the rules and the histograms, as they arrive.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use a2alab_capture::{End, Ending, Record};
use a2alab_check::Analysis;
use a2alab_check::report::Run;
use a2alab_client::{ExchangeUpdate, UpdateSink};
use a2alab_http::Shortage;
use a2alab_wire::a2a::types::Ids;

use super::counters::StreamOutcome;
use super::sample::SampledStream;
use super::worker::Worker;
use crate::mix::ReaderBehaviour;
use crate::result::{Coverage, Threshold};
use crate::script::Continuation;

/// Checks and times one stream. Every open stream has one, so it has to stay small.
pub struct StreamMonitor<'a> {
    worker: &'a Worker,
    number: u64,
    behaviour: ReaderBehaviour,
    analysis: Analysis,
    events_counted: u32,
    last_event_at: Option<Duration>,
    has_content: bool,
    /// The turn is over, and only the end of the stream is still expected.
    awaits_close: bool,
    is_stopping: bool,
    /// The task id that this stream has registered in the shared state.
    claimed_task: Option<String>,
    sampled: Option<Box<SampledStream>>,
    /// Whether the agent sent an HTTP status. It is set when the stream ends.
    pub got_response: bool,
    /// The ids to send with the next turn. They are set only if the stream completed.
    pub continuation: Option<Continuation>,
}

impl<'a> StreamMonitor<'a> {
    pub fn new(worker: &'a Worker, number: u64) -> Self {
        let behaviour = worker.shared.plan.mix.behaviour_of(number);
        let options = if behaviour == ReaderBehaviour::Slow {
            &worker.options_for_slow_readers
        } else {
            &worker.options
        };
        // Only normal readers are sampled: `check` would blame the agent for a slow reader's times.
        let sampled = if behaviour == ReaderBehaviour::Normal {
            worker.shared.sampler.begin()
        } else {
            None
        };
        Self {
            worker,
            number,
            behaviour,
            analysis: Analysis::new(options.clone(), worker.card.clone()),
            events_counted: 0,
            last_event_at: None,
            has_content: false,
            awaits_close: false,
            is_stopping: false,
            claimed_task: None,
            sampled,
            got_response: false,
            continuation: None,
        }
    }

    fn feed(&mut self, record: Record) {
        if let Some(sampled) = &mut self.sampled {
            sampled.push(&record);
        }
        self.analysis.feed(&record);
        match record {
            Record::Response(_) => self.worker.note_response(),
            Record::End(end) => self.finish(&end),
            Record::Chunk(chunk) | Record::Poll(chunk) => {
                self.claim_task();
                self.update_deadline();
                let reader = &self.analysis.reader;
                self.count_events(
                    reader.events(),
                    reader.first_content(),
                    chunk.at.unwrap_or_default(),
                );
            }
            _ => {}
        }
    }

    /// Registers the stream's task id once it is known, to detect one that two conversations share.
    fn claim_task(&mut self) {
        if self.claimed_task.is_none()
            && let Some(id) = self.analysis.reader.task_id()
            && !id.is_empty()
        {
            let id = self.claimed_task.insert(id.to_owned());
            if self.worker.shared.claim_task(id) {
                self.analysis.note_shared_task();
            }
        }
    }

    /// Stops the stream if it has to end now, or else keeps its closing deadline up to date.
    fn update_deadline(&mut self) {
        let reader = &self.analysis.reader;
        let hang_up = reader.hang_up();
        if self.is_due_to_disconnect() {
            self.stop(Ending::Interrupted);
        } else if let Some(hang_up) = hang_up
            && hang_up.after.is_zero()
        {
            self.stop(hang_up.ending);
        } else if self.awaits_close || hang_up.is_some() {
            let close_by = hang_up.map(|hang_up| Instant::now() + hang_up.after);
            self.worker
                .deadlines
                .borrow_mut()
                .set_close_by(self.number, close_by);
        }
        self.awaits_close = hang_up.is_some();
    }

    fn is_due_to_disconnect(&self) -> bool {
        self.behaviour == ReaderBehaviour::Disconnects
            && self.analysis.reader.events() >= self.worker.shared.plan.mix.disconnect_after
    }

    fn stop(&mut self, ending: Ending) {
        self.is_stopping = true;
        self.worker.deadlines.borrow_mut().stop(self.number, ending);
    }

    /// Counts and times the new events, given that `events` have arrived in all by the time `at`.
    fn count_events(&mut self, events: u32, first_content: Option<Duration>, at: Duration) {
        let new_events = u64::from(events.saturating_sub(self.events_counted));
        self.events_counted = events;
        let mut counters = self.worker.counters.borrow_mut();
        counters.counts.events += new_events;
        if self.behaviour == ReaderBehaviour::Slow {
            return;
        }
        if !self.has_content
            && let Some(time) = first_content
        {
            self.has_content = true;
            counters.first_content.add(time, 1);
        }
        if new_events == 0 {
            return;
        }
        match self.last_event_at.replace(at) {
            Some(previous) => counters.gap.add(at.saturating_sub(previous), 1),
            None => counters.first_event.add(at, 1),
        }
        // Events that arrive in one chunk have no time between them.
        if new_events > 1 {
            counters.gap.add(Duration::ZERO, new_events - 1);
        }
    }

    /// Judges the stream that has ended, counts it and releases what it held.
    fn finish(&mut self, end: &End) {
        let run = self.analysis.verdict();
        let first_content = run.metrics.first_content.map(|time| time.0);
        let ends_in_silence = run.events == self.events_counted;
        self.count_events(run.events, first_content, end.at.unwrap_or_default());

        let mut counters = self.worker.counters.borrow_mut();
        let hung_for = self.hung_for(&run, end);
        let outcome = counters.count_stream(self.number, &run, Shortage::of(end), hung_for);
        self.count_coverage(&run, outcome, &mut counters.coverage);
        if ends_in_silence
            && self.behaviour != ReaderBehaviour::Slow
            && !self.is_due_to_disconnect()
            && let Some(silence) = run.details.final_silence
        {
            counters.gap.add(silence, 1);
        }
        let has_completed = outcome == StreamOutcome::Completed;
        if has_completed
            && self.behaviour != ReaderBehaviour::Slow
            && let Some(total) = run.metrics.total
        {
            counters.total.add(total.0, 1);
            if let Some(first_answer) = run.metrics.first_answer {
                counters.first_answer.add(first_answer.0, 1);
            }
            self.worker.shared.pace.observe(&run.metrics);
        }

        let shared = &self.worker.shared;
        if let Some(id) = self.claimed_task.take() {
            shared.release_task(id);
        }
        if let Some(sampled) = self.sampled.take() {
            shared
                .sampler
                .end(*sampled, outcome == StreamOutcome::Failed);
        }
        self.got_response = run.http_status.is_some();
        self.continuation = (has_completed && shared.plan.script.turns > 1).then(|| Continuation {
            ids: next_turn_ids(run),
            turn: self.analysis.reader.earlier_turn(),
        });
        self.is_stopping = true;
    }

    /// Returns how long the agent had been silent, if the end of the run found the stream hanging.
    fn hung_for(&self, run: &Run, end: &End) -> Option<Duration> {
        let shared = &self.worker.shared;
        let ran_out_of_time =
            end.how == Ending::Interrupted && !shared.is_stopped() && !self.is_due_to_disconnect();
        if !ran_out_of_time || self.analysis.reader.turn_end().is_some() {
            return None;
        }
        let mut silence = run.details.final_silence.or(end.at)?;
        if self.behaviour == ReaderBehaviour::Slow && run.events > 0 {
            silence = silence.saturating_sub(shared.plan.mix.read_delay);
        }
        let is_hang = shared.pace.is_hang(silence, run.details.limits.gap);
        is_hang.then_some(silence)
    }

    /// Counts what the stream gave the checks to work on.
    fn count_coverage(&self, run: &Run, outcome: StreamOutcome, coverage: &mut Coverage) {
        let shared = &self.worker.shared;
        let script = &shared.plan.script;
        if script.has_nonce {
            let nonce = shared.nonce_of(self.number / script.turns);
            coverage.nonces_sent += 1;
            coverage.nonces_repeated += u64::from(run.answer.contains(&nonce.to_string()));
        }
        let has_disconnected = outcome == StreamOutcome::Aborted && self.is_due_to_disconnect();
        coverage.disconnected += u64::from(has_disconnected);
        if has_disconnected || outcome == StreamOutcome::Completed {
            let rules = shared.plan.thresholds.iter().filter_map(Threshold::rule);
            let rules_on = rules.filter(|rule| !run.details.rules_off.contains(rule));
            coverage.threshold_rules.extend(rules_on.map(str::to_owned));
        }
    }
}

/// Returns the ids that continue the conversation: its context, and the task if it awaits the user.
fn next_turn_ids(run: Run) -> Ids {
    let awaits_user = matches!(
        run.state.as_deref(),
        Some("input-required" | "auth-required")
    );
    Ids {
        task: if awaits_user { run.task_id } else { None },
        context: run.context_id,
    }
}

impl UpdateSink for &mut StreamMonitor<'_> {
    async fn drain(&mut self, outbox: &mut VecDeque<ExchangeUpdate>) {
        while let Some(update) = outbox.pop_front() {
            match update {
                ExchangeUpdate::Record(record) => self.feed(record),
                ExchangeUpdate::Notice(notice) => self.worker.add_notice(notice),
            }
        }
        if self.is_stopping {
            // Yielding lets the stop take effect before anything more is read.
            tokio::task::yield_now().await;
        } else if self.behaviour == ReaderBehaviour::Slow
            && self.events_counted > 0
            && !self.awaits_close
        {
            // The box keeps the timer out of the memory of every other stream.
            Box::pin(tokio::time::sleep(self.worker.shared.plan.mix.read_delay)).await;
        }
    }
}
