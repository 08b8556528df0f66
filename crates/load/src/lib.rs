//! Many streams at once, each one judged by every rule.
//!
//! Internal to `a2alab`: nothing here is a stable interface, apart from the JSON of [`LoadResult`].

mod comparison;
mod engine;
mod job;
mod plan;
pub mod result;
mod schedule;
mod script;
mod usage;

pub use comparison::{Difference, LoadComparison};
pub use engine::{Progress, Running, Sampled};
pub use job::Job;
pub use plan::{Mix, Plan, Share};
pub use result::LoadResult;
pub use schedule::{Schedule, Stage, Unit};
pub use script::Script;
pub use usage::Watcher;
