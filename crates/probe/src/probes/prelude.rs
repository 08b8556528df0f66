//! The imports that most probes need.

pub(super) use a2alab_wire::a2a::error_code::Code;
pub(super) use a2alab_wire::a2a::request::{A2aRequest, Operation, Outgoing, Waiting};
pub(super) use a2alab_wire::state::State;
pub(super) use serde_json::{Value, json};

pub(super) use crate::conclusion::{
    Conclusion, ProbeResult, found_fault, no_task, pass, quote_difference, skip, too_quick,
};
pub(super) use crate::context::{ProbeContext, random_id};
pub(super) use crate::exchange::ProbeExchange;
pub(super) use crate::report::ProbeOutcome;
pub(super) use crate::task_steps::MAX_STORE_LAG;
