//! Finds text that repeats, and tells a fault from what the author meant, such as a chorus.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;

use crate::text::code::MarkdownCode;
use crate::text::prompt::Prompt;
use crate::text::sentence::list_item;
use crate::text::words::{ends_a_sentence, last_bytes};
use crate::transcript::SourcedText;

/// The fewest characters of a text that does not repeat by chance.
const MIN_PROSE_LENGTH: usize = 20;
/// How many bytes before a repeat are read, which bounds the cost of a chunk.
const LOOK_BEHIND: usize = 4096;
/// The most characters in a line of verse, and the fewest lines that show a text to be verse.
const MAX_VERSE_LENGTH: usize = 70;
const MIN_VERSE_LINES: usize = 3;
/// The most chunks in a run that is looked for, and the most that are searched for one.
const MAX_RUN: usize = 24;
const MAX_SEARCHED: usize = 4096;
/// The fewest doubled chunks in a row that show a fault, if they are not prose.
const MIN_PAIRS: u32 = 3;
/// The most chunks after which an answer is taken to start over.
const MAX_RESTART_CHUNKS: usize = 256;

/// The repeats that the user's message asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum AskedRepeats {
    None,
    /// Whole lines, as a song has.
    Lines,
    Any,
}

impl AskedRepeats {
    pub fn by(prompt: &Prompt<'_>) -> Self {
        if prompt.asks_for_repeats() {
            Self::Any
        } else if prompt.asks_for_verse() {
            Self::Lines
        } else {
            Self::None
        }
    }
}

/// The way in which a chunk repeats the one before it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Repeat {
    Prose,
    /// The chunks before it each came twice as well.
    EachChunk,
}

/// Detects prose that comes twice in a row, and chunks that each come exactly twice: a a b b c c.
#[derive(Debug, Default)]
pub(super) struct RepeatDetector {
    previous: String,
    /// How many times in a row `previous` has come.
    copies: u32,
    /// How many chunks in a row have each come exactly twice.
    pairs: u32,
    chunks: u32,
}

impl RepeatDetector {
    /// Takes the next chunk, and returns how it repeats the last, if it may be a redelivery.
    pub fn observe(&mut self, text: &str) -> Option<Repeat> {
        self.chunks = self.chunks.saturating_add(1);
        if text != self.previous {
            if self.copies != 2 {
                self.pairs = 0;
            }
            text.clone_into(&mut self.previous);
            self.copies = 1;
            return None;
        }
        self.copies += 1;
        let is_pair = self.copies == 2;
        if is_pair && text.contains(char::is_alphabetic) {
            self.pairs += 1;
        }
        // The longer a text, the more pairs in a row chance can make in it.
        let needed_pairs = MIN_PAIRS.max(1 + self.chunks.ilog10());
        if is_pair && self.pairs >= needed_pairs {
            Some(Repeat::EachChunk)
        } else {
            is_prose(text).then_some(Repeat::Prose)
        }
    }
}

/// Finds a chunk that starts to repeat everything before it, which had stopped in mid-sentence.
/// Returns the chunk's offset.
pub(super) fn find_restart(answer: &SourcedText) -> Option<usize> {
    let text = answer.as_str();
    let piece_count = answer.piece_count().min(MAX_RESTART_CHUNKS);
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

/// Returns whether `text` is prose. Table rows, code and ruled lines repeat for good reasons.
fn is_prose(text: &str) -> bool {
    let length = text.chars().count();
    let letters = text.chars().filter(|c| c.is_alphabetic()).count();
    length >= MIN_PROSE_LENGTH
        && letters * 2 >= length
        && !text.contains(['|', '{', '}', '=', '<'])
        && !text.trim_end().ends_with(");")
}

/// Returns whether `text` ends inside Markdown code.
pub(super) fn ends_in_code(text: &str) -> bool {
    let tail = last_bytes(text, LOOK_BEHIND);
    MarkdownCode::of(tail)
        .around(tail.len().saturating_sub(1))
        .is_some()
}

/// Returns whether `passage`, which follows `before` and then comes again, may be meant to.
pub(super) fn is_refrain(before: &str, passage: &str, asked: AskedRepeats) -> bool {
    let before = last_bytes(before, LOOK_BEHIND);
    let starts_a_line = before.is_empty() || before.ends_with('\n');
    let is_whole_lines = passage.starts_with('\n') || (starts_a_line && passage.ends_with('\n'));
    let came_before = || before.contains(passage.trim());
    asked == AskedRepeats::Any
        || (is_whole_lines && (asked == AskedRepeats::Lines || is_verse(before, passage)))
        || ((is_whole_lines || ends_a_sentence(passage)) && came_before())
}

/// Returns whether the last lines of a text are short, and not each a sentence or a list item.
fn is_verse(before: &str, passage: &str) -> bool {
    let all_lines = before.lines().chain(passage.lines()).rev().map(str::trim);
    let lines: Vec<_> = all_lines
        .filter(|line| !line.is_empty())
        .take(2 * MIN_VERSE_LINES)
        .collect();
    let is_short = |line: &&str| line.chars().count() <= MAX_VERSE_LENGTH;
    let running_on = lines
        .iter()
        .filter(|line| !line.ends_with(['.', ':', '。']));
    (lines.len() >= MIN_VERSE_LINES || passage.trim_end().ends_with(','))
        && lines
            .iter()
            .all(|line| is_short(line) && list_item(line).is_none())
        && running_on.count() * 2 >= lines.len()
}

/// Finds several chunks of prose that come again at once, and returns the second copy.
pub(super) fn find_repeated_run(answer: &SourcedText, prompt: &Prompt<'_>) -> Option<Range<usize>> {
    let pieces = answer.pieces().take(MAX_SEARCHED);
    let hashes: Vec<_> = pieces
        .map(|(piece, _)| FixedState::default().hash_one(piece))
        .collect();
    (2..=MAX_RUN.min(hashes.len() / 2)).find_map(|length| {
        let mut matched = 0;
        for index in length..=hashes.len() {
            if hashes.get(index) == Some(&hashes[index - length]) {
                matched += 1;
                continue;
            }
            // A run that comes three times or more is a pattern.
            if (length..2 * length).contains(&matched) {
                let starts = index - length - matched..index - 2 * length + 1;
                if let Some(copy) = faulty_copy(answer, starts, length, prompt) {
                    return Some(copy);
                }
            }
            matched = 0;
        }
        None
    })
}

/// Judges a run of `length` chunks that comes twice. It may be taken to begin at any chunk in
/// `starts`, since the chunks around the two copies may be equal by chance.
fn faulty_copy(
    answer: &SourcedText,
    mut starts: Range<usize>,
    length: usize,
    prompt: &Prompt<'_>,
) -> Option<Range<usize>> {
    let text = answer.as_str();
    let offset = |index| answer.piece_range(index).start;
    let copy = offset(starts.start + length)..offset(starts.start + 2 * length);
    let is_meant = starts.any(|start| {
        let before = &text[..offset(start)];
        let passage = &text[offset(start)..offset(start + length)];
        // The items of a list often start alike.
        let spans_items = passage
            .lines()
            .skip(1)
            .any(|line| list_item(line).is_some());
        !is_prose(passage)
            || spans_items
            || ends_in_code(&text[..offset(start + 1)])
            || is_said_for_emphasis(before, passage)
            || is_refrain(before, passage, AskedRepeats::by(prompt))
    });
    (!is_meant).then_some(copy)
}

/// Returns whether `passage` is one whole sentence, clause or line.
fn is_said_for_emphasis(before: &str, passage: &str) -> bool {
    let is_break = |text: &str| ends_a_sentence(text) || text.trim_end().ends_with(',');
    let inner = passage.trim().trim_end_matches(['.', '!', '?', '。']);
    let starts_whole = before.is_empty() || is_break(before) || passage.starts_with('\n');
    let ends_whole = is_break(passage) || passage.starts_with('\n');
    starts_whole && ends_whole && !inner.contains(['\n', '。']) && !inner.contains(". ")
}
