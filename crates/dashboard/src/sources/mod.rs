//! The sources of runs: saved traffic, the paths that are watched, and live exchanges.

mod chaos;
mod listing;
mod live;
mod live_capture;
mod retention;
mod saved;
mod watcher;

pub(crate) use live::LiveRecorder;
pub(crate) use saved::{SavedExchanges, read_exchanges};
pub(crate) use watcher::PathWatcher;
