//! The tools. The first three take the arguments of Agent Shaker's, and use its names in their results.

mod check;
mod compare;
mod delegate;
mod discover;
mod probe;
mod task_status;
mod trace;

pub use delegate::Errand;

use super::tool::Tool;

pub fn all() -> Vec<Tool> {
    vec![
        Tool::of::<discover::Discover>(),
        Tool::of::<delegate::Delegate>(),
        Tool::of::<task_status::TaskStatus>(),
        Tool::of::<trace::Trace>(),
        Tool::of::<check::Check>(),
        Tool::of::<compare::Compare>(),
        Tool::of::<probe::Probe>(),
    ]
}
