//! Tests of an agent's behaviour that one stream cannot show.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod conclusion;
mod context;
mod errors;
mod exchange;
mod log;
mod probes;
mod report;
mod reproduce;
mod requests;
mod runner;
mod task_steps;
mod tasks;
mod webhook;

pub use context::{ProbeContext, ProbeSettings};
pub use probes::{ALL, Probe, UnknownProbe};
pub use report::{ProbeFinding, ProbeOutcome, ProbeRecord, ProbeReport};
pub use webhook::PushReceiver;
