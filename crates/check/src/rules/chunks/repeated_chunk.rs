use std::hash::BuildHasher;

use a2alab_wire::decoder::Event;
use a2alab_wire::event::Target;
use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::cumulative_append;
use crate::content::ClassifiedContent;
use crate::rules::content::duplicate_answer;
use crate::rules::prelude::*;
use crate::text::code::MarkdownCode;
use crate::text::words::ends_a_sentence;
use crate::transcript::{Source, SourcedText};

declare_rule! {
    /// Content is delivered twice.
    ///
    /// Fires on the same text under the same SSE id or messageId, on the same chunk of 20 or more
    /// characters of prose twice running, on a run of chunks that each come twice, and on an answer
    /// that breaks off and starts over.
    ///
    /// Repeated short tokens, repeats that are not adjacent, heartbeats, one messageId for many
    /// different texts, and a resent snapshot are fine.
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
}

/// The text that an id has come with.
#[derive(Clone, Copy, Debug, PartialEq)]
enum IdUse {
    /// Always the text with this hash.
    OneText(u32),
    /// Several texts, so the id does not identify a chunk.
    SeveralTexts,
}

/// The fewest characters of a text that does not repeat by chance.
const MIN_PROSE_LENGTH: usize = 20;
/// The fewest doubled chunks in a row that show a fault, if they are not prose.
const MIN_PAIRS: u32 = 3;
/// The most ids and chunk borders that are tracked, for an agent that repeats without end.
const MAX_TRACKED: usize = 256;
/// How many bytes at the end of an artifact are searched for an open code block.
const CODE_SEARCH_LENGTH: usize = 4096;

impl Check for Checker {
    fn event(&mut self, context: &EventContext<'_>, findings: &mut Findings) {
        let event = context.event;
        let is_delta_message = event.kind == Kind::Message
            || (event.kind == Kind::Status && !event.state().is_some_and(State::ends_turn));
        let content = match (event.kind, context.content.artifacts.first()) {
            (Kind::Artifact, Some(update)) => &update.content,
            _ if is_delta_message => &context.content.message,
            _ => return,
        };
        let text = &*content.text;
        if text.is_empty() {
            return;
        }
        self.check_ids(context, content, is_delta_message);

        let twice = || repeat_draft(event, content, "the same chunk is delivered twice in a row");
        if is_delta_message {
            let so_far = if event.kind == Kind::Message {
                &context.before.messages.text
            } else {
                &context.before.progress.text
            };
            // Of a snapshot, only what it added is kept as a piece.
            let is_snapshot = so_far.piece_from_end(0) != Some(text) || so_far.as_str() == text;
            if self.message_repeats.observe(text) && !is_snapshot {
                self.in_messages.add(twice);
                text.trim().clone_into(&mut self.last_repeated_message);
            }
        } else if self.artifact_repeats.observe(text)
            && let Some((_, Some(artifact))) = context.appended()
            && artifact.text.piece_from_end(0) == Some(text)
            && !ends_in_code(artifact.text.as_str())
        {
            findings.report(&RULE, twice);
        }
    }

    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let answer = context.answer;
        let mut by_id: Vec<_> = self
            .redelivered
            .iter_mut()
            .filter(|(id, _)| self.ids[*id] != IdUse::SeveralTexts)
            .map(|(_, repeats)| repeats)
            .collect();
        by_id.sort_by_key(|repeats| repeats.first_event());

        let came_in_messages = answer.streamed.is_some()
            || matches!(answer.source, Source::Progress | Source::Messages);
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
        if !findings.has(&RULE)
            && !findings.has(&duplicate_answer::RULE)
            && let Some(at) = find_restart(&answer.text)
        {
            findings.report(&RULE, || {
                Draft::new("the answer breaks off and starts over")
                    .at_text(&answer.text, at..2 * at, "sent before")
                    .fix(then_the_whole_text!(
                        "when the model is retried, skip what was already sent"
                    ))
            });
        }
    }
}

impl Checker {
    /// Records the event's ids, and counts a delta that came before under one of them.
    fn check_ids(
        &mut self,
        context: &EventContext<'_>,
        content: &ClassifiedContent<'_>,
        is_delta_message: bool,
    ) {
        let event = context.event;
        let message_id = match event.message().map(|message| message.target) {
            Some(Target::Message { id: Some(id), .. }) => id,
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
                    let message = format!("the same text is delivered again under the same {name}");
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
        if self.redelivered.len() >= MAX_TRACKED {
            return None;
        }
        Some(self.redelivered.entry(key).or_default())
    }
}

fn repeat_draft(event: &Event<'_>, content: &ClassifiedContent<'_>, message: &str) -> Draft {
    Draft::new(message).at(event, content.span, "sent before")
}

/// Detects prose that comes twice in a row, and chunks that each come exactly twice: a a b b c c.
#[derive(Debug, Default)]
struct RepeatDetector {
    previous: String,
    /// How many times in a row `previous` has come.
    copies: u32,
    /// How many chunks in a row have each come exactly twice.
    pairs: u32,
    chunks: u32,
}

impl RepeatDetector {
    /// Takes the next chunk, and returns whether it is a redelivery.
    fn observe(&mut self, text: &str) -> bool {
        self.chunks = self.chunks.saturating_add(1);
        if text != self.previous {
            if self.copies != 2 {
                self.pairs = 0;
            }
            text.clone_into(&mut self.previous);
            self.copies = 1;
            return false;
        }
        self.copies += 1;
        let is_pair = self.copies == 2;
        if is_pair && text.contains(char::is_alphabetic) {
            self.pairs += 1;
        }
        // The longer a text, the more pairs in a row chance can make in it.
        let needed_pairs = MIN_PAIRS.max(1 + self.chunks.ilog10());
        is_prose(text) || (is_pair && self.pairs >= needed_pairs)
    }
}

/// Returns whether `text` is prose. Table rows, code and ruled lines repeat for good reasons.
fn is_prose(text: &str) -> bool {
    let length = text.chars().count();
    let letters = text.chars().filter(|c| c.is_alphabetic()).count();
    length >= MIN_PROSE_LENGTH
        && letters * 2 >= length
        && !text.contains(['|', '{', '}', '=', '<'])
        && !text.trim_end().ends_with(");")
}

/// Finds a chunk that starts to repeat everything before it, which had stopped in mid-sentence.
/// Returns the chunk's offset.
fn find_restart(answer: &SourcedText) -> Option<usize> {
    let text = answer.as_str();
    let piece_count = answer.piece_count().min(MAX_TRACKED);
    let mut borders = (2..piece_count).map(|index| answer.piece_range(index).start);
    borders.find(|&border| {
        let (attempt, rest) = text.split_at(border);
        rest.starts_with(attempt) && is_broken_off(attempt)
    })
}

fn is_broken_off(attempt: &str) -> bool {
    let mut words = attempt.split_whitespace();
    let is_one_word_repeated = words
        .next()
        .is_some_and(|first| words.all(|word| word == first));
    is_prose(attempt) && !ends_a_sentence(attempt) && !is_one_word_repeated
}

/// Returns whether `text` ends inside Markdown code. It looks only at the end of the text, to keep
/// the cost of a chunk bounded.
fn ends_in_code(text: &str) -> bool {
    let tail = &text[text.floor_char_boundary(text.len().saturating_sub(CODE_SEARCH_LENGTH))..];
    MarkdownCode::of(tail)
        .around(tail.len().saturating_sub(1))
        .is_some()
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
