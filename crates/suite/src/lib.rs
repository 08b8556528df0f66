//! Runs test suites: starts their services, plays their cases, and checks the replies.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod attempt;
mod baseline;
mod chaos;
mod expectations;
mod file;
mod inner_calls;
mod json_query;
mod loaded;
mod matrix;
mod received;
mod recordings;
pub mod report;
mod runner;
mod secrets;
mod services;
mod variables;
mod variant_run;
pub mod written;

pub use baseline::require_compared;
pub use chaos::{ChaosEvent, ChaosRunner, TrialSelection};
pub use loaded::{LoadedSuite, SuiteOverrides};
pub use recordings::SuiteRecordings;
pub use runner::{SuiteRunner, baseline_names};
pub use variant_run::Variant;
