//! The rules. Each is one file, which also holds its page and its tests, and one line below.

mod check;
mod pages;
mod rule;

pub(crate) use check::{Check, EventContext, FinishContext, RequestContext, TextContext};
pub use pages::Pages;
pub use rule::{Group, Rule, UnknownRule};

/// What every rule file needs.
mod prelude {
    pub(super) use a2alab_wire::event::{DefectKind, Kind};
    pub(super) use a2alab_wire::state::State;

    pub(super) use super::rule::declare_rule;
    pub(super) use super::{
        Check, EventContext, FinishContext, Group, RequestContext, Rule, TextContext,
    };
    pub(super) use crate::clients::Harm;
    pub(super) use crate::findings::{Draft, Findings, Tally};
    pub(super) use crate::report::{Excerpt, Severity};
    pub(super) use crate::text::{count_of, quoted, quoted_at_length, seconds, shortened};
}

check::registry! {
    sse_framing,
    invalid_json,
    truncated_stream,
    limit_exceeded,
    rpc_envelope,
    rpc_id_mismatch,
    rpc_error,
    schema,
    unknown_state,
    mixed_versions,
    first_event,
    stray_message,
    task_id_changed,
    context_id_changed,
    no_terminal_state,
    event_after_terminal,
    final_flag,
    task_failed,
    append_without_artifact,
    chunk_after_last,
    last_chunk_missing,
    chunks_overwritten,
    cumulative_append,
    artifact_per_chunk,
    repeated_chunk,
    answer_misplaced,
    empty_answer,
    duplicate_answer,
    answer_mismatch,
    echoed_prompt,
    marker_leak,
    metadata_leak,
    reasoning_leak,
    error_as_answer,
    broken_unicode,
    secret_leak,
    cross_talk,
    glued_narration,
    http_status,
    content_type,
    buffered_stream,
    slow_first_content,
    slow_total,
    stall,
    stream_not_closed,
    required_artifact_missing,
    final_answer_flag_missing,
    flags_conflict,
    final_artifact_missing,
    nothing_streamed,
    narration_leak,
    request_envelope,
    request_schema,
    request_version,
    request_content_type,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_is_documented_and_names_real_causes() {
        for rule in ALL {
            assert!(
                rule.summary().ends_with('.') && !rule.details().is_empty(),
                "{} lacks its page",
                rule.id
            );
            assert!(
                !rule.effect.is_empty() && !rule.fix.is_empty(),
                "{} lacks its advice",
                rule.id
            );
            for cause in rule.hidden_by {
                assert!(
                    !rule.hides(Rule::find(cause).unwrap()),
                    "{} and {cause} hide each other",
                    rule.id
                );
            }
        }
    }
}
