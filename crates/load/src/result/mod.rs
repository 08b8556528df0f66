//! The result of a run. It is a stored format: shards merge from it, and `compare` reads it.

mod counts;
mod coverage;
mod document;
mod found;
mod merge;
mod read;
mod series;
mod stages;
mod threshold;
mod times;

pub use counts::{LoadCounts, ProcessUsage, Streams};
pub use coverage::Coverage;
pub use document::{LoadResult, Shards};
pub(crate) use found::LimitKind;
pub use found::{FailureExample, LoadProblems, OwnLimit, RuleCount};
pub use merge::MergeError;
pub use read::ResultReadError;
pub use series::Second;
pub(crate) use series::second_entry;
pub use stages::{AgentLimit, StageResult};
pub use threshold::{Bound, ParseThresholdError, Threshold};
pub(crate) use times::TimeHistogram;
pub use times::Times;
