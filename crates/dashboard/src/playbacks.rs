//! Computes a run's playback when the page first asks for it, and caches the latest few.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};

use a2alab_check::Options;
use a2alab_check::playback::Playback;

use crate::call_tree::CallTree;
use crate::exchange::StoredExchange;
use crate::id::Id;
use crate::verdict::Verdict;

/// How many playbacks are cached. Each takes several times the memory of its records.
const CAPACITY: usize = 6;

/// A playback that is computed on first use, outside every lock. Requests that want it at the same
/// time wait for one computation.
type LazyPlayback = LazyLock<Playback, Box<dyn FnOnce() -> Playback + Send>>;

/// The playback of one version of a run.
#[derive(Clone)]
pub(crate) struct CachedPlayback {
    id: Id,
    pub version: u64,
    pub source_notes: Vec<String>,
    pub is_canceled: bool,
    /// `None` while the exchange is under way.
    pub verdict: Option<Arc<Verdict>>,
    pub tree: Option<Arc<CallTree>>,
    pub playback: Arc<LazyPlayback>,
}

/// Holds the playbacks that were used last, the most recent first.
#[derive(Default)]
pub(crate) struct PlaybackCache(VecDeque<CachedPlayback>);

impl PlaybackCache {
    /// Returns the cached playback of run `id` if it is at `min_version` or later, and else a new
    /// one. So a growing run need not be checked again for each request.
    pub fn get_or_new(
        &self,
        id: Id,
        exchange: &StoredExchange,
        min_version: Option<u64>,
        options: &Arc<Options>,
    ) -> CachedPlayback {
        let min_version = min_version.unwrap_or(u64::MAX).min(exchange.version);
        let cached = self
            .0
            .iter()
            .find(|cached| cached.id == id && cached.version >= min_version);
        match cached {
            Some(cached) => cached.clone(),
            None => CachedPlayback::new(id, exchange, options.clone()),
        }
    }

    /// Makes `playback` the most recent, and drops older versions of it and what no longer fits.
    pub fn insert(&mut self, playback: CachedPlayback) {
        self.0.retain(|other| other.id != playback.id);
        self.0.push_front(playback);
        self.0.truncate(CAPACITY);
    }
}

impl CachedPlayback {
    fn new(id: Id, exchange: &StoredExchange, options: Arc<Options>) -> Self {
        let records = exchange.records.clone();
        let finished = exchange.finished.as_ref();
        let verdict = finished.map(|finished| Arc::new(finished.verdict.clone()));
        let findings = verdict.as_ref().map(|verdict| verdict.findings.clone());
        let compute = move || {
            let playback = Playback::new(records, &options);
            match findings {
                Some(findings) => playback.with_findings(findings),
                None => playback,
            }
        };
        let playback = LazyPlayback::new(Box::new(compute));
        Self {
            id,
            version: exchange.version,
            source_notes: exchange.source_notes.clone(),
            is_canceled: exchange.is_canceled,
            verdict,
            tree: finished.and_then(|finished| finished.tree.clone()),
            playback: Arc::new(playback),
        }
    }
}
