//! Keeps tapped calls until a command puts them after the call that caused them.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2alab_capture::{End, Ending, Record, Request};
use a2alab_check::Options;
use a2alab_check::report::Run;
use a2alab_http::TransportError;
use a2alab_http::tap::wall_clock_time;
use a2alab_proxy::{CallObserver, RecordLoop, SharedRecording, UnrecordedRequest};
use a2alab_wire::MIB;
use a2alab_wire::a2a::card::Card;
use serde_json::Value;
use tokio::sync::watch;
use tokio::task::JoinHandle;

/// How many bytes of calls are kept at once.
const MAX_SIZE: usize = 256 * MIB;
/// What the headers of a request are counted as.
const HEAD_SIZE: usize = 4096;
/// How long calls that are still open after the agent's reply get to end.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(1);

/// The records of one call through a tap.
pub struct TappedCall {
    pub request: Request,
    /// The service's card, or null, so that no other service's card is taken for it.
    card: Value,
    reply: Vec<Record>,
    size: usize,
}

impl TappedCall {
    pub fn started(&self) -> Option<jiff::Timestamp> {
        self.request.start_time()
    }

    pub fn is_over(&self) -> bool {
        matches!(self.reply.last(), Some(Record::End(_)))
    }

    pub fn records(&self) -> impl Iterator<Item = Record> {
        let head = [
            Record::Card(self.card.clone()),
            Record::Request(self.request.clone()),
        ];
        head.into_iter().chain(self.reply.iter().cloned())
    }

    /// Judges the call alone.
    pub fn judge(&self, options: &Arc<Options>) -> Run {
        a2alab_check::judge(self.records(), options.clone())
    }
}

/// The calls of a recording that nobody has taken yet. Dropping this stops the recording.
pub struct CallLog {
    recording: SharedRecording,
    kept: CallCollector,
    record_loop: JoinHandle<()>,
}

#[derive(Clone, Default)]
struct CallCollector(watch::Sender<KeptCalls>);

#[derive(Default)]
struct KeptCalls {
    open: BTreeMap<u64, TappedCall>,
    /// In the order in which they ended.
    finished: Vec<TappedCall>,
    size: usize,
    notes: Vec<String>,
}

impl CallLog {
    pub fn start(recording: &SharedRecording, record_loop: RecordLoop) -> Self {
        let kept = CallCollector::default();
        let mut observer = kept.clone();
        Self {
            recording: recording.clone(),
            kept,
            record_loop: tokio::task::spawn_blocking(move || record_loop.run(&mut observer)),
        }
    }

    /// Waits a moment for open calls to end, since an agent may reply before its model's stream has
    /// closed. A GET is not waited for: it may be a stream that only listens.
    pub async fn settle(&self) {
        self.recording.flush().await;
        let mut changes = self.kept.0.subscribe();
        let settled =
            changes.wait_for(|kept| kept.open.values().all(|call| call.request.method == "GET"));
        _ = tokio::time::timeout(SETTLE_TIMEOUT, settled).await;
    }

    /// Ends the calls that are open, and records no more.
    pub async fn stop(&mut self) {
        self.recording.stop();
        _ = (&mut self.record_loop).await;
    }

    /// Forgets every call so far, also those that are open.
    pub async fn clear(&self) {
        self.recording.flush().await;
        self.kept.0.send_modify(|kept| {
            kept.open.clear();
            kept.finished.clear();
            kept.size = 0;
        });
    }

    /// Ends the open calls that `is_chosen` takes, as calls that were given up. Returns whether there
    /// were any.
    pub fn end_open_calls(&self, is_chosen: impl Fn(&Request) -> bool) -> bool {
        let now = wall_clock_time(Instant::now());
        self.kept.update(|kept| {
            let earlier_count = kept.finished.len();
            for (_, mut call) in kept.open.extract_if(.., |_, call| is_chosen(&call.request)) {
                let at = call
                    .started()
                    .and_then(|started| now.duration_since(started).try_into().ok());
                let error = TransportError::new(
                    Ending::Interrupted,
                    "it was still open when the turn was over",
                );
                call.reply.push(Record::End(error.into_end(at)));
                kept.finished.push(call);
            }
            kept.finished.len() > earlier_count
        })
    }

    /// Takes the calls that are over, in the order in which they ended.
    pub fn take_finished(&self) -> Vec<TappedCall> {
        self.kept.update(|kept| {
            kept.size = kept.open.values().map(|call| call.size).sum();
            std::mem::take(&mut kept.finished)
        })
    }

    /// Takes the calls that are over, in the order in which they started.
    pub fn take_finished_by_start(&self) -> Vec<TappedCall> {
        let mut calls = self.take_finished();
        calls.sort_by_key(TappedCall::started);
        calls
    }

    /// Calls `visit` with each call that has not been taken, whether it is over or not.
    pub fn visit_untaken(&self, mut visit: impl FnMut(&TappedCall)) {
        let kept = self.kept.0.borrow();
        for call in kept.finished.iter().chain(kept.open.values()) {
            visit(call);
        }
    }

    /// Takes the notes for the user.
    pub fn take_notes(&self) -> Vec<String> {
        self.kept.update(|kept| std::mem::take(&mut kept.notes))
    }
}

impl Drop for CallLog {
    fn drop(&mut self) {
        self.recording.stop();
    }
}

impl CallCollector {
    fn update<T: Default>(&self, update: impl FnOnce(&mut KeptCalls) -> T) -> T {
        let mut result = T::default();
        self.0.send_modify(|kept| result = update(kept));
        result
    }
}

impl KeptCalls {
    /// Counts `size` more bytes, unless they do not fit.
    fn make_room(&mut self, size: usize) -> bool {
        let fits = self.size + size <= MAX_SIZE;
        if fits {
            self.size += size;
        } else {
            self.note(too_large());
        }
        fits
    }

    fn note(&mut self, text: String) {
        if !self.notes.contains(&text) {
            self.notes.push(text);
        }
    }
}

fn too_large() -> String {
    let limit = MAX_SIZE / MIB;
    format!("the tapped calls take over {limit} MiB, so the rest is forwarded but not read")
}

impl CallObserver for CallCollector {
    type Call = u64;

    fn begin(&mut self, number: u64, card: Option<Card>, request: Request) -> u64 {
        let call = TappedCall {
            size: HEAD_SIZE + request.body.len(),
            request,
            card: card.map_or(Value::Null, |card| card.json),
            reply: Vec::new(),
        };
        self.update(|kept| {
            if kept.make_room(call.size) {
                kept.open.insert(number, call);
            }
        });
        number
    }

    fn record(&mut self, number: &mut u64, record: Record) -> ControlFlow<Ending> {
        let size = match &record {
            Record::Chunk(chunk) => size_of::<Record>() + chunk.bytes.len(),
            _ => 0,
        };
        let is_kept = self.update(|kept| {
            if kept.open.contains_key(number)
                && kept.make_room(size)
                && let Some(call) = kept.open.get_mut(number)
            {
                call.size += size;
                call.reply.push(record);
                return true;
            }
            false
        });
        if is_kept {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(Ending::TooLarge)
        }
    }

    fn tick(&mut self, _: &mut u64) {}

    fn end(&mut self, number: u64, mut end: End) {
        if end.how == Ending::TooLarge {
            end.detail.get_or_insert_with(too_large);
        }
        self.update(|kept| {
            if let Some(mut call) = kept.open.remove(&number) {
                call.reply.push(Record::End(end));
                kept.finished.push(call);
            }
        });
    }

    fn unrecorded(&mut self, _: UnrecordedRequest) {}

    fn note(&mut self, text: String) {
        self.update(|kept| kept.note(text));
    }
}
