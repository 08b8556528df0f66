//! What commands, suites and the dashboard share: traced exchanges, the user's files, signals and
//! exit codes. Nothing here prints.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod capture_file;
mod dropped_task;
mod exit;
pub mod file;
mod file_plan;
mod input;
pub mod open_files;
mod problem;
pub mod replay;
pub mod saved;
pub mod signals;
mod tracer;

pub use capture_file::{CaptureFile, SavedCapture, capture_name, create_private};
pub use exit::Exit;
pub use file_plan::FilePlan;
pub use input::{GREETING, attachment, conventions, parse_address, texts_or_example};
pub use problem::{Problem, reply_problem};
pub use tracer::{AgentLookup, TracedExchange, Tracer};
