//! Rules on what a team's conventions require.

pub mod final_answer_flag_missing;
pub mod final_artifact_missing;
pub mod flags_conflict;
pub mod narration_leak;
pub mod nothing_streamed;
pub mod required_artifact_missing;
