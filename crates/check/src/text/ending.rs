//! Tells from its last lines whether a text was cut short.

use super::code::MarkdownCode;
use super::sentence::list_item;
use super::words::{contains_any, is_one_of, is_unspaced, last_bytes};

/// How many bytes at the end of a text are read as prose.
const TAIL_LENGTH: usize = 2000;
/// A line of this many characters that stops in mid-sentence was wrapped to fit a width.
const WRAPPED_LINE_LENGTH: usize = 55;
/// A line of fewer words may be a label, a name or a greeting.
const MIN_SENTENCE_WORDS: usize = 4;
const LONG_SENTENCE_WORDS: usize = 10;
const FULL_STOPS: [char; 8] = ['.', '!', '?', '。', '！', '？', '।', '؟'];

/// Articles, conjunctions and the like, which no sentence ends on.
const NEVER_LAST: &str = "the|a|an|and|or|but|because|whose|than|its|their|your|our|my|if|whether|\
    although|unless|which|into|such|via|\
    der|den|dem|eine|einen|einem|einer|und|oder|dass|weil|für|von|zum|zur|im|\
    le|les|des|du|une|et|que|dans|avec|sur|aux|qui|el|los|las|una|del|por|para|con|pero|porque|\
    uma|não|della|che|gli|het|een|voor|и|в|на|что|для|или|но|из|по|с";
/// Words that end a sentence only seldom, and then with a full stop.
const SELDOM_LAST: &str = "of|to|in|for|with|from|by|at|as|is|are|was|were|be|that|will|can|should|\
    would|has|have|when|while|de|la|en|di|die|das|mit|ist|est|y";
/// Closing words that people leave without a full stop.
const PLEASANTRIES: &str =
    "thank|hope |enjoy|luck|cheers|regards|let me know|have a |see you|happy |ready|祝|ください";

/// The place at which a text stops too early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    CodeBlock,
    Json,
    TableRow,
    /// After a heading, a bullet or a colon.
    LeadIn,
    Sentence,
}

impl Cut {
    /// Returns where `text` stops too early, or `None` if it may be whole.
    pub fn of(text: &str) -> Option<Self> {
        let text = text.trim_end();
        if stops_in_a_code_block(text) {
            return Some(Self::CodeBlock);
        }
        if text.trim_start().starts_with(['{', '[']) && stops_in_json(text) {
            return Some(Self::Json);
        }
        let tail = last_bytes(text, TAIL_LENGTH);
        let (earlier, line) = tail.rsplit_once('\n').unwrap_or(("", tail));
        let previous = earlier.trim_end().rsplit('\n').next().unwrap_or_default();
        if line.starts_with('|') {
            let lacks_cells = line.matches('|').count() < previous.matches('|').count();
            let is_cut = previous.ends_with('|') && !line.ends_with(['|', '>', ')']) && lacks_cells;
            return is_cut.then_some(Self::TableRow);
        }
        if is_code(line) {
            None
        } else if leads_in(line, earlier, previous) {
            Some(Self::LeadIn)
        } else {
            stops_in_a_sentence(tail).then_some(Self::Sentence)
        }
    }

    /// The place, to follow "the answer stops".
    pub fn described(self) -> &'static str {
        match self {
            Self::CodeBlock => "inside a code block",
            Self::Json => "inside its JSON",
            Self::TableRow => "inside a row of a table",
            Self::LeadIn => "before what it announces",
            Self::Sentence => "in mid-sentence",
        }
    }
}

fn stops_in_a_code_block(text: &str) -> bool {
    // Models also close a fence on the last line of code, or open one after a bullet.
    text.matches("```").count() % 2 == 1
        && MarkdownCode::of(text).ends_in_open_fence()
        && !text.ends_with("```")
}

fn stops_in_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_err_and(|error| error.is_eof())
}

/// Returns whether a line is code, markup or a comment, though no fence says so.
fn is_code(line: &str) -> bool {
    let is_indented = line.starts_with("    ") || line.starts_with('\t');
    (is_indented && list_item(line).is_none())
        || line
            .trim_start()
            .starts_with(['$', '<', '[', '/', '.', ':'])
        || line.contains(['=', '{', '}'])
}

/// Returns whether the last line only announces more.
fn leads_in(line: &str, earlier: &str, previous: &str) -> bool {
    let is_bare_bullet = list_item(line) == Some("") && list_item(previous).is_some();
    let is_heading = line.starts_with("## ") || line.starts_with("### ");
    let ends_in_colon = line.trim_end_matches('*').ends_with([':', '：']);
    // A form has a colon at the end of each line.
    let is_a_form = previous.ends_with([':', '：']);
    is_bare_bullet
        || (is_heading && previous.ends_with(FULL_STOPS) && earlier.ends_with('\n'))
        || (ends_in_colon && !is_a_form && word_count(line) >= MIN_SENTENCE_WORDS)
}

fn stops_in_a_sentence(tail: &str) -> bool {
    let (earlier, block) = tail.split_at(last_block_start(tail));
    if block.starts_with('#') {
        return false;
    }
    let item = list_item(block);
    let prose = item.unwrap_or(block);
    let sentence = &prose[sentence_ends(prose).last().unwrap_or(0)..];
    let last_word = sentence.split_whitespace().next_back().unwrap_or_default();
    let is_long = word_count(prose) >= MIN_SENTENCE_WORDS;
    let follows_a_sentence = sentence.len() < prose.len();

    if last_word.ends_with([',', '，', '、', '(', '（']) {
        let is_verse_or_list = earlier.trim_end().ends_with(',');
        return is_long && !is_verse_or_list && !is_pleasantry(sentence);
    }
    if !last_word.ends_with(char::is_alphanumeric) {
        return false;
    }
    let is_first_word = follows_a_sentence && sentence.trim() == last_word;
    let opens_with_a_link_word =
        is_first_word && last_word.len() > 1 && is_one_of(&last_word.to_lowercase(), NEVER_LAST);
    let is_named = is_named_word(sentence);
    if is_long && !is_named && (is_one_of(last_word, NEVER_LAST) || opens_with_a_link_word) {
        return true;
    }
    if is_long && leaves_a_mark_open(sentence) {
        return true;
    }

    let is_long_sentence = item.is_none() && word_count(sentence) >= LONG_SENTENCE_WORDS;
    if is_long_sentence && !is_named && is_one_of(last_word, SELDOM_LAST) {
        return true;
    }

    // The rest is evidence only in a text that ends its other sentences.
    let ended = sentence_ends(tail).count();
    let keeps_to_full_stops = if item.is_some() {
        ends_its_items(earlier)
    } else {
        ends_its_paragraphs(earlier)
    };
    if ended == 0 || !keeps_to_full_stops || is_named {
        return false;
    }
    if is_long && is_one_of(last_word, SELDOM_LAST) {
        return true;
    }
    let is_plain_word = last_word.ends_with(is_unspaced)
        || last_word
            .chars()
            .all(|c| c.is_alphabetic() && !c.is_uppercase());
    let is_more_than_a_phrase = word_count(sentence) > MIN_SENTENCE_WORDS || sentence.contains(',');
    let is_running_prose =
        item.is_none() && is_more_than_a_phrase && (ended >= 2 || follows_a_sentence);
    is_plain_word && is_running_prose && !sentence.contains([':', '：']) && !is_pleasantry(sentence)
}

/// Returns the offset of the last paragraph, list item or line that stands by itself.
fn last_block_start(text: &str) -> usize {
    let mut lines = text.rsplit('\n');
    let mut line = lines.next().unwrap_or_default();
    let mut start = text.len() - line.len();
    for previous in lines {
        let is_wrapped = previous.chars().count() >= WRAPPED_LINE_LENGTH
            && !previous.ends_with(FULL_STOPS)
            && list_item(line).is_none();
        if !is_wrapped {
            break;
        }
        start -= previous.len() + 1;
        line = previous;
    }
    start
}

/// Returns the offset after each full stop that more text follows.
fn sentence_ends(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices(FULL_STOPS).filter_map(|(at, stop)| {
        let end = at + stop.len();
        let word = text[..at].rsplit([' ', '\n']).next().unwrap_or_default();
        let is_number_or_initial = word.len() <= 2 || word.rsplit('.').next()?.len() == 1;
        let ends = !stop.is_ascii()
            || (text[end..].starts_with(char::is_whitespace) && !is_number_or_initial);
        ends.then_some(end)
    })
}

/// Returns whether each paragraph of prose in `text` ends in punctuation.
fn ends_its_paragraphs(text: &str) -> bool {
    text.split("\n\n").all(|paragraph| {
        let line = paragraph.trim_end().rsplit('\n').next().unwrap_or_default();
        let is_prose = paragraph.starts_with(char::is_alphabetic)
            && line.starts_with(char::is_alphabetic)
            && word_count(line) >= MIN_SENTENCE_WORDS;
        !is_prose || !line.ends_with(char::is_alphanumeric)
    }) && !text.trim_end_matches(' ').ends_with(",\n")
}

/// Returns whether `text` ends in list items, of which the last two end in a full stop.
fn ends_its_items(text: &str) -> bool {
    let lines = text.rsplit('\n').filter(|line| !line.trim().is_empty());
    let items: Vec<_> = lines.map_while(list_item).take(2).collect();
    !items.is_empty() && items.iter().all(|item| item.ends_with(FULL_STOPS))
}

/// Returns whether a bracket, a code span or bold text is still open.
fn leaves_a_mark_open(sentence: &str) -> bool {
    let opens = |mark: &str| {
        let count = sentence.matches(mark).count();
        let before_last = sentence.rsplit_once(mark).map(|(before, _)| before);
        count == 1 && before_last.is_some_and(|before| before.ends_with(' '))
    };
    (opens("(") && !sentence.contains(')'))
        || (opens("`") && !sentence.contains("` "))
        || (opens("**") && !sentence.contains("** "))
}

/// Returns whether the last word is only named, as in "option a" or "x and y".
fn is_named_word(sentence: &str) -> bool {
    let mut words = sentence.split_whitespace().rev();
    let last = words.next().unwrap_or_default();
    let before = words.next().unwrap_or_default();
    let is_letter = last.chars().count() == 1;
    before.ends_with(':')
        || is_one_of(before, "word|letter|article|option|plan|variable|answer")
        || (is_letter && words.next().is_some_and(|word| word.chars().count() == 1))
}

fn is_pleasantry(sentence: &str) -> bool {
    contains_any(&sentence.to_lowercase(), PLEASANTRIES)
}

/// Counts words, taking two characters of an unspaced script for one.
fn word_count(text: &str) -> usize {
    text.split_whitespace().count() + text.chars().filter(|c| is_unspaced(*c)).count() / 2
}
