//! Tells whether a text admits that something went wrong.

use super::words::contains_any;

/// The words of such a notice, in lower case.
const ADMISSIONS: &str = "error|fail|exception|traceback|timed out|timeout|unavailable|unable|\
    could not|couldn't|cannot|can't|went wrong|sorry|cancel|interrupt|incomplete|truncated|\
    cut off|cut short|token limit|length limit|partial|try again|invalid|no response|no result|\
    fehler|erreur|ошибк|错误|失败|エラー|失敗|오류";

/// Returns whether `text` has words of a notice that `fragment`, which it may quote, has not.
pub fn admits_a_failure(text: &str, fragment: &str) -> bool {
    let text = text.to_lowercase();
    let fragment = fragment.to_lowercase();
    contains_any(&text, ADMISSIONS)
        && ADMISSIONS
            .split('|')
            .any(|word| text.matches(word).count() > fragment.matches(word).count())
}
