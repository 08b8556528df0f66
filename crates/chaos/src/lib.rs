//! Breaks one call of an agent on purpose, and describes what came of it.
//!
//! A [`FaultInjector`] puts a [`Fault`] into the calls that pass a tap. [`TrialTaps`] switches the
//! taps of a system between recording an untouched run, and replaying its [`Tape`] with one fault.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod fault;
mod injector;
mod replies;
pub mod report;
mod tape;
mod trial_taps;

pub use fault::{Fault, RETRY_AFTER};
pub use injector::{FaultInjector, Target};
pub use tape::{BreakableCall, Tape};
pub use trial_taps::{ReplayedServices, TrialTaps};
