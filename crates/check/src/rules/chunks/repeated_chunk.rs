use std::hash::BuildHasher;

use a2alab_wire::decoder::Event;
use a2alab_wire::event::Target;
use a2alab_wire::protocols::Role;
use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::cumulative_append;
use super::double_delivery::{self, Deliveries};
use super::repetition::{
    AskedRepeats, Repeat, RepeatDetector, ends_in_code, find_repeated_run, find_restart, is_refrain,
};
use crate::content::ClassifiedContent;
use crate::rules::content::duplicate_answer;
use crate::rules::prelude::*;
use crate::text::prompt::Prompt;
use crate::transcript::{AnswerSource, Artifact};

declare_rule! {
    /// Content is delivered twice.
    ///
    /// Fires on double delivery: each event comes twice, or the stream or a run of its events comes
    /// again. That is reported in place of its effects, such as `event-after-terminal` and
    /// `duplicate-answer`, and is an error if one of those would be.
    ///
    /// It also fires on the same text under the same SSE id or messageId, on 20 or more characters of
    /// prose twice running, and on an answer that breaks off and starts over.
    ///
    /// Repeated short tokens, repeats that are not adjacent, a chorus, a repeat that the user asked
    /// for, heartbeats, one messageId for many different texts, and a resent snapshot are fine.
    id: "repeated-chunk",
    level: Severity::Warning,
    group: Group::Chunks,
    scope: Scope::Agents,
    harm: Harm::Repeated,
    effect: "words or phrases appear twice",
    fix: "look for a retry, a replay after reconnecting, or two handlers that forward the same chunk",
    hidden_by: &[&cumulative_append::RULE],
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker {
    /// What each SSE id and messageId has come with, by the id's hash.
    ids: HashMap<u64, IdUse>,
    /// The ids that came twice with one text. They count only if they never came with another.
    redelivered: HashMap<u64, Occurrences>,
    artifact_repeats: RepeatDetector,
    message_repeats: RepeatDetector,
    /// Repeats among messages, which count only if the messages turn out to be the answer.
    in_messages: Occurrences,
    last_repeated_message: String,
    deliveries: Deliveries,
    /// What the user's message asks for, once a repeat has made that matter.
    asked: Option<AskedRepeats>,
}

/// The text that an id has come with.
#[derive(Clone, Copy, Debug, PartialEq)]
enum IdUse {
    /// Always the text with this hash.
    OneText(u32),
    /// Several texts, so the id does not identify a chunk.
    SeveralTexts,
}

/// The most redelivered ids that are kept, for an agent that repeats without end.
const MAX_REDELIVERED: usize = 256;

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        self.deliveries.observe(context);
        let event = context.event;
        let is_delta_message = event.kind == Kind::Message
            || (event.kind == Kind::Status && !event.state().is_some_and(State::ends_turn));
        let content = match (event.kind, context.content.artifacts.first()) {
            (Kind::Artifact, Some(update)) => &update.content,
            (Kind::Chunk, Some(update)) if context.detected.role() == Role::Agent => {
                &update.content
            }
            _ if is_delta_message => &context.content.message,
            _ => return,
        };
        let text = &*content.text;
        if text.is_empty() {
            return;
        }
        self.check_ids(context, content, is_delta_message);

        let detector = if is_delta_message {
            &mut self.message_repeats
        } else {
            &mut self.artifact_repeats
        };
        let Some(repeat) = detector.observe(text) else {
            return;
        };
        let so_far = match context.appended() {
            _ if event.kind == Kind::Message => &context.before.messages.text,
            _ if is_delta_message => &context.before.progress.text,
            Some((_, Some(artifact))) => &artifact.text,
            _ => return,
        };
        // Of a snapshot, only what it added is kept as a piece.
        let is_snapshot =
            so_far.piece_from_end(0) != Some(text) || (is_delta_message && so_far.as_str() == text);
        if is_snapshot || self.is_meant(context, repeat, so_far.as_str(), text) {
            return;
        }
        let twice = || match repeat {
            Repeat::Prose => {
                repeat_draft(event, content, "the same chunk is delivered twice in a row")
            }
            Repeat::EachChunk => {
                repeat_draft(event, content, "double delivery: each chunk arrives twice")
                    .fix(double_delivery::FIX)
            }
        };
        if is_delta_message {
            self.in_messages.add(twice);
            text.trim().clone_into(&mut self.last_repeated_message);
        } else {
            findings.report(&RULE, twice);
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let answer = context.answer;
        if let Some(double) = self.deliveries.find_double() {
            return double.report(&answer.text, findings);
        }
        let mut by_id: Vec<_> = self
            .redelivered
            .iter_mut()
            .filter(|(id, _)| self.ids[*id] != IdUse::SeveralTexts)
            .map(|(_, repeats)| repeats)
            .collect();
        by_id.sort_by_key(|repeats| repeats.first_event());

        let came_in_messages = answer.streamed.is_some()
            || matches!(
                answer.source,
                AnswerSource::Progress | AnswerSource::Messages
            );
        if by_id.is_empty() && came_in_messages {
            // A progress note that repeats is a heartbeat; only the answer's own chunks count.
            let is_heartbeat = !answer.text.as_str().contains(&self.last_repeated_message);
            if !is_heartbeat {
                findings.report_all(&RULE, &mut self.in_messages);
            }
        }
        if !findings.has(&RULE) {
            for repeats in by_id {
                findings.report_all(&RULE, repeats);
            }
        }
        if findings.has(&RULE) || findings.has(&duplicate_answer::RULE) {
            return;
        }
        if let Some(at) = find_restart(&answer.text)
            && !context.prompt.asks_for_repeats()
        {
            findings.report(&RULE, || {
                Draft::new("the answer breaks off and starts over")
                    .at_text(&answer.text, at..2 * at, "sent before")
                    .fix(then_the_whole_text!(
                        "when the model is retried, skip what was already sent"
                    ))
            });
        } else if !answer
            .artifacts
            .iter()
            .any(|artifact| artifact.is_source_file())
            && let Some(copy) = find_repeated_run(&answer.text, context.prompt)
        {
            findings.report(&RULE, || {
                Draft::new("double delivery: a run of chunks arrives again").at_text(
                    &answer.text,
                    copy,
                    "sent before",
                )
            });
        }
    }
}

impl Checker {
    /// Returns whether the author meant to repeat `chunk`, with which `so_far` ends.
    fn is_meant(
        &mut self,
        context: &EventContext<'_>,
        repeat: Repeat,
        so_far: &str,
        chunk: &str,
    ) -> bool {
        let asked = *self.asked.get_or_insert_with(|| {
            let sent = context.exchange.prompt.as_deref();
            AskedRepeats::by(&Prompt::new(sent, context.before.prompt.as_deref()))
        });
        let before = &so_far[..so_far.len() - chunk.len()];
        let is_file = context.known_artifact.is_some_and(Artifact::is_source_file);
        ends_in_code(so_far)
            || match repeat {
                Repeat::Prose => is_file || is_refrain(before, chunk, asked),
                Repeat::EachChunk => asked == AskedRepeats::Any,
            }
    }

    /// Records the event's ids, and counts a delta that came before under one of them.
    fn check_ids(
        &mut self,
        context: &EventContext<'_>,
        content: &ClassifiedContent<'_>,
        is_delta_message: bool,
    ) {
        let event = context.event;
        let message_id = match event.message().map(|message| &message.target) {
            Some(Target::Message { id: Some(id), .. }) => *id,
            _ => "",
        };
        let ids = [
            ("SSE id", event.sse_id),
            ("messageId", message_id.as_bytes()),
        ];
        let mut is_counted = false;
        for (name, id) in ids {
            if id.is_empty() {
                continue;
            }
            if let Some(repeats) = self.record_id(name, id, &content.text)
                && !is_counted
                && (is_delta_message || context.appended().is_some())
            {
                repeats.add(|| {
                    let message = format!(
                        "double delivery: the same text arrives again under the same {name}"
                    );
                    repeat_draft(event, content, &message)
                });
                is_counted = true;
            }
        }
    }

    /// Records that an id came with `text`. Returns the id's repeats if it has come with the same
    /// text before.
    fn record_id(&mut self, name: &str, id: &[u8], text: &str) -> Option<&mut Occurrences> {
        let hasher = FixedState::default();
        let key = hasher.hash_one((name, id));
        let this_use = IdUse::OneText(hasher.hash_one(text) as u32);
        let earlier_use = self.ids.insert(key, this_use)?;
        if earlier_use != this_use {
            self.ids.insert(key, IdUse::SeveralTexts);
            return None;
        }
        if self.redelivered.len() >= MAX_REDELIVERED {
            return None;
        }
        Some(self.redelivered.entry(key).or_default())
    }
}

fn repeat_draft(event: &Event<'_>, content: &ClassifiedContent<'_>, message: &str) -> Draft {
    Draft::new(message).at(event, content.span, "sent before")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn each_kind_of_redelivery_is_reported() {
        stream()
            .chunks(&[
                "First,",
                " loosen both valve nuts",
                " loosen both valve nuts",
                " and lift it off its brackets.",
            ])
            .done()
            .fires(&RULE);
        stream()
            .chunks(&["It", "It", " is", " is", " cold", " cold"])
            .done()
            .fires(&RULE);
        stream()
            .chunks(&[
                "The capital of",
                " Norway is",
                "The capital of",
                " Norway is",
                " Oslo.",
            ])
            .done()
            .fires(&RULE);
        let with_id = |stream: Stream| stream.append(" is").edit("data:", "id: 7\ndata:");
        with_id(with_id(stream().artifact("a", "It")))
            .sealed()
            .done()
            .fires(&RULE);
        stream()
            .say(Working, "Busy")
            .say(Working, "Busy")
            .edit("m2", "m1")
            .artifact("a", "Hi")
            .done()
            .fires(&RULE);
    }

    #[test]
    fn tokens_rows_heartbeats_and_shared_ids_are_fine() {
        stream()
            .chunks(&["ha", "ha", "ha", "ha", " very", " very", " good"])
            .done()
            .passes();
        stream()
            .chunks(&[
                "Shifts:\n",
                "| Night | Bottling | None |\n",
                "| Night | Bottling | None |\n",
            ])
            .done()
            .passes();
        let whole = "It is cold in Oslo today.";
        stream()
            .say(Working, "It is")
            .say(Working, whole)
            .say(Working, whole)
            .artifact("a", whole)
            .done()
            .passes();
        let note = "Still working on your request";
        stream()
            .say(Working, note)
            .say(Working, note)
            .say(Working, "It")
            .say(Working, " is.")
            .artifact("a", "It is.")
            .done()
            .passes();
        let shared = stream()
            .say(Working, "ha")
            .say(Working, "ha")
            .edit("m2", "m1")
            .say(Working, "!")
            .edit("m3", "m1");
        shared.artifact("a", "haha!").done().passes();
    }
}
