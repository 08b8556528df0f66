use std::ops::Range;

use foldhash::HashSet;

use super::glued_narration::ends_in_narration;
use crate::rules::chunks::{artifact_per_chunk, chunks_overwritten, cumulative_append};
use crate::rules::prelude::*;
use crate::text::code::MarkdownCode;
use crate::text::sentence::list_item;
use crate::text::words::{first_bytes, is_one_of, is_unspaced, last_bytes};
use crate::transcript::{AnswerSource, SourcedText};

declare_rule! {
    /// The white space between chunks is gone, so that words or lines run together.
    ///
    /// Fires when no chunk starts or ends with white space though the borders fall between words,
    /// as in "Thecapitalof". It also fires when the line breaks before several list items or headings
    /// are missing.
    ///
    /// Scripts without spaces, URLs, code, base64, and chunks that cut through words are fine.
    id: "whitespace-lost",
    level: Severity::Error,
    group: Group::Content,
    scope: Scope::AgentsAndModels,
    harm: Harm::InAnswer,
    inherited: Inherited::SameRule,
    effect: "words or lines are stuck together",
    fix: "pass each chunk on as it is: do not strip it, and do not drop one that is only white space",
    hidden_by: &[
        &artifact_per_chunk::RULE,
        &chunks_overwritten::RULE,
        &cumulative_append::RULE,
    ],
}

#[derive(Debug, Default)]
pub(in crate::rules) struct Checker;

/// Short words that are common in several languages, and seldom a piece of a longer word.
const COMMON_WORDS: &str = "the|of|and|to|is|are|was|in|it|for|with|that|this|you|your|from|by|at|on|\
    be|not|can|will|have|has|should|would|could|how|what|they|we|or|if|der|die|das|und|ist|mit|von|nicht|ein|eine|zu|den|le|la|les|\
    des|du|et|est|une|que|pour|dans|de|el|los|las|del|una|por|para|em|uma|não|di|che|het|een|van|\
    yang|dan|на|не|что|для|это|по";
/// Characters that are common in code, data and addresses, and rare in prose.
const SYMBOLS: [char; 12] = ['{', '}', '=', ';', '<', '>', '(', '[', '/', '_', '\\', '"'];

/// How many borders of a text are read. Stripping affects them all.
const MAX_BORDERS: usize = 2000;
/// How many bytes before a border are read, and how many of a text for its kind.
const CONTEXT_LENGTH: usize = 80;
const SAMPLE_LENGTH: usize = 4096;
/// How many signs of a lost space it takes for a warning, and for an error.
const MIN_SIGNS: usize = 2;
const SURE_SIGNS: usize = 4;
/// So many borders in a row do not all miss the spaces of a text by chance.
const MANY_JOINS: usize = 16;
/// No word is this many bytes long.
const LONGER_THAN_A_WORD: usize = 80;

impl Check for Checker {
    fn finish(&mut self, context: &FinishContext<'_>, findings: &mut Findings) {
        let answer = context.answer;
        // Separate notes in messages follow each other with no space, and lack none.
        let may_be_notes = matches!(
            answer.source,
            AnswerSource::Progress | AnswerSource::Messages
        );
        let mut check = |text: &SourcedText, may_be_notes| {
            if let Some((range, ceiling)) = find_loss(text, may_be_notes) {
                findings.report_at_most(ceiling, &RULE, || {
                    Draft::new("the white space between the answer's chunks is missing")
                        .at_text(text, range, "")
                });
            }
        };
        match (&answer.artifacts[..], &answer.streamed) {
            (_, Some(streamed)) if streamed.as_str() == answer.text.as_str() => {
                check(streamed, false);
            }
            ([], _) => check(&answer.text, may_be_notes),
            (artifacts, _) => {
                for artifact in artifacts {
                    check(&artifact.text, false);
                }
            }
        }
    }
}

/// What the borders between the chunks of a text show.
#[derive(Default)]
struct Borders {
    count: usize,
    /// Those with a letter on both sides.
    joins: usize,
    /// Those of the joins that are between chunks of several words.
    phrase_joins: usize,
    /// Those of the joins that are next to a common word.
    common_joins: usize,
    /// Those between a comma or a full stop and a word.
    after_punctuation: usize,
    /// Those before a list item, a heading, a table row or another line.
    before_lines: usize,
    /// The common words that stand whole at a join.
    common_words: HashSet<String>,
    /// The offset of the first border that shows a loss.
    first_sign: Option<usize>,
}

/// Finds where white space was first lost, and says how sure that is.
fn find_loss(sourced_text: &SourcedText, may_be_notes: bool) -> Option<(Range<usize>, Severity)> {
    let text = sourced_text.as_str();
    let count = sourced_text.piece_count().min(MAX_BORDERS);
    let offsets = (1..count).map(|index| sourced_text.piece_range(index).start);
    let has_space = |at: usize| {
        text[..at].ends_with(char::is_whitespace) || text[at..].starts_with(char::is_whitespace)
    };
    let (at, ceiling) = if count <= 1 {
        is_one_run_of_words(text.trim()).then_some((0, Severity::Warning))?
    } else if offsets.clone().any(has_space) {
        (find_lost_line_break(text, offsets)?, Severity::Warning)
    } else {
        judge_stripped(sourced_text, count, may_be_notes)?
    };
    let start = text.floor_char_boundary(at.saturating_sub(8));
    Some((start..text.ceil_char_boundary(at + 8), ceiling))
}

/// Judges the first `count` chunks of a text, none of which has white space at a border.
fn judge_stripped(
    sourced_text: &SourcedText,
    count: usize,
    may_be_notes: bool,
) -> Option<(usize, Severity)> {
    let text = sourced_text.as_str();
    let piece = |index| &text[sourced_text.piece_range(index)];
    let length = |index| piece(index).chars().count();
    let is_sliced_evenly = count > 3 && (1..count - 1).all(|index| length(index) == length(0));
    if is_sliced_evenly || !is_spaced_prose(text) {
        return None;
    }
    let mut borders = Borders::default();
    for index in 1..count {
        if !(may_be_notes && piece(index).starts_with(char::is_uppercase)) {
            let at = sourced_text.piece_range(index).start;
            borders.add(text, at, piece(index - 1), piece(index));
        }
    }

    let has_spaces = text.trim().contains(char::is_whitespace);
    // The pieces of one long word may be the same short word again and again.
    let words = if has_spaces {
        borders.common_joins
    } else {
        borders.common_words.len()
    };
    let signs = borders.after_punctuation + borders.before_lines + words;
    let is_lost = if has_spaces {
        borders.phrase_joins >= MANY_JOINS || (signs >= MIN_SIGNS && signs * 8 >= borders.count)
    } else {
        // With no space at all, this may also be one long word, or a list with commas.
        let is_sentence = text.trim_end().ends_with(['.', '!', '?']);
        let is_long = text.len() >= LONGER_THAN_A_WORD
            || (borders.after_punctuation > 0 && borders.joins > SURE_SIGNS);
        let needed = match (is_sentence, is_long) {
            (true, true) => 0,
            (false, false) => MIN_SIGNS + 1,
            _ => MIN_SIGNS,
        };
        signs >= needed && borders.joins > borders.after_punctuation.min(MANY_JOINS)
    };
    let ceiling = if signs >= SURE_SIGNS {
        Severity::Error
    } else {
        Severity::Warning
    };
    let at = borders.first_sign.unwrap_or(piece(0).len());
    is_lost.then_some((at, ceiling))
}

impl Borders {
    /// Takes in the border at the offset `at`, between the chunks `left` and `right`.
    fn add(&mut self, text: &str, at: usize, left: &str, right: &str) {
        self.count += 1;
        let before = last_bytes(&text[..at], CONTEXT_LENGTH);
        let mut is_sign = false;
        let is_marked_line =
            right.contains(' ') && opens_a_line(right) && !left.ends_with(['-', '*', '#']);
        let is_plain_line = left.contains(' ')
            && right.contains(' ')
            && left.ends_with(char::is_lowercase)
            && right.starts_with(char::is_uppercase);
        if is_marked_line || is_plain_line {
            self.before_lines += 1;
            is_sign = true;
        } else if left.ends_with(is_spaced_letter) && right.starts_with(is_spaced_letter) {
            self.joins += 1;
            self.phrase_joins += usize::from(left.contains(' ') && right.contains(' '));
            let last = left.rsplit(' ').next().unwrap_or_default();
            let first = right.split([' ', ',', '.']).next().unwrap_or_default();
            // Only the first word of the text has its capital for being first.
            let last = if self.count == 1 {
                last.to_lowercase()
            } else {
                last.to_owned()
            };
            for word in [last, first.to_owned()] {
                if is_one_of(&word, COMMON_WORDS) {
                    self.common_words.insert(word);
                    is_sign = true;
                }
            }
            self.common_joins += usize::from(is_sign);
        } else if lacks_a_space_after_punctuation(before, right) {
            self.after_punctuation += 1;
            is_sign = true;
        }
        if is_sign {
            self.first_sign.get_or_insert(at);
        }
    }
}

fn lacks_a_space_after_punctuation(before: &str, after: &str) -> bool {
    let Some(word) = before.strip_suffix([',', ':', ';', '.', '!', '?']) else {
        return false;
    };
    let goes_on = if before.ends_with('.') {
        after.starts_with(|c: char| is_spaced_letter(c) && !c.is_lowercase())
    } else {
        after.starts_with(is_spaced_letter)
    };
    // Narration that runs into the answer has a rule of its own.
    goes_on && word.ends_with(char::is_alphanumeric) && !ends_in_narration(word)
}

/// Finds the first of several list items or headings that start a chunk but not a line. That is
/// what comes of dropping the chunks that are only white space.
fn find_lost_line_break(text: &str, borders: impl Iterator<Item = usize>) -> Option<usize> {
    let code = MarkdownCode::of(text);
    let mut lost = Vec::new();
    for at in borders {
        let (before, after) = text.split_at(at);
        if before.ends_with('\n') || after.starts_with('\n') {
            return None;
        }
        let follows_a_sentence = before
            .strip_suffix([':', '.', '!', '?'])
            .is_some_and(|word| word.ends_with(char::is_alphabetic));
        let follows_a_word = before.ends_with(char::is_alphabetic) && after.starts_with(['-', '#']);
        if (follows_a_sentence || follows_a_word)
            && !after.starts_with(['*', '|'])
            && opens_a_line(after)
            // In "pre- and post-war", the hyphen is no bullet.
            && (follows_a_sentence || !after[2..].starts_with(char::is_lowercase))
            && code.around(at).is_none()
        {
            lost.push(at);
        }
    }
    (lost.len() >= MIN_SIGNS).then(|| lost[0])
}

/// Returns whether `text` starts as only a line of Markdown does.
fn opens_a_line(text: &str) -> bool {
    let is_heading = text.starts_with("##") && text.trim_start_matches('#').starts_with(' ');
    let is_item = !text.starts_with(char::is_whitespace)
        && list_item(text).is_some_and(|item| !item.is_empty());
    is_heading || is_item || text.starts_with("| ")
}

/// Returns whether a text that came in one piece is sentences with no space in them.
fn is_one_run_of_words(text: &str) -> bool {
    let clauses = text.matches([',', '.', '!', '?']).count();
    text.ends_with(['.', '!', '?'])
        && text.starts_with(char::is_uppercase)
        && !text.contains(char::is_whitespace)
        && clauses >= 2
        && text.chars().count() >= clauses * 20
        && is_spaced_prose(text)
}

/// Returns whether `text` is mostly words, in a script that puts spaces between them.
fn is_spaced_prose(text: &str) -> bool {
    let sample = first_bytes(text, SAMPLE_LENGTH).trim();
    let share = |is_counted: fn(char) -> bool| {
        sample.chars().filter(|c| is_counted(*c)).count() * 100 / sample.chars().count().max(1)
    };
    let is_address = ["http:", "https:", "www.", "data:", "/"]
        .iter()
        .any(|start| sample.starts_with(start));
    let is_words = share(is_spaced_letter) >= 45 && share(is_unspaced) < 5;
    // Base64 and minified code have no spaces either.
    let may_be_data = is_address
        || sample.starts_with(['{', '`'])
        || share(char::is_uppercase) >= 25
        || share(|c| SYMBOLS.contains(&c)) >= 8;
    is_words && (!may_be_data || share(|c| c == ' ') >= 5)
}

fn is_spaced_letter(character: char) -> bool {
    character.is_alphabetic() && !is_unspaced(character)
}
