//! The imports that most probes need.

pub(super) use a2alab_wire::a2a::error_code::Code;
pub(super) use a2alab_wire::a2a::request::{A2aRequest, Outgoing, Waiting};
pub(super) use a2alab_wire::state::State;

pub(super) use crate::conclusion::{
    ProbeResult, found_fault, no_task, pass, quote_difference, skip, too_quick,
};
pub(super) use crate::context::{MAX_STORE_LAG, ProbeContext, random_id};
pub(super) use crate::exchange::ProbeExchange;
pub(super) use crate::report::ProbeOutcome;
