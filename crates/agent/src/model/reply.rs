//! Reads a model's reply, and checks that it is whole, within limits, and not empty.

use std::sync::{Arc, LazyLock};

use a2alab_capture::Record;
use a2alab_check::{Limits, Options, Reader};
use a2alab_wire::MIB;
use a2alab_wire::decoder::Event;
use a2alab_wire::event::{DefectKind, Delta, Kind, StopReason, Target};
use a2alab_wire::protocols::{Protocol, openai_chat};

use super::reasoning_filter::ReasoningFilter;
use crate::dialogue::{ModelRound, RequestedCall};

const LONGEST_REPLY: usize = 16 * MIB;
const MAX_CALLS: usize = 64;

static OPTIONS: LazyLock<Arc<Options>> = LazyLock::new(|| {
    let limits = Limits {
        event_size: LONGEST_REPLY,
        ..Limits::default()
    };
    Arc::new(Options {
        limits,
        ..Options::default()
    })
});

/// Why a model's reply cannot be used.
#[derive(Debug, thiserror::Error)]
pub(super) enum ReplyError {
    #[error("the model sent an event that is not JSON: {0}")]
    NotJson(String),
    #[error("the model reported an error: {0}")]
    Reported(String),
    #[error("the model sent an event with no `choices`")]
    NoChoices,
    #[error("the model's reply passed {} MiB or {MAX_CALLS} tool calls", LONGEST_REPLY / MIB)]
    TooLarge,
    #[error("the model's reply was cut off at its token limit")]
    TokenLimit,
    #[error("the model's reply was cut off: its finish reason is `{0}`")]
    CutOff(String),
    #[error("the model's reply was cut off: it ended with no finish reason")]
    Unfinished,
    #[error("the model said nothing: its reply was empty")]
    Empty,
}

/// A model's reply as it arrives.
pub(super) struct IncomingReply {
    reader: Reader,
    progress: ReplyProgress,
}

#[derive(Default)]
struct ReplyProgress {
    reasoning_filter: ReasoningFilter,
    has_words: bool,
    /// The bytes of text and tool calls so far.
    size: usize,
    /// How the reply ended, or `None` while it goes on.
    ending: Option<Result<(), ReplyError>>,
}

impl IncomingReply {
    pub fn new() -> Self {
        Self {
            reader: Reader::expecting(Protocol::Other(openai_chat::ID), OPTIONS.clone()),
            progress: ReplyProgress::default(),
        }
    }

    pub fn is_over(&self) -> bool {
        self.progress.ending.is_some()
    }

    /// Reads the next record, and passes new text to `on_text` in pieces that are never empty.
    pub fn feed(&mut self, record: &Record, on_text: &mut impl FnMut(&str)) {
        let progress = &mut self.progress;
        self.reader.feed(record, |event| {
            if progress.ending.is_none() {
                progress.ending = progress.read(event, on_text);
            }
        });
        if self.reader.is_past_limit() {
            progress.ending.get_or_insert(Err(ReplyError::TooLarge));
        }
    }

    /// Returns the finished reply, or the reason why it cannot be used.
    pub fn into_round(self) -> Result<ModelRound, ReplyError> {
        self.progress
            .ending
            .unwrap_or(Err(ReplyError::Unfinished))?;
        let calls = self.reader.tool_calls().iter().map(|call| RequestedCall {
            tool: call.name.clone(),
            arguments: call.arguments.clone(),
            extra_content: call.provider_data.clone(),
            ..RequestedCall::new(call.id.as_deref().unwrap_or_default())
        });
        let calls: Vec<_> = calls.collect();
        if !self.progress.has_words && calls.is_empty() {
            return Err(ReplyError::Empty);
        }
        // Only a reply with calls has to be sent back with its reasoning.
        let reasoning = if calls.is_empty() {
            ""
        } else {
            self.reader.reasoning()
        };
        let text = ReasoningFilter::default().read(&self.reader.answer(&[]));
        Ok(ModelRound {
            text: text.unwrap_or_default(),
            reasoning: reasoning.to_owned(),
            calls,
        })
    }
}

impl ReplyProgress {
    /// Reads one event. Returns how the reply ends, if this event ends it.
    fn read(
        &mut self,
        event: &Event<'_>,
        on_text: &mut impl FnMut(&str),
    ) -> Option<Result<(), ReplyError>> {
        if let Some(error) = error_in(event) {
            return Some(Err(error));
        }
        for delta in event.deltas {
            match delta {
                Delta::Content(content) => {
                    for text in content.parts.iter().filter_map(|part| part.text()) {
                        self.size += text.len();
                        if let Target::Block(_) = content.target {
                            self.emit_text(text, on_text);
                        }
                    }
                }
                Delta::Tool(call) if call.position >= Some(MAX_CALLS) => {
                    return Some(Err(ReplyError::TooLarge));
                }
                Delta::Tool(call) => {
                    self.size += call.arguments.len();
                    self.size += call.provider_data.as_ref().map_or(0, String::len);
                }
                Delta::Finish(reason) if self.size <= LONGEST_REPLY => {
                    return Some(ending_for(*reason, event));
                }
                _ => {}
            }
        }
        (self.size > LONGEST_REPLY).then_some(Err(ReplyError::TooLarge))
    }

    fn emit_text(&mut self, text: &str, on_text: &mut impl FnMut(&str)) {
        if self.has_words {
            on_text(text);
            return;
        }
        if let Some(first_words) = self.reasoning_filter.read(text) {
            self.has_words = true;
            on_text(&first_words);
        }
    }
}

/// Returns the error that an event reports, or the way in which it is malformed.
fn error_in(event: &Event<'_>) -> Option<ReplyError> {
    if let Some(error) = event.error() {
        return Some(ReplyError::Reported(error.message.to_string()));
    }
    for defect in event.defects {
        match defect.kind {
            DefectKind::Limit => return Some(ReplyError::TooLarge),
            DefectKind::Json | DefectKind::Unicode | DefectKind::Truncated => {
                return Some(ReplyError::NotJson(defect.message.clone()));
            }
            _ => {}
        }
    }
    (event.kind != Kind::Chunk).then_some(ReplyError::NoChoices)
}

/// Accepts only the reasons that are known to end a whole reply.
fn ending_for(reason: StopReason, event: &Event<'_>) -> Result<(), ReplyError> {
    match reason {
        StopReason::Stop | StopReason::ToolCalls => Ok(()),
        StopReason::Length => Err(ReplyError::TokenLimit),
        StopReason::ContentFilter | StopReason::Error | StopReason::Other => {
            let written = openai_chat::written_finish_reason(event.text);
            Err(written.map_or(ReplyError::Unfinished, ReplyError::CutOff))
        }
    }
}

#[cfg(test)]
mod tests {
    use a2alab_capture::Chunk;
    use serde_json::{Value, json};

    use super::*;

    fn read(choices: &[Value]) -> (Result<ModelRound, ReplyError>, String) {
        let mut reply = IncomingReply::new();
        let mut emitted = String::new();
        for choice in choices {
            let event = format!("data: {}\n\n", json!({"choices": [choice]}));
            reply.feed(&Record::Chunk(Chunk::new(None, event)), &mut |text| {
                emitted += text;
            });
        }
        (reply.into_round(), emitted)
    }

    #[test]
    fn blank_space_alone_is_no_reply_and_is_never_emitted() {
        let (round, emitted) =
            read(&[json!({"delta": {"content": " \n"}, "finish_reason": "stop"})]);
        assert!(round.unwrap_err().to_string().contains("said nothing"));
        assert_eq!(emitted, "");
    }

    #[test]
    fn a_whole_message_whose_calls_have_no_index_or_id_is_read() {
        let call = |name| json!({"function": {"name": name, "arguments": {"city": "Oslo"}}});
        let message = json!({"content": "Wait.", "tool_calls": [call("a"), call("b")]});
        let (round, emitted) = read(&[json!({"message": message, "finish_reason": "tool_calls"})]);
        let calls = round.unwrap().calls;
        assert_eq!(
            [&emitted, &calls[0].tool, &calls[1].tool],
            ["Wait.", "a", "b"]
        );
        assert_eq!(calls[1].read_arguments().unwrap()["city"], "Oslo");
        assert_ne!(calls[0].id, calls[1].id);
    }

    #[test]
    fn calls_are_told_apart_by_index_or_else_by_id() {
        let piece = |index, id, name, arguments| {
            let function = json!({"name": name, "arguments": arguments});
            json!({"delta": {"tool_calls": [{"index": index, "id": id, "function": function}]}})
        };
        let end = json!({"finish_reason": "tool_calls"});
        let pieces = [
            piece(0, "1", "a", "["),
            piece(1, "2", "b", "{}"),
            piece(0, "1", "a", "]"),
            piece(0, "3", "c", "4"),
            piece(0, "", "", "2"),
            end,
        ];
        let calls = read(&pieces).0.unwrap().calls;
        let written: Vec<_> = calls
            .iter()
            .map(|call| format!("{}{}", call.tool, call.arguments))
            .collect();
        assert_eq!(written, ["a[]", "b{}", "c42"]);
    }

    #[test]
    fn what_a_server_needs_back_with_a_call_is_sent_back() {
        let extra = json!({"google": {"thought_signature": "s"}});
        let call = json!({"id": "1", "function": {"name": "a"}, "extra_content": extra});
        let delta = json!({"reasoning_content": "Hm.", "tool_calls": [call]});
        let (round, emitted) = read(&[json!({"delta": delta, "finish_reason": "tool_calls"})]);
        let sent = crate::model::request::assistant_message(&round.unwrap());
        assert_eq!(
            (
                &sent["reasoning_content"],
                &sent["tool_calls"][0]["extra_content"]
            ),
            (&json!("Hm."), &extra)
        );
        assert_eq!(emitted, "");
    }
}
