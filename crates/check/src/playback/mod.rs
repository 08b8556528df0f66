//! Keeps one exchange whole, so that it can be inspected event by event and rewound.

mod index;
mod masking;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use a2alab_capture::{Chunk, End, Ending, Record};
use index::{Checkpoint, EventIndex};

use crate::clients::leave_open;
use crate::options::Options;
use crate::report::{Finding, Run};
use crate::session::Session;
use crate::text::found_secrets::Secrets;
use crate::text::secrets;
use crate::timeline::RowContent;

/// The bytes of one event as they arrived, with credentials masked.
#[derive(Debug, PartialEq)]
pub struct RawEvent {
    /// Their place in the body. `None` if they had to be decoded, or came in a response of their
    /// own.
    pub range: Option<Range<usize>>,
    pub text: String,
}

/// A moment of an exchange.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    /// This long after the request, and before the first event.
    BeforeEvents(Duration),
    /// After this many events, with the response still open.
    After(u32),
    /// The end, or the present if there is no end yet.
    Last,
}

/// A recorded exchange, which can be shown as it stood at any moment.
#[derive(Debug)]
pub struct Playback {
    records: Vec<Record>,
    options: Options,
    index: EventIndex,
    run: Run,
}

impl Playback {
    /// Judges the records. An exchange that has not ended is read up to its last whole event, with
    /// the findings known by then.
    pub fn new(mut records: Vec<Record>, options: &Options) -> Self {
        masking::mask_split_secrets(&mut records);
        let index = EventIndex::new(&records, options.limits.event_size);
        let whole = Options {
            keep_timeline: true,
            ..options.clone()
        };
        let run = match records.last() {
            Some(Record::End(_)) => judge(records.iter().cloned(), whole),
            _ => judge_up_to(&records, index.checkpoints.last(), whole),
        };
        Self {
            records,
            options: options.clone(),
            index,
            run,
        }
    }

    /// Returns the verdict on all the records, with a timeline row for each event.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Replaces its findings with those that it has when it is judged beside other calls.
    pub fn with_findings(mut self, findings: Vec<Finding>) -> Self {
        self.run.findings = findings;
        self
    }

    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// Returns the run as it stood at `moment`, with no findings and no timeline.
    pub fn at(&self, moment: Moment, mirror_clients: bool) -> Run {
        let options = Options {
            keep_timeline: false,
            mirror_clients,
            keep_no_body: self.run.details.past_limit,
            ..self.options.clone()
        };
        let checkpoints = &self.index.checkpoints;
        let mut run = match (moment, self.records.last()) {
            (Moment::BeforeEvents(time), _) => {
                let is_to_come = |record: &Record| matches!(record, Record::Response(head) if head.at > Some(time));
                let count = self.records.iter().position(is_to_come);
                judge_up_to(
                    &self.records[..count.unwrap_or(self.records.len())],
                    None,
                    options,
                )
            }
            (Moment::After(events), _) => {
                let come = &checkpoints[..checkpoints.len().min(events as usize)];
                judge_up_to(&self.records, come.last(), options)
            }
            (Moment::Last, Some(Record::End(_))) => judge(self.records.iter().cloned(), options),
            (Moment::Last, _) => judge_up_to(&self.records, checkpoints.last(), options),
        };
        // The start of a credential does not look like one yet.
        for view in run.clients.iter_mut().flatten() {
            self.mask_fragments(&mut view.text);
        }
        for text in run.text_before_failure.iter_mut().chain([&mut run.answer]) {
            self.mask_fragments(text);
        }
        run.findings.clear();
        run
    }

    /// Returns the bytes of an event. Events count from 1.
    pub fn raw(&self, event: u32) -> Option<RawEvent> {
        let index = (event as usize).checked_sub(1)?;
        let checkpoint = self.index.checkpoints.get(index)?;
        let text = checkpoint
            .decoded
            .clone()
            .unwrap_or_else(|| self.index.text(checkpoint.bytes.clone()));
        let text = match self.run.details.timeline.get(index) {
            Some(entry) if entry.pieces.iter().any(RowContent::has_mask) => {
                masking::masked_like(entry, &text)
            }
            _ => text,
        };
        Some(RawEvent {
            range: checkpoint
                .decoded
                .is_none()
                .then(|| checkpoint.bytes.clone()),
            text: self.masked(text),
        })
    }

    /// Returns the body of a response that has no events to show, such as an error page.
    pub fn unread_body(&self) -> Option<String> {
        let has_entries = !self.run.details.timeline.is_empty();
        (!has_entries).then(|| self.masked(self.index.text(0..self.index.body_length)))
    }

    /// Returns the credentials that the exchange leaked, if there are any.
    fn secrets(&self) -> Option<&Secrets> {
        let secrets = &self.run.details.provenance.as_ref()?.secrets;
        (!secrets.is_empty()).then_some(secrets)
    }

    fn mask_fragments(&self, text: &mut String) {
        if let Some(secrets) = self.secrets() {
            secrets.mask_fragments(text);
        }
    }

    fn masked(&self, mut text: String) -> String {
        secrets::mask(&mut text);
        self.mask_fragments(&mut text);
        text
    }
}

/// Cuts the answer of a run from a [`Playback`] into pieces, each with the number of the event that
/// brought it.
pub fn answer_pieces(run: &Run) -> impl Iterator<Item = (&str, u32)> {
    let pieces = run
        .details
        .provenance
        .iter()
        .flat_map(|provenance| &provenance.pieces);
    pieces.scan(run.answer.as_str(), |rest, &(length, event)| {
        let (piece, after) = rest.split_at_checked(length)?;
        *rest = after;
        Some((piece, event))
    })
}

/// Judges the records. If they have no end, they are judged as far as they go.
fn judge(records: impl Iterator<Item = Record>, options: Options) -> Run {
    let mut session = Session::new(Arc::new(options));
    let mut end = None;
    for record in records {
        match record {
            Record::End(last) => end = Some(last),
            record => {
                session.feed(record);
            }
        }
    }
    session.analysis().keep_provenance();
    if let Some(end) = end {
        return session.end(end);
    }
    let is_answered = session.analysis().reader.is_answered();
    // The verdict would hold the early end against the agent.
    let mut run = Run {
        findings: session.analysis().findings_so_far(),
        error: None,
        ..session.end(End::new(None, Ending::Closed))
    };
    if let Some(views) = &mut run.clients {
        leave_open(views, is_answered);
    }
    run
}

/// Judges the records up to a checkpoint. With none, it judges only the request and the response
/// head.
fn judge_up_to(records: &[Record], checkpoint: Option<&Checkpoint>, options: Options) -> Run {
    let is_head = |record: &&Record| {
        matches!(
            record,
            Record::Card(_) | Record::Request(_) | Record::Response(_)
        )
    };
    let record_count = match checkpoint {
        Some(checkpoint) => checkpoint.record_count,
        None => records.iter().take_while(is_head).count(),
    };
    let mut bytes_left = checkpoint.map_or(0, |checkpoint| checkpoint.body_length);
    let taken = records[..record_count]
        .iter()
        .filter_map(|record| match record {
            Record::Chunk(_) if bytes_left == 0 => None,
            Record::Chunk(chunk) => {
                let bytes = chunk.bytes.slice(..bytes_left.min(chunk.bytes.len()));
                bytes_left -= bytes.len();
                Some(Record::Chunk(Chunk::new(chunk.at, bytes)))
            }
            Record::End(_) => None,
            other => Some(other.clone()),
        });
    judge(taken, options)
}

#[cfg(test)]
mod tests;
