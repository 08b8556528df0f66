//! Works out a run's playback when it is first looked at, and keeps the latest few.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use a2alab_check::playback::Playback;
use a2alab_runner::Problem;

use super::board::{Board, Id};

/// A playback takes several times the memory of its records.
const KEPT: usize = 6;

/// The requests that want the same playback at once wait for one computation.
pub type Lazy = LazyLock<Playback, Box<dyn FnOnce() -> Playback + Send>>;

#[derive(Clone)]
pub struct Played {
    pub id: Id,
    pub version: u64,
    pub playback: Arc<Lazy>,
}

#[derive(Default)]
pub struct Playbacks(Mutex<VecDeque<Played>>);

impl Board {
    /// At least as new as `version`, or else the newest. A growing run need not be judged for each request.
    pub fn played(&self, id: Id, version: Option<u64>) -> Result<Played, Problem> {
        let mut kept = self
            .playbacks
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let played = self.read(|contents| {
            let tape = contents.tape(id)?;
            let wanted = version.unwrap_or(u64::MAX).min(tape.version);
            let known = kept
                .iter()
                .find(|played| played.id == id && played.version >= wanted);
            Ok::<_, Problem>(known.cloned().unwrap_or_else(|| {
                let (records, options) = (tape.records.clone(), self.options.clone());
                let playback = Arc::new(Lazy::new(Box::new(move || {
                    Playback::new(records, &options)
                })));
                Played {
                    id,
                    version: tape.version,
                    playback,
                }
            }))
        })?;
        kept.retain(|other| other.id != id);
        kept.push_front(played.clone());
        kept.truncate(KEPT);
        Ok(played)
    }
}
