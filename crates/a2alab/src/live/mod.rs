//! Shows live exchanges at the terminal.

mod screen;
mod watcher;

use std::path::Path;

use a2alab_check::report::Run;
use a2alab_runner::Problem;
pub use screen::Screen;
pub use watcher::Watcher;

use crate::console::{note, print_problem};

pub fn print_failure(run: &Run) {
    if let Some(failure) = &run.error {
        print_problem(&Problem::new(&failure.message, &failure.help));
    }
}

pub fn note_saved(path: &Path) {
    note(&format!("saved {}", path.display()));
}
