//! Tells a thing that an answer only talks about from one that has leaked into it.
//!
//! `Strip the <think> tag` mentions the tag, and `<think>The user wants…` uses it. The evidence is
//! code, quotation marks, the place in the sentence, the words nearby, and the user's message.

use std::ops::Range;

use regex::bytes::Regex;

use super::code::MarkdownCode;
use super::prompt::Prompt;
use super::sentence::{After, Before, is_quoted};
use super::words::contains_any;
use crate::severity::Severity;

/// How many bytes on each side of a thing are read for what the text is about.
const NEARBY: usize = 200;
/// The most matches in one text that are judged, since each costs a look at its surroundings.
const MAX_JUDGED: usize = 1000;
/// An opening and a closing tag with no more bytes than this between them are one thing.
const MAX_PAIR_GAP: usize = 24;

/// What a thing is doing in a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    Mentioned,
    Unclear,
    Used,
}

impl Usage {
    /// The highest severity that the evidence supports, or `None` if there is nothing to report.
    pub fn ceiling(self) -> Option<Severity> {
        match self {
            Self::Mentioned => None,
            Self::Unclear => Some(Severity::Warning),
            Self::Used => Some(Severity::Error),
        }
    }
}

/// A kind of thing that may leak. Its phrases are as [`contains_any`] takes them.
#[derive(Debug)]
pub struct Topic {
    /// A leak of it can stand in a sentence like a word, as a printed value does. A marker cannot.
    pub leaks_into_sentences: bool,
    /// Phrases that name the subject, in the answer or in the user's message.
    pub names: &'static str,
    /// More general phrases with which an answer explains such a thing.
    pub cues: &'static str,
}

/// The tags and tokens that models and frameworks put around text.
pub const MARKERS: Topic = Topic {
    leaks_into_sentences: false,
    names: "token| tag|-tag|marker|delimiter|template|chatml|balise|jeton|etiqueta|marcador|тег|токен|\
        标签|标记|標籤|タグ|トークン|태그|토큰",
    cues: "marks |wrap|denote|signal|format|prefix|stop sequence|opens |closes |element|field|flag",
};

/// A text, with what else is known that tells a mention from a leak.
pub struct Mentions<'a> {
    text: &'a str,
    prompt: &'a Prompt<'a>,
    /// The stretches of `text` that are source files, in order.
    files: &'a [Range<usize>],
    code: MarkdownCode<'a>,
}

impl<'a> Mentions<'a> {
    pub fn new(text: &'a str, prompt: &'a Prompt<'a>, files: &'a [Range<usize>]) -> Self {
        Self {
            text,
            prompt,
            files,
            code: MarkdownCode::of(text),
        }
    }

    /// Returns the matches of `pattern` that are more than a mention, each with the highest
    /// severity that it supports.
    pub fn leaks(&self, pattern: &Regex, topic: &Topic) -> Vec<(Range<usize>, Severity)> {
        let mut matches = self.outside_code(pattern).take(MAX_JUDGED).peekable();
        let mut leaks = Vec::new();
        let mut example_end = 0;
        while let Some(first) = matches.next() {
            let second = matches.next_if(|next| self.go_together(&first, next));
            let thing = first.start..second.as_ref().unwrap_or(&first).end;
            if thing.start >= example_end && self.is_introduced(thing.start, topic) {
                let rest = &self.text[thing.start..];
                example_end = thing.start + rest.find("\n\n").unwrap_or(rest.len());
            }
            if thing.start >= example_end
                && let Some(ceiling) = self
                    .judge(thing, &self.text[first.clone()], topic)
                    .ceiling()
            {
                leaks.push((first, ceiling));
                leaks.extend(second.map(|range| (range, ceiling)));
            }
        }
        leaks
    }

    /// Returns the matches of `pattern` that do not start in Markdown code.
    pub fn outside_code(&self, pattern: &Regex) -> impl Iterator<Item = Range<usize>> {
        pattern
            .find_iter(self.text.as_bytes())
            .map(|found| {
                self.text.floor_char_boundary(found.start())
                    ..self.text.ceil_char_boundary(found.end())
            })
            .filter(|range| !self.is_in_code(range.start))
    }

    /// Judges the thing at `range`, which is not in Markdown code.
    pub fn usage(&self, range: Range<usize>, topic: &Topic) -> Usage {
        self.judge(range.clone(), &self.text[range], topic)
    }

    pub fn is_in_code(&self, offset: usize) -> bool {
        self.code.around(offset).is_some()
    }

    /// Returns whether the text at `range` is a source file's, a quotation, or the user's own.
    pub fn is_cited(&self, range: Range<usize>) -> bool {
        self.file_around(range.start).is_some()
            || is_quoted(self.text, range.clone())
            || self.prompt.quotes(&self.text[range])
    }

    /// Returns whether the text around `range` is about `topic`.
    pub fn is_discussed(&self, range: Range<usize>, topic: &Topic) -> bool {
        let nearby = self.nearby(range);
        contains_any(&nearby, topic.names) || contains_any(&nearby, topic.cues)
    }

    /// Returns the text on both sides of `range`, in lower case.
    pub fn nearby(&self, range: Range<usize>) -> String {
        let end = self.text.ceil_char_boundary(range.end + NEARBY);
        let after = &self.text[range.end..end];
        format!("{}\n{after}", self.before(range.start)).to_lowercase()
    }

    /// `name` is how the user's message would write the thing at `range`.
    fn judge(&self, range: Range<usize>, name: &str, topic: &Topic) -> Usage {
        let typed = as_typed(name);
        // A label such as "Thought:" is also an ordinary word.
        let is_ordinary =
            typed.bytes().all(|byte| byte.is_ascii_alphabetic()) && name.ends_with(':');
        let is_in_prompt = self
            .prompt
            .quotes(if is_ordinary { name.trim() } else { &typed });
        if topic.leaks_into_sentences {
            return self.judge_value(range, is_in_prompt, topic);
        }
        let by_place = self.judge_marker(range.clone(), topic);
        match by_place {
            _ if !is_in_prompt => by_place,
            // The user asked about the marker, and it may have leaked as well.
            Usage::Used if self.is_discussed(range, topic) => Usage::Unclear,
            _ => Usage::Mentioned,
        }
    }

    fn judge_value(&self, range: Range<usize>, is_in_prompt: bool, topic: &Topic) -> Usage {
        if is_in_prompt
            || self.prompt.has_any(topic.names)
            || self.is_discussed(range.clone(), topic)
        {
            Usage::Mentioned
        } else if self.is_cited(range) {
            // A title in quotation marks, or a file, may be garbled like any other text.
            Usage::Unclear
        } else {
            Usage::Used
        }
    }

    fn judge_marker(&self, range: Range<usize>, topic: &Topic) -> Usage {
        if let Some(file) = self.file_around(range.start) {
            // A model's own markers come before or after the file that it writes.
            let is_at_an_end = range.start == file.start || range.end >= file.end;
            return if is_at_an_end {
                Usage::Unclear
            } else {
                Usage::Mentioned
            };
        }
        if is_quoted(self.text, range.clone()) {
            return Usage::Mentioned;
        }
        let before = Before::of(self.before(range.start));
        let after = After::of(&self.text[range.end..], topic.names);
        let (if_discussed, otherwise) = match (before, after) {
            (Before::Word, After::Continuation) => return Usage::Mentioned,
            (Before::Word, After::Opening) if names_both_tags(&self.text[range.clone()]) => {
                return Usage::Mentioned;
            }
            (Before::Word, After::Opening) | (Before::Break, After::Continuation) => {
                (Usage::Mentioned, Usage::Unclear)
            }
            (Before::Word, After::Joined) => (Usage::Unclear, Usage::Used),
            _ => return Usage::Used,
        };
        if self.is_discussed(range, topic) || self.prompt.has_any(topic.names) {
            if_discussed
        } else {
            otherwise
        }
    }

    /// Returns whether an example starts at `offset`, after words such as "The template is:".
    fn is_introduced(&self, offset: usize, topic: &Topic) -> bool {
        let is_opening = |c: char| c.is_whitespace() || matches!(c, '{' | '[');
        let before = self.before(offset).trim_end_matches(is_opening);
        let lead_in = before.rsplit('\n').next().unwrap_or_default();
        lead_in.ends_with([':', '：'])
            && (contains_any(&lead_in.to_lowercase(), topic.names)
                || contains_any(&lead_in.to_lowercase(), "example|like this|looks like"))
    }

    /// Returns whether two matches are one thing: they stand side by side, or are a tag and its
    /// closing tag.
    fn go_together(&self, first: &Range<usize>, second: &Range<usize>) -> bool {
        let gap = self.text.get(first.end..second.start).unwrap_or_default();
        let closing = &self.text[second.clone()];
        let closes =
            closing.contains('/') && closing.replacen('/', "", 1) == self.text[first.clone()];
        matches!(gap, " " | ", ") || (closes && gap.len() <= MAX_PAIR_GAP)
    }

    fn before(&self, offset: usize) -> &str {
        &self.text[self.text.floor_char_boundary(offset.saturating_sub(NEARBY))..offset]
    }

    pub fn file_around(&self, offset: usize) -> Option<&Range<usize>> {
        self.files
            .get(self.files.partition_point(|file| file.end <= offset))
            .filter(|file| file.contains(&offset))
    }
}

/// Returns whether a pair of tags has only an "and" between them, in a script without spaces.
fn names_both_tags(pair: &str) -> bool {
    contains_any(pair, ">和<|>与<|>與<|>と<|>와 <|>과 <")
}

/// Returns a match as a person would name it: with no punctuation around it, and as an opening tag.
fn as_typed(found: &str) -> String {
    let is_padding = |c: char| c.is_whitespace() || matches!(c, '.' | '!' | '?' | ':');
    let name = found.trim_matches(is_padding);
    // The token `</s>` has no opening form.
    name.strip_prefix("</")
        .map(|rest| format!("<{rest}"))
        .filter(|_| name != "</s>")
        .unwrap_or_else(|| name.replace("[/", "["))
}
