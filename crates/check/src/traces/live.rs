//! Holds a proxy's calls until their traces are whole, in memory that has a bound.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};

use super::TraceJudge;
use crate::hops::{Hop, Hops};
use crate::options::Options;
use crate::report::Run;

/// The most calls, and about the most bytes of their text, that wait for an open call.
const MOST_CALLS: usize = 10_000;
const MOST_BYTES: usize = 64 * a2alab_wire::MIB;
/// How long a trace waits for more calls after its caller has given up, or has not yet polled.
const AFTER_A_CANCEL: SignedDuration = SignedDuration::from_secs(5);
const FOR_A_POLL: SignedDuration = SignedDuration::from_secs(120);

/// Joins live calls. A trace is judged once every call that began before its end is over.
pub struct LiveTraces {
    judge: TraceJudge,
    /// The start of each open call, by its number.
    open: BTreeMap<u64, Timestamp>,
    runs: Vec<Run>,
    /// The number of each of `runs`.
    numbers: Vec<u64>,
    /// The calls that were handed out, and are kept only as evidence for joining those that wait.
    done: HashSet<u64>,
    size: usize,
    /// A call that began before this may lack some of its own, and so is not joined.
    overflowed_at: Option<Timestamp>,
}

/// Calls whose traces are whole. A run's parent is an index into `runs`.
#[derive(Default)]
pub struct JudgedCalls {
    pub runs: Vec<Run>,
    /// The number of each of `runs`.
    pub numbers: Vec<u64>,
    /// Too many calls were waiting for an open one, so these were not joined.
    pub has_overflowed: bool,
}

impl LiveTraces {
    pub fn new(options: Arc<Options>) -> Self {
        Self {
            judge: TraceJudge::new(options),
            open: BTreeMap::new(),
            runs: Vec::new(),
            numbers: Vec::new(),
            done: HashSet::default(),
            size: 0,
            overflowed_at: None,
        }
    }

    /// Takes note of an open call that traces have to wait for.
    pub fn begin(&mut self, number: u64, started: Timestamp) {
        self.open.insert(number, started);
    }

    pub fn end(&mut self, number: u64, mut run: Run) {
        let started = self.open.remove(&number);
        if started.is_some() && started <= self.overflowed_at {
            run.details.summary = None;
        }
        run.details.timeline = Vec::new();
        self.size += text_size(&run);
        self.runs.push(run);
        self.numbers.push(number);
    }

    /// Returns whether any call has not been handed out yet.
    pub fn is_waiting(&self) -> bool {
        self.done.len() < self.runs.len()
    }

    /// Hands out the calls that nothing after `now` can change.
    pub fn take_whole(&mut self, now: Timestamp) -> JudgedCalls {
        let oldest_open = self.open.values().min().copied();
        let mut judged = self.take_until(oldest_open.unwrap_or(now));
        if self.runs.len() > MOST_CALLS || self.size > MOST_BYTES {
            self.overflowed_at = Some(now);
            self.size = 0;
            judged.has_overflowed = true;
            for (number, run) in self.numbers.drain(..).zip(self.runs.drain(..)) {
                if !self.done.remove(&number) {
                    judged.numbers.push(number);
                    judged.runs.push(run);
                }
            }
        }
        judged
    }

    /// Hands out all calls that are left.
    pub fn finish(&mut self) -> JudgedCalls {
        self.take_until(Timestamp::MAX)
    }

    /// Every call that began before `settled` is over.
    fn take_until(&mut self, settled: Timestamp) -> JudgedCalls {
        let hops = Hops::join(&self.runs);
        let is_done = |index: usize| self.done.contains(&self.numbers[index]);
        let undone = hops.iter().filter(|hop| !is_done(hop.index));
        let unsettled = undone.clone().filter(|hop| settled <= last_change(*hop));
        let mut waiting_roots: HashSet<_> = unsettled.map(|hop| hop.root().index).collect();
        // A send and the poll that shows its end go out together.
        for hop in undone.clone().filter(|hop| hop.parent.is_none()) {
            let both = [hop.index, hop.reply_index];
            if both.iter().any(|index| waiting_roots.contains(index)) {
                waiting_roots.extend(both);
            }
        }
        // A late call of a trace that was handed out can only be listed by itself.
        let (waiting, due): (Vec<_>, Vec<_>) = undone
            .filter(|hop| !is_done(hop.root().index))
            .partition(|hop| waiting_roots.contains(&hop.root().index));

        let held: HashSet<_> = waiting.iter().map(|hop| hop.index).collect();
        let all = 0..self.runs.len();
        let out: Vec<_> = all
            .filter(|index| !is_done(*index) && !held.contains(index))
            .collect();
        let places: HashMap<_, _> = out.iter().copied().zip(0..).collect();
        let mut judged = JudgedCalls {
            runs: out.iter().map(|index| self.runs[*index].clone()).collect(),
            numbers: out.iter().map(|index| self.numbers[*index]).collect(),
            has_overflowed: false,
        };
        let place_of = |index| places.get(&index).copied().unwrap_or_default();
        for update in self.judge.updates(&due, &place_of) {
            let index = update.index;
            update.apply(&mut judged.runs[index]);
        }

        let needed_from = waiting
            .iter()
            .map(|hop| hop.start)
            .fold(settled, Timestamp::min);
        let overlapping = hops.iter().filter(|hop| needed_from <= hop.end);
        let kept: HashSet<_> = overlapping.map(|hop| hop.index).chain(held).collect();
        self.done.extend(&judged.numbers);
        self.keep_only(&kept);
        judged
    }

    fn keep_only(&mut self, kept: &HashSet<usize>) {
        let calls = std::mem::take(&mut self.numbers).into_iter();
        let calls = calls.zip(std::mem::take(&mut self.runs)).enumerate();
        for (index, (number, run)) in calls {
            if kept.contains(&index) {
                self.numbers.push(number);
                self.runs.push(run);
            } else {
                self.done.remove(&number);
                self.size -= text_size(&run);
            }
        }
    }
}

/// Returns until when a call may still begin that belongs with `hop`.
fn last_change(hop: Hop<'_>) -> Timestamp {
    let wait = match hop {
        _ if hop.is_at_work() => FOR_A_POLL,
        _ if hop.was_abandoned() => AFTER_A_CANCEL,
        // A retry may follow.
        _ if hop.parent.is_none() && hop.went_wrong() && !hop.run.details.is_message => {
            AFTER_A_CANCEL
        }
        _ => SignedDuration::ZERO,
    };
    hop.end.checked_add(wait).unwrap_or(hop.end)
}

fn text_size(run: &Run) -> usize {
    let messages = run.request.iter().flat_map(|asked| &asked.messages);
    let asked: usize = messages.map(|message| message.text.len()).sum();
    asked + run.answer.len() + run.message.as_ref().map_or(0, String::len)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::hops::*;

    /// Feeds `runs` in the order of their starts and ends, and takes what is whole after each.
    fn live(runs: &[Run], traces: &mut LiveTraces) -> Vec<JudgedCalls> {
        let mut moments = Vec::new();
        for (number, run) in (0..).zip(runs) {
            let call = run.details.summary.as_ref().unwrap();
            moments.push((call.started.unwrap(), number, false));
            moments.push((call.ended.unwrap(), number, true));
        }
        moments.sort();
        let mut batches = Vec::new();
        for (now, number, is_end) in moments {
            if is_end {
                traces.end(number, runs[number as usize].clone());
            } else {
                traces.begin(number, now);
            }
            batches.push(traces.take_whole(now));
        }
        batches.push(traces.finish());
        batches
    }

    #[test]
    fn live_calls_get_the_parents_and_findings_of_saved_ones() {
        let request = |n: usize| {
            let question = format!("Ferry {}", n / 2);
            let inner = model(&question).says(ANSWER).over(0.1 * (n % 4 + 1) as f64);
            let inner = if n.is_multiple_of(3) {
                inner.stops("length")
            } else {
                inner
            };
            let call = agent("front", &question).says(ANSWER).calls([inner]);
            call.beginning_after(0.15)
        };
        let calls: Vec<_> = (0..40).map(request).collect();
        let saved = judged(&calls, false).runs;
        assert!(!told(&saved).is_empty());

        let mut traces = LiveTraces::new(Arc::default());
        let batches = live(&RecordedRuns::of(&calls, false).runs, &mut traces);
        assert!(batches.iter().all(|batch| batch.runs.len() < 12));
        let mut seen = 0;
        for batch in batches {
            for (run, number) in batch.runs.iter().zip(&batch.numbers) {
                let expected = &saved[*number as usize];
                let parent = run.parent.map(|parent| batch.numbers[parent] as usize);
                assert_eq!((parent, run.tally()), (expected.parent, expected.tally()));
                seen += 1;
            }
        }
        assert_eq!(seen, saved.len());
        assert!(traces.runs.is_empty() && traces.done.is_empty() && traces.size == 0);
    }

    #[test]
    fn a_call_that_never_ends_does_not_hold_the_others_for_ever() {
        let run = RecordedRuns::of(&[model(ASK).says(ANSWER)], false)
            .runs
            .remove(0);
        let mut traces = LiveTraces::new(Arc::default());
        traces.begin(0, Timestamp::UNIX_EPOCH);
        for number in 0..=MOST_CALLS as u64 {
            traces.end(number + 1, run.clone());
        }
        let judged = traces.take_whole(Timestamp::MAX);
        assert!(judged.has_overflowed && !traces.is_waiting());
        assert_eq!(judged.runs.len(), MOST_CALLS + 1);
    }
}
