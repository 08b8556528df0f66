//! What the user's message says about the answer to expect.

use std::cell::OnceCell;

use super::words::{contains_any, first_bytes};

/// How many bytes at the start of a message are read.
const READ_LENGTH: usize = 16 * 1024;

/// Ways to ask for a text more than once.
const REPEATS: &str = "twice|thrice|two times|three times|four times|five times|ten times|2 times|3 times|\
    4 times|5 times|0 times|two copies|zweimal|dreimal|deux fois|trois fois|dos veces|tres veces|\
    duas vezes|due volte|twee keer|дважды|два раза|两遍|两次|三遍|二回|2回|3回|두 번";
/// Ways to ask for a text at all. Without one, "I was charged twice" would ask for a repeat.
const ORDERS: &str = " say | write | repeat| print | type | output | list | give | reply | answer | sing |\
    sag|schreib|wiederhol| dis |écri|répét| di |escrib|repit|repet|ripet|scriv|zeg |herhaal|\
    скаж|повтор|напиш|说|写|重复|言|書|繰り返|말|반복";
const VERSE: &str = "song| sing |poem|lyric|chorus|refrain|a verse| verses|shanty|lullaby|a chant|rhyme|ballad|\
    mantra|gedicht|ein lied|liedtext|chanson|poème|canción|canzone|песн|стих|歌|诗|詩|노래";
/// Ways to ask for a text and then for another form of it.
const VERSIONS: &str = "revise|revision|polish it|then polish|refine|improve it|then improve|versions|\
    variant|before and after|shorten|überarbeit|fassungen|versionen|révis|versiones|润色|版本";

/// The user's message, which saved traffic often lacks.
#[derive(Debug, Default)]
pub struct Prompt<'a> {
    text: &'a str,
    lower_case: OnceCell<String>,
}

impl<'a> Prompt<'a> {
    /// Takes the message of the request where that is known, and else that of the task's history.
    pub fn new(sent: Option<&'a str>, in_history: Option<&'a str>) -> Self {
        let text = sent.or(in_history).unwrap_or_default().trim();
        Self {
            text: first_bytes(text, READ_LENGTH),
            lower_case: OnceCell::new(),
        }
    }

    pub fn is_known(&self) -> bool {
        !self.text.is_empty()
    }

    /// Returns whether the message has `text` in it, in any case.
    pub fn quotes(&self, text: &str) -> bool {
        !text.is_empty() && self.lower_case().contains(&text.to_lowercase())
    }

    /// Returns whether the message has one of `phrases`, which are as [`contains_any`] takes them.
    pub fn has_any(&self, phrases: &str) -> bool {
        contains_any(self.lower_case(), phrases)
    }

    pub fn asks_for_repeats(&self) -> bool {
        let orders_a_repeat = |sentence: &str| {
            let is_a_question_why = contains_any(sentence, " why | how come ");
            contains_any(sentence, REPEATS) && contains_any(sentence, ORDERS) && !is_a_question_why
        };
        self.lower_case()
            .split(". ")
            .any(|sentence| orders_a_repeat(&format!(" {sentence}")))
    }

    pub fn asks_for_verse(&self) -> bool {
        self.has_any(VERSE)
    }

    pub fn asks_for_versions(&self) -> bool {
        self.has_any(VERSIONS)
    }

    /// The space in front lets a phrase that starts with one match the first word.
    fn lower_case(&self) -> &str {
        self.lower_case
            .get_or_init(|| format!(" {}", self.text.to_lowercase()))
    }
}
