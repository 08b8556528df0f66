//! Faults in the framing, the envelope and the life cycle of a task.

use a2alab_wire::frames::write;
use a2alab_wire::state::State;

use super::rule_fault::{FaultScope, RuleFault, fault, fault_in};
use crate::script::{ScriptAction, TimedAction};

pub(super) static FAULTS: &[RuleFault] = &[
    fault("sse-framing", |script| {
        script.tamper_with_chunks(|frame| frame.replace("\n\n", "\n"))
    }),
    fault("invalid-json", |script| {
        script
            .closing
            .push(ScriptAction::Raw(write::event("[DONE]")).into())
    }),
    fault("truncated-stream", |script| {
        script
            .tamper_with_end(|frame| frame[..frame.floor_char_boundary(frame.len() / 2)].to_owned())
    }),
    fault("limit-exceeded", |script| {
        script.tamper_with_end(with_deep_metadata)
    }),
    fault_in(FaultScope::JsonRpc, "rpc-envelope", |script| {
        script.tamper_with_chunks(|frame| frame.replace(r#""jsonrpc":"2.0","#, ""))
    }),
    fault_in(FaultScope::JsonRpc, "rpc-id-mismatch", |script| {
        script.tamper_with_chunks(with_another_id)
    }),
    fault_in(FaultScope::Deltas, "rpc-error", |script| {
        script.break_off(ScriptAction::Error("Internal error".into()))
    }),
    fault("schema", |script| {
        script.tamper_with_chunks(|frame| frame.replace(r#""artifactId":"#, r#""id":"#))
    }),
    fault("unknown-state", |script| {
        script.opening.push(tampered(working(), |frame| {
            frame
                .replace("\"working\"", "\"in_progress\"")
                .replace("_WORKING", "_IN_PROGRESS")
        }))
    }),
    fault("mixed-versions", |script| {
        script.opening.push(tampered(working(), |frame| {
            if frame.contains("TASK_STATE_WORKING") {
                frame.replace("TASK_STATE_WORKING", "working")
            } else {
                frame.replace("\"working\"", "\"TASK_STATE_WORKING\"")
            }
        }))
    }),
    fault("first-event", |script| {
        script
            .opening
            .retain(|timed| !matches!(timed.action, ScriptAction::Task))
    }),
    fault("stray-message", |script| {
        script
            .opening
            .push(ScriptAction::Message("Looking that up.".into()).into())
    }),
    fault("task-id-changed", |script| {
        script.tamper_with_chunks(|frame| frame.replace(r#""taskId":""#, r#""taskId":"sub-"#))
    }),
    fault("context-id-changed", |script| {
        script.tamper_with_chunks(|frame| frame.replace(r#""contextId":""#, r#""contextId":"sub-"#))
    }),
    fault("no-terminal-state", |script| script.closing.clear()),
    fault("event-after-terminal", |script| {
        script.closing.extend(script.chunks.pop())
    }),
    fault_in(FaultScope::Before10, "final-flag", |script| {
        script.tamper_with_end(|frame| frame.replace(r#""final":true"#, r#""final":false"#))
    }),
    fault_in(FaultScope::Tasks, "task-failed", |script| {
        script.break_off(ScriptAction::Status(
            State::Failed,
            Some("The model stopped responding.".into()),
        ))
    }),
];

fn working() -> ScriptAction {
    ScriptAction::Status(State::Working, None)
}

fn tampered(action: ScriptAction, tamper: fn(&str) -> String) -> TimedAction {
    TimedAction {
        tamper: Some(tamper),
        ..action.into()
    }
}

fn with_another_id(frame: &str) -> String {
    let result = frame.find(r#""result":"#).map_or(frame, |at| &frame[at..]);
    let result = result.trim_end();
    write::event(format!(
        r#"{{"jsonrpc":"2.0","id":"not-the-requests",{result}"#
    ))
}

/// Adds metadata that is nested more deeply than a reader allows.
fn with_deep_metadata(frame: &str) -> String {
    let nested = "[".repeat(200) + &"]".repeat(200);
    let with_metadata = format!(r#""metadata":{{"a":{nested}}},"status":"#);
    frame.replace(r#""status":"#, &with_metadata)
}
