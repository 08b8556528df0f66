//! Test suites: services that are started, cases that are played against them, and what is expected.
//!
//! Internal to `a2alab`: nothing here is a stable interface.

mod attempt;
mod baseline;
mod expectations;
pub mod file;
mod plan;
pub mod report;
mod runner;
mod services;
mod variables;

pub use plan::{Overrides, Plan};
pub use runner::Runner;
