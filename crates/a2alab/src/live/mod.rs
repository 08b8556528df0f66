//! Live exchanges: records go from the client to the capture, the rules and the screen at once.

mod capture_file;
mod screen;
mod tracer;

use std::path::Path;

use a2alab_check::report::Run;
use a2alab_client::Agent;
pub use capture_file::{CaptureFile, capture_name};
pub use screen::Screen;
pub use tracer::Tracer;

use crate::console::note;
use crate::problem::Problem;

pub const GREETING: &str = "Hello! What can you do?";

pub fn texts_or_example(texts: &[String], agent: &Agent) -> Vec<String> {
    let example = agent.card.as_ref().and_then(|card| card.example());
    if texts.is_empty() {
        vec![example.unwrap_or(GREETING).to_owned()]
    } else {
        texts.to_vec()
    }
}

pub fn print_failure(run: &Run) {
    if let Some(failure) = &run.error {
        Problem::new(&failure.message, &failure.help).print();
    }
}

pub fn note_saved(path: &Path) {
    note(&format!("saved {}", path.display()));
}
