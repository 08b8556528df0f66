//! Tells whether a text admits that something went wrong or was cut, or says that all is well.

use super::phrase::Phrase;
use super::words::{contains_any, is_one_of};

/// Words which say that an answer was cut, in lower case.
const CUT_WORDS: &str = "truncated|cut off|cut short|token limit|length limit|incomplete|\
    gekürzt|abgeschnitten|unvollständig|tronqué|incomplè|truncad|incomplet|обрезан|截断|잘렸";
/// The other words with which a text admits a failure. They are too vague to show that it was cut.
const FAILURE_WORDS: &str = "error|fail|exception|traceback|timed out|timeout|unavailable|unable|\
    could not|couldn't|cannot|can't|went wrong|sorry|cancel|interrupt|\
    partial|try again|invalid|no response|\
    too long|ran out|run out|continue|the rest|connection|ask again|retry|\
    fehler|erreur|ошибк|错误|失败|エラー|失敗|途中|오류";

/// All that a program says when it has worked, or has found nothing.
const ALL_IS_WELL: &str = "ok|okay|done|success|successful|succeeded|completed|true|\
    no result|no results|no result found|no results found|no data|no data found|no matches|\
    no matches found|nothing found|none found";

/// Returns whether `text` is only such a stock phrase.
pub fn says_all_is_well(text: &str) -> bool {
    let phrase = Phrase::of(text);
    is_one_of(&phrase.words().collect::<Vec<_>>().join(" "), ALL_IS_WELL)
}

/// Returns whether `text` says that an answer was cut.
pub fn admits_a_cut(text: &str) -> bool {
    contains_any(&text.to_lowercase(), CUT_WORDS)
}

/// Returns whether `text` admits a cut or another failure. Words that it only quotes from
/// `fragment` do not count.
pub fn admits_a_failure(text: &str, fragment: &str) -> bool {
    let text = text.to_lowercase();
    let fragment = fragment.to_lowercase();
    let mut words = CUT_WORDS.split('|').chain(FAILURE_WORDS.split('|'));
    words.any(|word| text.matches(word).count() > fragment.matches(word).count())
}
