//! Runs many streams against an agent at once, and checks each one with every rule.
//!
//! Internal to `a2alab`: nothing here is a stable interface, apart from the JSON of [`LoadResult`].

mod comparison;
mod engine;
mod job;
mod mix;
mod plan;
pub mod result;
mod schedule;
mod script;
mod share;
mod usage;

pub use comparison::{CompareError, Difference, LoadComparison};
pub use engine::{LoadProgress, LoadRun, SampledStream};
pub use job::KubernetesJob;
pub use mix::ReaderMix;
pub use plan::LoadPlan;
pub use result::LoadResult;
pub use schedule::{ParseStageError, Schedule, Stage, Unit};
pub use script::MessageScript;
pub use share::{ParseShareError, Share};
pub use usage::ProcessMonitor;
