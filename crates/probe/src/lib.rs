//! Tests of an agent's behaviour that one stream cannot show.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod bench;
mod errors;
mod exchange;
mod probes;
mod report;
mod repro;
mod verdict;

pub use bench::{Bench, PushReceiver};
pub use probes::{ALL, Probe};
pub use report::{Outcome, ProbeReport, Probed};
