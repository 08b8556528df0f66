//! Tests of an agent's behaviour that one stream cannot show.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod conclusion;
mod context;
mod errors;
mod exchange;
mod probes;
mod report;
mod reproduce;
mod runner;
mod tasks;

pub use context::{ProbeContext, PushReceiver};
pub use probes::{ALL, Probe, UnknownProbe};
pub use report::{ProbeOutcome, ProbeRecord, ProbeReport};
