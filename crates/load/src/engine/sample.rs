//! The streams that are kept whole. Failed ones take the places of healthy ones.

use std::sync::{Mutex, MutexGuard, PoisonError};

use a2alab_capture::Record;
use a2alab_wire::MIB;

/// A longer stream is left out, since half of one would get another verdict.
const LARGEST: usize = 8 * MIB;

#[derive(Debug, Default)]
pub struct Sampled {
    pub records: Vec<Record>,
    has_failed: bool,
    size: usize,
}

impl Sampled {
    pub(super) fn push(&mut self, record: &Record) {
        self.size += size_of::<Record>()
            + if let Record::Chunk(chunk) = record {
                chunk.bytes.len()
            } else {
                0
            };
        if self.size > LARGEST {
            self.records = Vec::new()
        } else {
            self.records.push(record.clone())
        }
    }
}

pub struct Sample {
    most: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    under_way: usize,
    kept: Vec<Sampled>,
}

impl Sample {
    pub fn new(most: usize) -> Self {
        Self {
            most,
            state: Mutex::default(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Somewhere to record a stream, while a place could still go to it.
    pub fn begin(&self) -> Option<Box<Sampled>> {
        let mut state = self.state();
        let has_room =
            state.under_way + state.kept.iter().filter(|kept| kept.has_failed).count() < self.most;
        state.under_way += usize::from(has_room);
        has_room.then(Box::default)
    }

    pub fn end(&self, stream: Sampled, has_failed: bool) {
        let mut state = self.state();
        state.under_way -= 1;
        let stream = Sampled {
            has_failed,
            ..stream
        };
        let is_full = state.kept.len() == self.most;
        match state.kept.iter().rposition(|kept| !kept.has_failed) {
            _ if stream.records.is_empty() => {}
            _ if !is_full => state.kept.push(stream),
            Some(healthy) if has_failed => state.kept[healthy] = stream,
            _ => {}
        }
    }

    pub fn take(&self) -> Vec<Sampled> {
        std::mem::take(&mut self.state().kept)
    }
}
