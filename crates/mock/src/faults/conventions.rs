//! Faults that break a team's conventions, such as CAIPE's.

use super::edits::STREAMING_RESULT;
use super::rule_fault::{RuleFault, fault};
use crate::script::{ScriptAction, ScriptedChunk};

pub(super) static FAULTS: &[RuleFault] = &[
    fault("required-artifact-missing", |script| {
        script.edit_chunks(|chunk| chunk.name = "draft".into())
    })
    .with_note("this fault shows under conventions that have `required_artifacts: [answer]`"),
    fault("final-answer-flag-missing", |script| {
        script.like_caipe(&[], true)
    }),
    fault("flags-conflict", |script| {
        script.like_caipe(&["is_final_answer", "is_narration"], true)
    }),
    fault("final-artifact-missing", |script| {
        script.like_caipe(&["is_final_answer"], false)
    }),
    fault("nothing-streamed", |script| {
        script.like_caipe(&["is_final_answer"], true);
        for chunk in script.chunks_mut() {
            if *chunk.name == *STREAMING_RESULT {
                chunk.text = "".into();
            }
        }
    }),
    fault("narration-leak", |script| {
        script.like_caipe(&["is_final_answer"], true);
        if let Some(first) = script.chunks_mut().next() {
            first.append = true;
        }
        script.opening.push(
            ScriptAction::Chunk(ScriptedChunk {
                last: false,
                ..ScriptedChunk::whole(STREAMING_RESULT, "I should look at a map first. ")
            })
            .into(),
        );
    }),
];
