//! Tells progress notes from an answer that was being streamed in working statuses.
//!
//! A task that completes vouches for its last words. One that goes wrong does not, so only the
//! shape of its messages says what they were: a note stands alone, and tokens run on.

use super::sourced_text::{EventPosition, SourcedText};
use crate::text::words::{is_unspaced, runs_on, trails_off};

/// Pieces of at most this many characters are too short to be notes.
const TINY_PIECE: usize = 2;
/// In a script without spaces, a piece of more characters may be a whole note.
const LONGEST_UNSPACED_TOKEN: usize = 4;

type Piece<'a> = (&'a str, EventPosition);

/// Returns the text of `progress` that came as a run of tokens, without the notes around it.
pub fn without_notes(progress: &SourcedText) -> SourcedText {
    let pieces: Vec<_> = progress
        .pieces()
        .filter(|(text, _)| !(opens_a_remark(text) && trails_off(text)))
        .collect();
    let mut streamed = SourcedText::default();
    for run in pieces.chunk_by(|(previous, _), (next, _)| !are_apart(previous, next)) {
        if is_streamed(run) {
            for (text, place) in run {
                streamed.push(text, *place);
            }
        }
    }
    streamed
}

/// Whether a text starts as a sentence does, or with a symbol such as an emoji.
fn opens_a_remark(text: &str) -> bool {
    text.starts_with(|first: char| {
        first.is_uppercase() || !(first.is_ascii() || first.is_lowercase())
    }) && text.contains(char::is_alphanumeric)
}

/// Whether one remark ends and another begins. Two single words may be the halves of one.
fn are_apart(previous: &str, next: &str) -> bool {
    let has_several_words = |text: &str| text.trim().contains(char::is_whitespace);
    !runs_on(previous, next)
        && opens_a_remark(next)
        && (has_several_words(previous) || has_several_words(next))
}

/// Whether the pieces read as tokens. A note that only gains dots does not.
fn is_streamed(run: &[Piece<'_>]) -> bool {
    let text: String = run.iter().map(|(text, _)| *text).collect();
    let are_tiny = run
        .iter()
        .all(|(text, _)| text.chars().count() <= TINY_PIECE);
    !trails_off(&text)
        && run
            .array_windows()
            .any(|[(previous, _), (next, _)]| are_tiny || continues(previous, next))
}

fn continues(previous: &str, next: &str) -> bool {
    let may_be_a_note =
        next.starts_with(is_unspaced) && next.chars().count() > LONGEST_UNSPACED_TOKEN;
    runs_on(previous, next) && !may_be_a_note
}

#[cfg(test)]
mod tests {
    use crate::testing::*;

    fn working(messages: &[&str]) -> Stream {
        messages
            .iter()
            .fold(stream(), |stream, text| stream.say(Working, text))
    }

    #[test]
    fn the_notes_of_a_task_that_goes_wrong_are_no_answer() {
        let notes: [&[&str]; 9] = [
            &["10%", "20%"],
            &["正在查询订单", "正在查询库存"],
            &["Looking up your order..."],
            &["I am looking up your order."],
            &["Searching", "Reading"],
            &["step 1 of 3", "step 2 of 3"],
            &["Opening the file… ", "Reading the file… "],
            &["🔧 Calling the tool", "✅ The tool is done"],
            &["Working", "Working.", "Working..."],
        ];
        for messages in notes {
            for state in [Failed, Rejected, Canceled] {
                let bare = working(messages).status(state).run();
                let explained = working(messages).say(state, "No luck.").run();
                assert_eq!([bare.answer, explained.answer], ["", ""], "{messages:?}");
            }
        }
    }

    #[test]
    fn an_answer_that_was_under_way_is_kept_without_the_notes() {
        let streams: [&[&str]; 5] = [
            &["It", " is", " in", " Nor", "way"],
            &["It is ", "in Nor", "way"],
            &["It is", "It is in", "It is in Norway"],
            &["Thinking...", "It", " is in", " Norway"],
            &["Reading the map", "It", " is in Norway", "Calling the tool"],
        ];
        for messages in streams {
            let run = working(messages).say(Failed, "No luck.").run();
            assert_eq!(run.answer, "It is in Norway", "{messages:?}");
        }
    }

    #[test]
    fn a_task_that_completes_may_answer_in_one_working_status() {
        assert_eq!(working(&["It is cold."]).done().run().answer, "It is cold.");
    }
}
