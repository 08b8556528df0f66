use std::hash::BuildHasher;

use a2alab_wire::event::Target;
use a2alab_wire::json::Span;
use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::cumulative_append;
use crate::rules::content::duplicate_answer;
use crate::rules::prelude::*;
use crate::text::code::Code;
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
    harm: Harm::InAnswer,
    effect: "words or phrases appear twice",
    fix: "look for a retry, a replay after reconnecting, or two handlers that forward the same chunk",
    hidden_by: &[&cumulative_append::RULE],
}

#[derive(Debug, Default)]
pub struct Checker {
    /// By the hash of an SSE id or a messageId.
    ids: HashMap<u64, Usage>,
    /// The ids that came twice with one text. They count only if they never named another.
    redelivered: HashMap<u64, Tally>,
    artifact_run: Run,
    message_run: Run,
    in_messages: Tally,
    last_repeated_message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Usage {
    Text(u32),
    Shared,
}

const PROSE_LENGTH: usize = 20;
/// Bounds the work for an agent that repeats without end.
const MAX_TRACKED: usize = 256;

/// Counts chunks that each came exactly twice: a a b b c c.
#[derive(Debug, Default)]
struct Run {
    previous: String,
    copies: u32,
    pairs: u32,
    chunks: u32,
}

impl Run {
    /// Returns whether `text` is a redelivery.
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
        self.pairs += u32::from(self.copies == 2 && text.contains(char::is_alphabetic));
        // The longer a text, the longer a run that chance can make in it.
        is_prose(text) || (self.copies == 2 && self.pairs >= 3.max(1 + self.chunks.ilog10()))
    }
}

/// Table rows, code and ruled lines repeat for good reasons.
fn is_prose(text: &str) -> bool {
    let letters = text.chars().filter(|c| c.is_alphabetic()).count();
    text.chars().count() >= PROSE_LENGTH
        && letters * 2 >= text.chars().count()
        && !text.contains(['|', '{', '}', '=', '<'])
        && !text.trim_end().ends_with(");")
}

impl Check for Checker {
    fn event(&mut self, step: &EventContext<'_>, findings: &mut Findings) {
        let event = step.event;
        let draft = |span: Span, message: &str| Draft::new(message).at(event, span, "sent before");
        let is_delta_message = event.kind == Kind::Message
            || (event.kind == Kind::Status && !event.state().is_some_and(State::ends_turn));
        let content = match (event.kind, step.content.artifacts.first()) {
            (Kind::Artifact, Some(update)) => &update.content,
            _ if is_delta_message => &step.content.message,
            _ => return,
        };
        let text = &*content.text;
        if text.is_empty() {
            return;
        }
        let message_id = match event.message().map(|message| message.target) {
            Some(Target::Message { id: Some(id), .. }) => id,
            _ => "",
        };
        let ids = [
            ("SSE id", event.sse_id),
            ("messageId", message_id.as_bytes()),
        ];
        let mut is_known_by_id = false;
        for (name, id) in ids.into_iter().filter(|(_, id)| !id.is_empty()) {
            let is_delta = is_delta_message || step.appended().is_some();
            if let Some(tally) = self
                .note_id((name, id), text)
                .filter(|_| is_delta && !is_known_by_id)
            {
                tally.add(|| {
                    draft(
                        content.span,
                        &format!("the same text is delivered again under the same {name}"),
                    )
                });
                is_known_by_id = true;
            }
        }

        let twice = || draft(content.span, "the same chunk is delivered twice in a row");
        if is_delta_message {
            let so_far = if event.kind == Kind::Message {
                &step.before.messages.text
            } else {
                &step.before.progress.text
            };
            // Of a snapshot, only what it added is kept as a piece.
            let is_snapshot = so_far.piece_from_end(0) != Some(text) || so_far.as_str() == text;
            if self.message_run.observe(text) && !is_snapshot {
                self.in_messages.add(twice);
                text.trim().clone_into(&mut self.last_repeated_message);
            }
        } else if self.artifact_run.observe(text)
            && let Some((_, Some(artifact))) = step.appended()
            && artifact.text.piece_from_end(0) == Some(text)
            && !is_in_code(artifact.text.as_str())
        {
            findings.report(&RULE, twice);
        }
    }

    fn finish(
        &mut self,
        FinishContext { answer, .. }: &FinishContext<'_>,
        findings: &mut Findings,
    ) {
        let mut by_id: Vec<_> = self
            .redelivered
            .iter_mut()
            .filter(|(id, _)| self.ids[*id] != Usage::Shared)
            .collect();
        by_id.sort_by_key(|(_, tally)| tally.first_event());
        if by_id.is_empty()
            && (answer.streamed.is_some()
                || matches!(answer.source, Source::Progress | Source::Messages))
        {
            // A progress note that repeats is a heartbeat; only the answer's own chunks count.
            let is_heartbeat = !answer.text.as_str().contains(&self.last_repeated_message);
            if !is_heartbeat {
                findings.report_all(&RULE, &mut self.in_messages);
            }
        }
        if !findings.has(&RULE) {
            by_id
                .into_iter()
                .for_each(|(_, tally)| findings.report_all(&RULE, tally));
        }
        if !findings.has(&RULE)
            && !findings.has(&duplicate_answer::RULE)
            && let Some(at) = restart_in(&answer.text)
        {
            findings.report(&RULE, || {
                Draft::new("the answer breaks off and starts over")
                    .within(&answer.text, at..2 * at, "sent before")
                    .fix("when the model is retried, replace the artifact with `append: false`")
            });
        }
    }
}

impl Checker {
    /// The id's tally, if it has come with this same text before.
    fn note_id(&mut self, id: (&str, &[u8]), text: &str) -> Option<&mut Tally> {
        let hasher = FixedState::default();
        let (id, text) = (
            hasher.hash_one(id),
            Usage::Text(hasher.hash_one(text) as u32),
        );
        match self.ids.insert(id, text) {
            Some(earlier) if earlier == text => (self.redelivered.len() < MAX_TRACKED)
                .then(|| self.redelivered.entry(id).or_default()),
            Some(_) => {
                self.ids.insert(id, Usage::Shared);
                None
            }
            None => None,
        }
    }
}

/// Where a chunk starts to say again everything before it, which had stopped in mid-sentence.
fn restart_in(answer: &SourcedText) -> Option<usize> {
    let text = answer.as_str();
    let borders =
        (2..answer.piece_count().min(MAX_TRACKED)).map(|index| answer.piece_range(index).start);
    borders
        .filter(|at| text[*at..].starts_with(&text[..*at]))
        .find(|at| {
            let attempt = &text[..*at];
            let mut words = attempt.split_whitespace();
            let is_one_word_repeated = words
                .next()
                .is_some_and(|first| words.all(|word| word == first));
            is_prose(attempt) && !ends_a_sentence(attempt) && !is_one_word_repeated
        })
}

/// Looks only at the end of the text, to keep the cost of a chunk bounded.
fn is_in_code(text: &str) -> bool {
    let tail = &text[text.floor_char_boundary(text.len().saturating_sub(4096))..];
    Code::of(tail)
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
