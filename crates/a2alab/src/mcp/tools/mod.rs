//! The built-in tools. The first three take the same arguments as Agent Shaker's tools, and use its
//! field names in their results.

mod check;
mod compare;
mod delegate;
mod discover;
mod probe;
mod task_status;
mod trace;

pub use delegate::Delegation;

use super::tool::McpTool;

pub fn all() -> Vec<McpTool> {
    vec![
        McpTool::of::<discover::DiscoverAgent>(),
        McpTool::of::<delegate::DelegateToAgent>(),
        McpTool::of::<task_status::GetTaskStatus>(),
        McpTool::of::<trace::TraceAgent>(),
        McpTool::of::<check::CheckCapture>(),
        McpTool::of::<compare::CompareAgents>(),
        McpTool::of::<probe::ProbeAgent>(),
    ]
}
