//! Queues spans for a thread that sends them in batches, so that a collector holds nothing up.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::thread::JoinHandle;

use a2alab_check::count_of;
use a2alab_check::report::Run;
use a2alab_runner::Problem;
use a2alab_wire::MIB;
use parking_lot::{Condvar, Mutex};
use prost::Message;
use tokio::runtime::Runtime;

use crate::collector::{Collector, ExportError};
use crate::proto::{self, KeyValue, PartialSuccess, Value};
use crate::spans::{self, ServiceSpan, SuiteCase};

const MAX_BATCH_SPANS: usize = 512;
const MAX_BATCH_SIZE: usize = MIB;
/// The most encoded bytes of the spans that wait, for a command that goes on meanwhile.
const MAX_QUEUE_SIZE: usize = 16 * MIB;

/// Sends the spans of the runs that it is given.
pub struct Exporter {
    shared: Arc<Shared>,
    sender: JoinHandle<()>,
    /// The collector's URL, with any credential masked.
    address: String,
    with_content: bool,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<SpanQueue>,
    has_changed: Condvar,
}

/// The spans that wait, and what became of the others.
#[derive(Default)]
struct SpanQueue {
    spans: VecDeque<ServiceSpan>,
    size: usize,
    is_sending: bool,
    is_closed: bool,
    sent: usize,
    lost: usize,
    last_error: Option<ExportError>,
    is_error_new: bool,
    /// What the collector last said of spans that it took.
    warning: Option<String>,
}

impl Exporter {
    /// Starts the thread. Prompts and answers are sent only `with_content`.
    pub fn start(collector: Collector, with_content: bool) -> Result<Self, Problem> {
        let cannot_start = |error: std::io::Error| {
            Problem::new(
                format_args!("cannot start the export: {error}"),
                "check the limits on open files and threads",
            )
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(cannot_start)?;
        let address = collector.address().to_string();
        let shared = Arc::new(Shared::default());
        let for_sender = shared.clone();
        let sender = std::thread::Builder::new()
            .spawn(move || send_until_closed(&for_sender, &collector, runtime))
            .map_err(cannot_start)?;
        Ok(Self {
            shared,
            sender,
            address,
            with_content,
        })
    }

    /// Queues the spans of whole traces, and never waits. If the queue is full, they are lost.
    pub fn offer(&self, runs: &[Run], case: Option<SuiteCase<'_>>) {
        let spans = spans::of_runs(runs, self.with_content, case);
        self.shared.queue.lock().offer(spans);
        self.shared.has_changed.notify_one();
    }

    /// Returns whether any span is still on its way.
    pub fn is_busy(&self) -> bool {
        let queue = self.shared.queue.lock();
        queue.is_sending || !queue.spans.is_empty()
    }

    /// Returns why spans are being lost, once for each new cause.
    pub fn take_problem(&self) -> Option<Problem> {
        let mut queue = self.shared.queue.lock();
        let is_new = std::mem::take(&mut queue.is_error_new);
        let ExportError { cause, help } = queue.last_error.as_ref().filter(|_| is_new)?;
        let message = format!("cannot send spans to {}: {cause}", self.address);
        Some(Problem::new(message, help))
    }

    /// Sends all that waits and the spans of `last_runs`. Returns a note on what was sent, or the
    /// problem if any span was lost.
    pub fn finish(self, last_runs: &[Run]) -> Result<String, Problem> {
        let spans = spans::of_runs(last_runs, self.with_content, None);
        let mut queue = self.shared.queue.lock();
        queue.push(spans);
        queue.is_closed = true;
        drop(queue);
        self.shared.has_changed.notify_one();
        _ = self.sender.join();

        let queue = self.shared.queue.lock();
        let address = &self.address;
        let all = count_of(queue.sent + queue.lost, "span");
        match (&queue.last_error, &queue.warning) {
            (Some(ExportError { cause, help }), _) => Err(Problem::new(
                format_args!(
                    "could not send {} of {all} to {address}: {cause}",
                    queue.lost
                ),
                help,
            )),
            (None, Some(warning)) => Ok(format!("sent {all} to {address}, which warns: {warning}")),
            (None, None) => Ok(format!("sent {all} to {address}")),
        }
    }
}

fn send_until_closed(shared: &Shared, collector: &Collector, runtime: Runtime) {
    while let Some(batch) = shared.next_batch() {
        let count = batch.len();
        let body = request_of(batch).encode_to_vec();
        let outcome = runtime.block_on(collector.send(body.into()));
        shared.queue.lock().count_outcome(count, outcome);
    }
    // A name look-up that hangs must not hold up the exit.
    runtime.shutdown_background();
}

impl Shared {
    /// Waits for spans. Returns `None` once no more will come.
    fn next_batch(&self) -> Option<Vec<ServiceSpan>> {
        let mut queue = self.queue.lock();
        while queue.spans.is_empty() {
            if queue.is_closed {
                return None;
            }
            self.has_changed.wait(&mut queue);
        }
        Some(queue.take_batch())
    }
}

impl SpanQueue {
    fn push(&mut self, spans: Vec<ServiceSpan>) {
        self.size += spans.iter().map(size_of_span).sum::<usize>();
        self.spans.extend(spans);
    }

    fn offer(&mut self, spans: Vec<ServiceSpan>) {
        if self.size < MAX_QUEUE_SIZE {
            self.push(spans);
        } else if !spans.is_empty() {
            self.lost += spans.len();
            // A queue that is full because of a failure has nothing new to tell.
            if self.last_error.is_none() {
                self.fail(ExportError {
                    cause: "it takes spans more slowly than they come".to_owned(),
                    help: "keep captures, and send them later with `a2alab check --otlp`",
                });
            }
        }
    }

    fn take_batch(&mut self) -> Vec<ServiceSpan> {
        let mut batch = Vec::new();
        let mut size = 0;
        while batch.len() < MAX_BATCH_SPANS
            && let Some(next) = self.spans.front().map(size_of_span)
            && (batch.is_empty() || size + next <= MAX_BATCH_SIZE)
        {
            size += next;
            batch.extend(self.spans.pop_front());
        }
        self.size -= size;
        self.is_sending = true;
        batch
    }

    /// Counts what became of a batch of `count` spans.
    fn count_outcome(&mut self, count: usize, outcome: Result<PartialSuccess, ExportError>) {
        self.is_sending = false;
        let partial = match outcome {
            Ok(partial) => partial,
            Err(error) => {
                self.lost += count;
                // At the end, nobody waits for each further batch to fail too.
                if self.is_closed {
                    self.lost += std::mem::take(&mut self.spans).len();
                }
                return self.fail(error);
            }
        };
        let rejected = usize::try_from(partial.rejected_spans).map_or(0, |spans| spans.min(count));
        self.sent += count - rejected;
        self.lost += rejected;
        let reason = Some(partial.error_message).filter(|text| !text.is_empty());
        if rejected > 0 {
            let reason = reason.as_deref().unwrap_or("it gave no reason");
            self.fail(ExportError {
                cause: format!("it rejected them: {reason}"),
                help: "see the collector's log",
            });
        } else if reason.is_some() {
            self.warning = reason;
        }
    }

    fn fail(&mut self, error: ExportError) {
        self.is_error_new |= self.last_error.as_ref() != Some(&error);
        self.last_error = Some(error);
    }
}

fn size_of_span(span: &ServiceSpan) -> usize {
    span.service.len() + span.span.encoded_len()
}

/// Groups spans by the service that was called, which viewers take for their resource.
fn request_of(batch: Vec<ServiceSpan>) -> proto::ExportRequest {
    let mut by_service: BTreeMap<String, Vec<proto::Span>> = BTreeMap::new();
    for ServiceSpan { service, span } in batch {
        by_service.entry(service).or_default().push(span);
    }
    let of_service = |(service, spans)| proto::ResourceSpans {
        resource: Some(proto::Resource {
            attributes: vec![KeyValue::new("service.name", Value::Text(service))],
        }),
        scope_spans: vec![proto::ScopeSpans {
            scope: Some(proto::Scope {
                name: "a2alab".to_owned(),
                version: env!("CARGO_PKG_VERSION").to_owned(),
            }),
            spans,
        }],
    };
    proto::ExportRequest {
        resource_spans: by_service.into_iter().map(of_service).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans(count: usize, size: usize) -> Vec<ServiceSpan> {
        let span = || ServiceSpan {
            service: "s".repeat(size),
            span: proto::Span::default(),
        };
        std::iter::repeat_with(span).take(count).collect()
    }

    #[test]
    fn a_queue_that_nobody_empties_stops_growing_and_counts_what_it_loses() {
        let mut queue = SpanQueue::default();
        for _ in 0..40 {
            queue.offer(spans(2, MIB / 2));
        }
        assert_eq!((queue.size, queue.lost), (MAX_QUEUE_SIZE, 48));
        assert!(queue.is_error_new);
    }

    #[test]
    fn a_batch_is_bounded_in_spans_and_in_bytes() {
        let mut queue = SpanQueue::default();
        queue.push(spans(600, 1));
        queue.push(spans(3, MIB / 2));
        let sizes = [(); 3].map(|()| queue.take_batch().len());
        assert_eq!((sizes, queue.size), ([512, 89, 2], 0));
    }
}
