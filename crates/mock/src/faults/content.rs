//! Faults in the artifacts, and in the text of the answer.

use a2alab_wire::state::State;

use super::rule_fault::{FaultScope, RuleFault, fault, fault_in};
use crate::script::{ANSWER, ChunkContent, ScriptAction, ScriptedChunk};

pub(super) static FAULTS: &[RuleFault] = &[
    fault("append-without-artifact", |script| {
        script.edit_chunks(|chunk| chunk.append = true)
    }),
    fault("chunk-after-last", |script| {
        script.push_chunk(ScriptedChunk {
            append: true,
            ..ScriptedChunk::whole("answer", " Source: the atlas.")
        })
    }),
    fault("last-chunk-missing", |script| {
        script.edit_chunks(|chunk| chunk.last = false)
    }),
    fault("chunks-overwritten", |script| {
        script.edit_chunks(|chunk| chunk.append = false)
    }),
    fault_in(FaultScope::Deltas, "cumulative-append", |script| {
        let texts = script.texts();
        // The output grows with the square of the chunks, so a long reply is cut short.
        script.say((1..=texts.len().min(200)).map(|count| {
            texts[..count]
                .iter()
                .map(ChunkContent::fixed)
                .collect::<String>()
        }));
    }),
    fault("artifact-per-chunk", |script| {
        for (serial, chunk) in script.chunks_mut().enumerate() {
            chunk.serial = serial;
            chunk.append = false;
            chunk.last = true;
        }
    }),
    fault_in(FaultScope::Deltas, "repeated-chunk", |script| {
        script.rewrite(|texts| {
            texts
                .into_iter()
                .flat_map(|text| [text.clone(), text])
                .collect()
        })
    }),
    fault("answer-misplaced", |script| {
        for timed in &mut script.chunks {
            if let ScriptAction::Chunk(chunk) = &timed.action {
                timed.action =
                    ScriptAction::Status(State::Working, Some(chunk.text.fixed().to_owned()));
            }
        }
    }),
    fault("ambiguous-text", |script| {
        let token = |text: &str| ScriptAction::Status(State::Working, Some(text.to_owned())).into();
        script.chunks = vec![token("1"), token("1.")];
        script.closing = vec![ScriptAction::Status(State::Canceled, None).into()];
    }),
    fault_in(FaultScope::Anywhere, "empty-answer", |script| {
        script.chunks.clear()
    }),
    fault_in(FaultScope::Anywhere, "answer-cut-short", |script| {
        script.suffix(" The city is best known for the")
    }),
    fault_in(FaultScope::Deltas, "whitespace-lost", |script| {
        script.say(ANSWER.split(' '))
    }),
    fault_in(FaultScope::Anywhere, "duplicate-answer", |script| {
        let whole = script.answer();
        script.suffix(&whole);
    }),
    fault("answer-mismatch", |script| {
        let without_one: String = script
            .texts()
            .iter()
            .enumerate()
            .filter(|(index, _)| *index != 3)
            .map(|(_, text)| text.fixed())
            .collect();
        script.edit_chunks(|chunk| chunk.last = false);
        script.push_chunk(ScriptedChunk::whole("answer", without_one));
    }),
    fault_in(FaultScope::Anywhere, "echoed-prompt", |script| {
        script.prefix([ChunkContent::Prompt, "\n".into()])
    }),
    fault_in(FaultScope::Anywhere, "marker-leak", |script| {
        script.prefix(["[FINAL", " ANSWER] "])
    }),
    fault_in(FaultScope::Anywhere, "metadata-leak", |script| {
        script.suffix("\n\nis_task_complete=True require_user_input=False")
    }),
    fault_in(FaultScope::Anywhere, "reasoning-leak", |script| {
        script.prefix(["<think>", "The user wants a capital city.", "</think>\n"])
    }),
    fault_in(FaultScope::Anywhere, "error-as-answer", |script| {
        script.say(["Error code: 429 - {'error': {'message': 'Rate limit reached', 'type': 'rate_limit_error'}}"])
    }),
    fault_in(FaultScope::Anywhere, "broken-unicode", |script| {
        script.suffix(" Troms\u{fffd}\u{fffd} is further north.")
    }),
    fault_in(FaultScope::Anywhere, "secret-leak", |script| {
        script.prefix([
            "Using the key sk-proj-FAKE0made0up0",
            "for0the0mock0agent. ",
        ])
    }),
    fault_in(FaultScope::Anywhere, "cross-talk", |script| {
        script.prefix(["Your word is nonce-0000", "0000-0t1. "])
    }),
    fault_in(FaultScope::Anywhere, "glued-narration", |script| {
        script.prefix(["Let me check the atlas.", "Here is what I found. "])
    }),
];
