//! One way to break the built-in reply for each rule, as real agents break theirs.

use std::time::Duration;

use a2alab_wire::a2a::{Binding, Version};
use a2alab_wire::protocols::Protocol;
use a2alab_wire::state::State;
use axum::http::StatusCode;

use super::edits::STREAMING_RESULT;
use super::script::{Action, Beat, Chunk, Script, Text};
use crate::Dialect;

pub(super) const FEWEST_CHUNKS: u32 = 8;
/// Slow enough that a reply after a long pause does not also look buffered.
const STEADY_PACE: Duration = Duration::from_millis(30);

#[derive(Debug)]
pub struct RuleFault {
    /// The rule that reports it.
    pub rule: &'static str,
    pub(super) scope: Scope,
    pub(super) plant: fn(&mut Script),
}

impl RuleFault {
    pub fn for_rule(rule: &str) -> Option<&'static Self> {
        FAULTS.iter().find(|fault| fault.rule == rule)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Scope {
    Anywhere,
    /// Not in Agent Shaker, which sends its answer in one piece.
    Deltas,
    /// Not in Nova, which has no tasks.
    Tasks,
    A2a,
    JsonRpc,
    Before10,
}

impl Scope {
    pub fn includes(self, speech: Protocol) -> bool {
        match (self, speech.a2a()) {
            (Self::Anywhere, _) => true,
            (Self::Deltas, _) => speech != Dialect::Shaker.protocol(),
            (Self::Tasks, _) => speech != Dialect::Nova.protocol(),
            (_, None) => false,
            (Self::A2a, _) => true,
            (Self::JsonRpc, Some(protocol)) => protocol.binding == Binding::JsonRpc,
            (Self::Before10, Some(protocol)) => protocol.version < Version::V10,
        }
    }

    pub fn described(self) -> &'static str {
        match self {
            Self::Anywhere | Self::A2a => "A2A",
            Self::Deltas => "A2A and Nova",
            Self::Tasks => "A2A and Agent Shaker",
            Self::JsonRpc => "JSON-RPC",
            Self::Before10 => "A2A 0.2 and 0.3",
        }
    }
}

const fn fault(rule: &'static str, plant: fn(&mut Script)) -> RuleFault {
    RuleFault {
        rule,
        scope: Scope::A2a,
        plant,
    }
}

const fn fault_in(scope: Scope, rule: &'static str, plant: fn(&mut Script)) -> RuleFault {
    RuleFault { rule, scope, plant }
}

pub static FAULTS: &[RuleFault] = &[
    fault("sse-framing", |s| {
        s.tamper_with_chunks(|frame| frame.replace("\n\n", "\n"))
    }),
    fault("invalid-json", |s| {
        s.closing
            .push(Action::Raw("data: [DONE]\n\n".into()).into())
    }),
    fault("truncated-stream", |s| {
        s.tamper_with_end(|frame| frame[..frame.floor_char_boundary(frame.len() / 2)].to_owned())
    }),
    fault("limit-exceeded", |s| {
        s.tamper_with_end(|frame| {
            frame.replace(
                r#""status":"#,
                &format!(
                    r#""metadata":{{"a":{}{}}},"status":"#,
                    "[".repeat(200),
                    "]".repeat(200)
                ),
            )
        });
    }),
    fault_in(Scope::JsonRpc, "rpc-envelope", |s| {
        s.tamper_with_chunks(|frame| frame.replace(r#""jsonrpc":"2.0","#, ""))
    }),
    fault_in(Scope::JsonRpc, "rpc-id-mismatch", |s| {
        s.tamper_with_chunks(with_another_id)
    }),
    fault_in(Scope::Deltas, "rpc-error", |s| {
        s.break_off(Action::Error("Internal error".into()))
    }),
    fault("schema", |s| {
        s.tamper_with_chunks(|frame| frame.replace(r#""artifactId":"#, r#""id":"#))
    }),
    fault("unknown-state", |s| {
        s.opening.push(tampered(working(), |frame| {
            frame
                .replace("\"working\"", "\"in_progress\"")
                .replace("_WORKING", "_IN_PROGRESS")
        }))
    }),
    fault("mixed-versions", |s| {
        s.opening.push(tampered(working(), |frame| {
            match frame.contains("TASK_STATE_WORKING") {
                true => frame.replace("TASK_STATE_WORKING", "working"),
                false => frame.replace("\"working\"", "\"TASK_STATE_WORKING\""),
            }
        }))
    }),
    fault("first-event", |s| {
        s.opening
            .retain(|beat| !matches!(beat.action, Action::Task))
    }),
    fault("stray-message", |s| {
        s.opening
            .push(Action::Message("Looking that up.".into()).into())
    }),
    fault("task-id-changed", |s| {
        s.tamper_with_chunks(|frame| frame.replace(r#""taskId":""#, r#""taskId":"sub-"#))
    }),
    fault("context-id-changed", |s| {
        s.tamper_with_chunks(|frame| frame.replace(r#""contextId":""#, r#""contextId":"sub-"#))
    }),
    fault("no-terminal-state", |s| s.closing.clear()),
    fault("event-after-terminal", |s| s.closing.extend(s.chunks.pop())),
    fault_in(Scope::Before10, "final-flag", |s| {
        s.tamper_with_end(|frame| frame.replace(r#""final":true"#, r#""final":false"#))
    }),
    fault_in(Scope::Tasks, "task-failed", |s| {
        s.break_off(Action::Status(
            State::Failed,
            Some("The model stopped responding.".into()),
        ))
    }),
    fault("append-without-artifact", |s| {
        s.each_chunk().for_each(|chunk| chunk.append = true)
    }),
    fault("chunk-after-last", |s| {
        s.then(Chunk {
            append: true,
            ..Chunk::whole("answer", " Source: the atlas.")
        })
    }),
    fault("last-chunk-missing", |s| {
        s.each_chunk().for_each(|chunk| chunk.last = false)
    }),
    fault("chunks-overwritten", |s| {
        s.each_chunk().for_each(|chunk| chunk.append = false)
    }),
    fault_in(Scope::Deltas, "cumulative-append", |s| {
        let texts = s.texts();
        // The output grows with the square of the chunks, so a long reply is cut short.
        s.say(
            (1..=texts.len().min(200))
                .map(|count| texts[..count].iter().map(Text::fixed).collect::<String>()),
        );
    }),
    fault("artifact-per-chunk", |s| {
        s.each_chunk().enumerate().for_each(|(serial, chunk)| {
            (chunk.serial, chunk.append, chunk.last) = (serial, false, true)
        });
    }),
    fault_in(Scope::Deltas, "repeated-chunk", |s| {
        s.rewrite(|texts| {
            texts
                .into_iter()
                .flat_map(|text| [text.clone(), text])
                .collect()
        })
    }),
    fault("answer-misplaced", |s| {
        for beat in &mut s.chunks {
            if let Action::Chunk(chunk) = &beat.action {
                beat.action = Action::Status(State::Working, Some(chunk.text.fixed().to_owned()));
            }
        }
    }),
    fault("ambiguous-text", |s| {
        let token = |text: &str| Action::Status(State::Working, Some(text.to_owned())).into();
        s.chunks = vec![token("1"), token("1.")];
        s.closing = vec![Action::Status(State::Canceled, None).into()];
    }),
    fault_in(Scope::Anywhere, "empty-answer", |s| s.chunks.clear()),
    fault_in(Scope::Anywhere, "duplicate-answer", |s| {
        let whole = s.answer();
        s.suffix(&whole);
    }),
    fault("answer-mismatch", |s| {
        let without_one: String = s
            .texts()
            .iter()
            .enumerate()
            .filter(|(index, _)| *index != 3)
            .map(|(_, text)| text.fixed())
            .collect();
        s.each_chunk().for_each(|chunk| chunk.last = false);
        s.then(Chunk::whole("answer", without_one));
    }),
    fault_in(Scope::Anywhere, "echoed-prompt", |s| {
        s.prefix([Text::Prompt, "\n".into()])
    }),
    fault_in(Scope::Anywhere, "marker-leak", |s| {
        s.prefix(["[FINAL", " ANSWER] "])
    }),
    fault_in(Scope::Anywhere, "metadata-leak", |s| {
        s.suffix("\n\nis_task_complete=True require_user_input=False")
    }),
    fault_in(Scope::Anywhere, "reasoning-leak", |s| {
        s.prefix(["<think>", "The user wants a capital city.", "</think>\n"])
    }),
    fault_in(Scope::Anywhere, "error-as-answer", |s| {
        s.say(["Error code: 429 - {'error': {'message': 'Rate limit reached', 'type': 'rate_limit_error'}}"])
    }),
    fault_in(Scope::Anywhere, "broken-unicode", |s| {
        s.suffix(" Troms\u{fffd}\u{fffd} is further north.")
    }),
    fault_in(Scope::Anywhere, "secret-leak", |s| {
        s.prefix([
            "Using the key sk-proj-FAKE0made0up0",
            "for0the0mock0agent. ",
        ])
    }),
    fault_in(Scope::Anywhere, "cross-talk", |s| {
        s.prefix(["Your word is nonce-0000", "0000-0t1. "])
    }),
    fault_in(Scope::Anywhere, "glued-narration", |s| {
        s.prefix(["Let me check the atlas.", "Here is what I found. "])
    }),
    fault("http-status", |s| {
        s.status = StatusCode::INTERNAL_SERVER_ERROR
    }),
    fault("content-type", |s| s.media_type = "text/plain"),
    fault_in(Scope::Deltas, "buffered-stream", |s| {
        s.beats_mut().for_each(|beat| beat.wait = Duration::ZERO);
        s.pause_before_chunk(0, Duration::from_millis(1500));
    }),
    fault_in(Scope::Anywhere, "slow-first-content", |s| {
        s.chunks
            .iter_mut()
            .take(1000)
            .for_each(|beat| beat.wait = beat.wait.max(STEADY_PACE));
        s.pause_before_chunk(0, Duration::from_secs(6));
    }),
    fault_in(Scope::Anywhere, "slow-total", |s| {
        let pace = Duration::from_secs(21) / s.chunks.len().max(1) as u32;
        s.chunks
            .iter_mut()
            .for_each(|beat| beat.wait = beat.wait.max(pace));
    }),
    fault_in(Scope::Anywhere, "stall", |s| {
        s.pause_before_chunk(s.chunks.len() / 2, Duration::from_secs(11))
    }),
    fault("stream-not-closed", |s| {
        s.closing.push(Beat {
            wait: Duration::from_secs(600),
            ..Action::Raw(": bye\n\n".into()).into()
        })
    }),
    fault("required-artifact-missing", |s| {
        s.each_chunk().for_each(|chunk| chunk.name = "draft".into())
    }),
    fault("final-answer-flag-missing", |s| s.like_caipe(&[], true)),
    fault("flags-conflict", |s| {
        s.like_caipe(&["is_final_answer", "is_narration"], true)
    }),
    fault("final-artifact-missing", |s| {
        s.like_caipe(&["is_final_answer"], false)
    }),
    fault("nothing-streamed", |s| {
        s.like_caipe(&["is_final_answer"], true);
        s.each_chunk()
            .filter(|chunk| *chunk.name == *STREAMING_RESULT)
            .for_each(|chunk| chunk.text = "".into());
    }),
    fault("narration-leak", |s| {
        s.like_caipe(&["is_final_answer"], true);
        s.each_chunk().take(1).for_each(|chunk| chunk.append = true);
        s.opening.push(
            Action::Chunk(Chunk {
                last: false,
                ..Chunk::whole(STREAMING_RESULT, "I should look at a map first. ")
            })
            .into(),
        );
    }),
];

fn working() -> Action {
    Action::Status(State::Working, None)
}

fn tampered(action: Action, tamper: fn(&str) -> String) -> Beat {
    Beat {
        tamper: Some(tamper),
        ..action.into()
    }
}

fn with_another_id(frame: &str) -> String {
    let result = frame.find(r#""result":"#).map_or(frame, |at| &frame[at..]);
    format!(r#"data: {{"jsonrpc":"2.0","id":"not-the-requests",{result}"#)
}
