//! Keeps the records of a few whole streams, and prefers failed streams to healthy ones.

use a2alab_capture::Record;
use a2alab_wire::MIB;
use parking_lot::Mutex;

/// The size of the largest stream that is kept. A longer one is left out whole, since a part of it
/// would get another verdict.
const MAX_STREAM_SIZE: usize = 8 * MIB;

/// The records of one sampled stream.
#[derive(Debug, Default)]
pub struct SampledStream {
    pub records: Vec<Record>,
    has_failed: bool,
    size: usize,
}

impl SampledStream {
    pub(super) fn push(&mut self, record: &Record) {
        self.size += size_of::<Record>();
        if let Record::Chunk(chunk) | Record::Poll(chunk) = record {
            self.size += chunk.bytes.len();
        }
        if self.size > MAX_STREAM_SIZE {
            self.records = Vec::new();
        } else {
            self.records.push(record.clone());
        }
    }
}

/// Chooses which streams are recorded, and holds those that are kept.
pub struct Sampler {
    capacity: usize,
    state: Mutex<SamplerState>,
}

#[derive(Default)]
struct SamplerState {
    /// The number of open streams that are being recorded.
    recording: usize,
    kept: Vec<SampledStream>,
}

impl Sampler {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            state: Mutex::default(),
        }
    }

    /// Returns a buffer to record a new stream in, if the sample could still have room for it.
    pub fn begin(&self) -> Option<Box<SampledStream>> {
        let mut state = self.state.lock();
        let failed = state.kept.iter().filter(|kept| kept.has_failed).count();
        if state.recording + failed >= self.capacity {
            return None;
        }
        state.recording += 1;
        Some(Box::default())
    }

    /// Keeps a stream that has ended if there is room, or if it failed and a healthy one can go.
    pub fn end(&self, mut stream: SampledStream, has_failed: bool) {
        stream.has_failed = has_failed;
        let mut state = self.state.lock();
        state.recording -= 1;
        if stream.records.is_empty() {
            return;
        }
        if state.kept.len() < self.capacity {
            state.kept.push(stream);
        } else if has_failed
            && let Some(healthy) = state.kept.iter_mut().rfind(|kept| !kept.has_failed)
        {
            *healthy = stream;
        }
    }

    /// Takes the streams that were kept.
    pub fn take(&self) -> Vec<SampledStream> {
        std::mem::take(&mut self.state.lock().kept)
    }
}
