//! Faults in how and when the response is delivered.

use std::time::Duration;

use a2alab_http::player::Fault;
use a2alab_wire::frames::write;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, SERVER};

use super::rule_fault::{FaultScope, RuleFault, fault, fault_in};
use crate::script::{ScriptAction, TimedAction};

/// A pause between chunks that keeps a reply that starts late from also looking buffered.
const STEADY_PACE: Duration = Duration::from_millis(30);

pub(super) static FAULTS: &[RuleFault] = &[
    fault("http-status", |script| {
        script.status = StatusCode::INTERNAL_SERVER_ERROR
    }),
    fault("connection-cut", |script| {
        script.inject(Fault::Header(SERVER, "envoy"));
        script.break_off(ScriptAction::Cut);
    }),
    fault("content-type", |script| {
        script.inject(Fault::Header(CONTENT_TYPE, "text/plain"))
    }),
    fault_in(FaultScope::Deltas, "buffered-stream", |script| {
        for timed in script.actions_mut() {
            timed.wait = Duration::ZERO;
        }
        script.stall(0..1, Duration::from_millis(1500));
    }),
    fault_in(FaultScope::Anywhere, "slow-first-content", |script| {
        script.stall(0..1000, STEADY_PACE);
        script.stall(0..1, Duration::from_secs(6));
    }),
    fault_in(FaultScope::Anywhere, "slow-total", |script| {
        let count = script.chunks.len().max(1);
        script.stall(0..count, Duration::from_secs(21) / count as u32);
    }),
    fault_in(FaultScope::Anywhere, "stall", |script| {
        let middle = script.chunks.len() / 2;
        script.stall(middle..middle + 1, Duration::from_secs(11));
    }),
    fault("stream-not-closed", |script| {
        script.closing.push(TimedAction {
            wait: Duration::from_secs(600),
            ..ScriptAction::Raw(write::comment("bye")).into()
        })
    }),
];
