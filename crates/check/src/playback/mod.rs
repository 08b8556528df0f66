//! One exchange kept whole, so that it can be looked at event by event and wound back.

mod index;

use std::ops::Range;
use std::sync::Arc;

use a2alab_capture::{Chunk, End, Ending, Record};
use index::{Index, Stop};

use crate::clients::FINAL_TASK;
use crate::options::Options;
use crate::report::Run;
use crate::session::Session;
use crate::text::secrets;
use crate::text::secrets::Secrets;

/// Bytes as they came, with credentials masked.
#[derive(Debug, PartialEq)]
pub struct Raw {
    /// Where they stand in the body. `None` if they had to be decoded, or came in a reply of their own.
    pub range: Option<Range<usize>>,
    pub text: String,
}

#[derive(Debug)]
pub struct Playback {
    records: Vec<Record>,
    options: Options,
    index: Index,
    run: Run,
}

impl Playback {
    /// An exchange that has not ended is read up to its last whole event, with the findings known by then.
    pub fn new(records: Vec<Record>, options: &Options) -> Self {
        let index = Index::new(&records, options.limits.event_size);
        let whole = Options {
            keep_entries: true,
            ..options.clone()
        };
        let run = match records.last() {
            Some(Record::End(_)) => judge(records.iter().cloned(), whole),
            _ => judge_so_far(&records, index.stops.last(), whole),
        };
        Self {
            records,
            options: options.clone(),
            index,
            run,
        }
    }

    /// It has its entries.
    pub fn run(&self) -> &Run {
        &self.run
    }

    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// The run as it stood once `events` events had come, with no findings and no entries.
    pub fn after(&self, events: u32, mirror_clients: bool) -> Run {
        let options = Options {
            keep_entries: false,
            mirror_clients,
            ..self.options.clone()
        };
        let stops = &self.index.stops[..self.index.stops.len().min(events as usize)];
        let mut run = match self.records.last() {
            Some(Record::End(_)) if events >= self.run.events => {
                judge(self.records.iter().cloned(), options)
            }
            _ => judge_so_far(&self.records, stops.last(), options),
        };
        // The start of a credential does not look like one yet.
        let shown = run.clients.iter_mut().flatten().map(|view| &mut view.text);
        shown
            .chain([&mut run.answer])
            .for_each(|text| self.mask_fragments(text));
        run.findings.clear();
        run
    }

    /// What brought an event. Events count from 1.
    pub fn raw(&self, event: u32) -> Option<Raw> {
        let index = (event as usize).checked_sub(1)?;
        let stop = self.index.stops.get(index)?;
        let text = stop
            .decoded
            .clone()
            .unwrap_or_else(|| self.index.text(stop.bytes.clone()));
        let text = match self.run.details.entries.get(index) {
            Some(entry) if self.secrets().is_some() => index::masked_like(entry, text),
            _ => text,
        };
        Some(Raw {
            range: stop.decoded.is_none().then(|| stop.bytes.clone()),
            text: self.masked(text),
        })
    }

    /// The body of a response that has no entries to show, such as an error page.
    pub fn unread_body(&self) -> Option<String> {
        let has_entries = !self.run.details.entries.is_empty();
        (!has_entries).then(|| self.masked(self.index.text(0..self.index.body.len())))
    }

    fn secrets(&self) -> Option<&Secrets> {
        Some(&self.run.details.provenance.as_ref()?.secrets).filter(|secrets| !secrets.is_empty())
    }

    fn mask_fragments(&self, text: &mut String) {
        self.secrets()
            .inspect(|secrets| secrets.mask_fragments(text));
    }

    fn masked(&self, mut text: String) -> String {
        secrets::mask(&mut text);
        self.mask_fragments(&mut text);
        text
    }
}

/// The answer of a run from a [`Playback`], cut into the pieces that each event brought.
pub fn answer_pieces(run: &Run) -> impl Iterator<Item = (&str, u32)> {
    let pieces = run
        .details
        .provenance
        .iter()
        .flat_map(|provenance| &provenance.pieces);
    pieces.scan(run.answer.as_str(), |rest, &(length, event)| {
        let piece;
        (piece, *rest) = rest.split_at_checked(length)?;
        Some((piece, event))
    })
}

/// Records with no end are judged as far as they go.
fn judge(records: impl Iterator<Item = Record>, options: Options) -> Run {
    let (mut session, mut end) = (Session::new(Arc::new(options)), None);
    for record in records {
        match record {
            Record::End(own) => end = Some(own),
            record => _ = session.feed(record),
        }
    }
    session.analysis().keep_provenance();
    match end {
        Some(end) => session.end(end),
        // The verdict would hold the early end against the agent.
        None => Run {
            findings: session.analysis().findings_so_far(),
            error: None,
            ..session.end(End::new(None, Ending::Closed))
        },
    }
}

fn judge_so_far(records: &[Record], stop: Option<&Stop>, options: Options) -> Run {
    let is_head = |record: &&Record| {
        matches!(
            record,
            Record::Card(_) | Record::Request(_) | Record::Response(_)
        )
    };
    let head = || records.iter().take_while(is_head).count();
    let (count, mut room) = stop.map_or_else(|| (head(), 0), |stop| (stop.records, stop.body));
    let taken = records[..count].iter().filter_map(|record| match record {
        Record::Chunk(_) if room == 0 => None,
        Record::Chunk(chunk) => {
            let bytes = chunk.bytes.slice(..room.min(chunk.bytes.len()));
            room -= bytes.len();
            Some(Record::Chunk(Chunk::new(chunk.at, bytes)))
        }
        Record::End(_) => None,
        other => Some(other.clone()),
    });
    let mut run = judge(taken, options);
    run.clients
        .iter_mut()
        .flatten()
        .filter(|view| view.client == FINAL_TASK)
        .for_each(|view| view.text.clear());
    run
}

#[cfg(test)]
mod tests;
