//! Shows live exchanges at the terminal.

mod screen;
mod tracer;

use a2alab_check::report::Run;
use a2alab_runner::{Problem, SavedCapture};
pub use screen::Screen;
pub use tracer::LiveTracer;

use crate::console::{note, print_problem};

/// Prints the error that ended a run, if there was one.
pub fn print_failure(run: &Run) {
    if let Some(failure) = &run.error {
        print_problem(&Problem::from(failure));
    }
}

pub fn note_saved(capture: &SavedCapture) {
    note(&capture.to_string());
}
