//! Decides whether B delivered much less than A: its turn ended early, or its answer is cut.
//!
//! Models reword their answers and vary in length, so length alone counts only when most is gone.

use a2alab_wire::event::StopReason;
use a2alab_wire::state::State;

use crate::report::Run;
use crate::rule::{Harm, Rule};
use crate::text::count_of;
use crate::text::words::{real_words, trails_off, words};

/// An answer that stops in the middle of one of A's sentences is cut if it lacks this many words.
const FEW_WORDS: usize = 3;
/// One that stops in any other sentence and has under half of A's words must lack this many.
const SOME_WORDS: usize = 5;
/// One that is A's first sentences and has under half of its words must lack this many.
const SENTENCE_WORDS: usize = 12;
/// One that looks whole and has under a quarter of A's words must lack this many.
const MANY_WORDS: usize = 20;
/// Two answers that begin with this many of the same words were on their way to the same end.
const SHARED_START: usize = 3;
/// Marks after which a sentence has to go on.
const OPEN_MARKS: [char; 6] = [',', ';', ':', '(', '，', '、'];
/// English words that need another after them.
const DANGLING_WORDS: [&str; 16] = [
    "a", "an", "and", "are", "at", "because", "but", "for", "from", "in", "is", "of", "or", "the",
    "to", "with",
];

/// Says what B failed to deliver that A delivered in every run, or returns `None` if nothing.
pub(super) fn describe(a: &[Run], b: &[Run]) -> Option<String> {
    if a.iter().any(ended_early) {
        return None;
    }
    // A's own runs show how short a good answer can be.
    let shortest = a.iter().min_by_key(|run| word_count(&run.answer))?;
    let mut shortfalls = b
        .iter()
        .filter_map(|run| stopped_short(run).or_else(|| lost_text(shortest, run)));
    let first = shortfalls.next()?;
    if b.len() == 1 {
        return Some(first);
    }
    let runs = 1 + shortfalls.count();
    Some(format!("{first}, in {runs} of {} runs", b.len()))
}

/// Returns whether a run ended before its work was done, so that its times say nothing of speed.
pub(super) fn ended_early(run: &Run) -> bool {
    run.error.is_some()
        || run.details.refusal.is_some()
        || matches!(state_of(run), Some(State::Submitted | State::Working))
        || stopped_short(run).is_some()
}

fn state_of(run: &Run) -> Option<State> {
    run.state.as_deref().map(State::from_name)
}

/// Describes an end by which the sender itself says that it did not answer in full.
fn stopped_short(run: &Run) -> Option<String> {
    let how = match (state_of(run), run.stop_reason) {
        (Some(State::Failed), _) => "its task failed",
        (Some(State::Rejected), _) => "its task was rejected",
        (Some(State::Canceled), _) => "its task was canceled",
        (Some(State::AuthRequired), _) => "its task stopped to ask for credentials",
        (_, Some(StopReason::Length)) => "the model stopped at its token limit",
        (_, Some(StopReason::ContentFilter)) => "a content filter stopped the model",
        (_, Some(StopReason::Error)) => "the model stopped with an error",
        _ => return None,
    };
    Some(how.to_owned())
}

/// Describes how much of A's answer B lacks, if that is more than rewording explains.
fn lost_text(a: &Run, b: &Run) -> Option<String> {
    let was_asked_otherwise = a.message.is_some() && b.message.is_some() && a.message != b.message;
    let answers_otherwise = (b.details.has_attachment && !a.details.has_attachment)
        || b.stop_reason == Some(StopReason::ToolCalls);
    if was_asked_otherwise || answers_otherwise {
        return None;
    }
    let had = word_count(&a.answer);
    let has = word_count(&b.answer);
    let lacks = had.checked_sub(has).filter(|lacks| *lacks > 0)?;

    let is_under_half = has * 2 < had && lacks >= SOME_WORDS;
    let is_start_of_a = a.answer.trim().starts_with(b.answer.trim());
    // A short answer such as "42" needs no full stop, so it takes more than that to show a cut.
    let is_cut =
        dangles(&b.answer) || (breaks_off(&b.answer) && begins_alike(&a.answer, &b.answer));
    let only_b_breaks_off = is_cut && !breaks_off(&a.answer);
    let is_lost = if has == 0 {
        true
    } else if has_extra_text(a, b) {
        let is_part_of_a = a.answer.contains(b.answer.trim()) && has > 1;
        let is_broken_part_of_a = is_part_of_a && breaks_off(&b.answer) && !breaks_off(&a.answer);
        is_under_half && (only_b_breaks_off || is_broken_part_of_a)
    } else {
        let stops_in_a_sentence_of_a =
            is_start_of_a && has > 1 && breaks_off(&b.answer) && lacks >= FEW_WORDS;
        let stops_in_another_sentence = is_under_half && only_b_breaks_off;
        let drops_the_last_sentences = is_under_half && is_start_of_a && lacks >= SENTENCE_WORDS;
        let is_mostly_gone = has * 4 < had && lacks >= MANY_WORDS;
        stops_in_a_sentence_of_a
            || stops_in_another_sentence
            || drops_the_last_sentences
            || is_mostly_gone
    };
    is_lost.then(|| {
        format!(
            "its answer has {}, and A's has {had}",
            count_of(has, "word")
        )
    })
}

/// Whether A's answer is longer for a fault that B lacks, such as doubled text or leaked reasoning.
fn has_extra_text(a: &Run, b: &Run) -> bool {
    a.findings
        .iter()
        .filter_map(|finding| Rule::find(finding.rule).ok())
        .filter(|rule| matches!(rule.harm, Harm::Shown | Harm::Doubled | Harm::InAnswer))
        .any(|rule| !b.findings.iter().any(|finding| finding.is(rule)))
}

/// Whether a text stops in the middle of a sentence.
fn breaks_off(text: &str) -> bool {
    trails_off(text)
        || text
            .trim_end()
            .ends_with(|last: char| last.is_alphanumeric() || OPEN_MARKS.contains(&last))
}

/// Whether a text ends in a mark or a word after which no sentence can.
fn dangles(text: &str) -> bool {
    let last_word = text.split_whitespace().last().unwrap_or_default();
    trails_off(text) || last_word.ends_with(OPEN_MARKS) || DANGLING_WORDS.contains(&last_word)
}

fn begins_alike(a: &str, b: &str) -> bool {
    let shared = words(a).zip(words(b)).take_while(|(a, b)| a == b);
    shared.count() >= SHARED_START
}

fn word_count(text: &str) -> usize {
    real_words(text).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    const SHORT: &str = "The ferry leaves at six. It calls at three islands before it turns back.";
    const LONG: &str = "The ferry leaves the north pier at six. It calls at three islands, where \
                        it waits for the buses, and it is back in time for the last train. Bring a \
                        coat, since the wind is cold on deck.";

    fn is_short(a: Stream, b: Stream) -> bool {
        describe(&[a.run()], &[b.run()]).is_some()
    }

    #[test]
    fn an_answer_that_is_cut_or_mostly_gone_falls_short() {
        for (a, b) in [
            (SHORT, "The ferry leaves at"),
            (&format!("{SHORT} {LONG}"), SHORT),
            (SHORT, "The ferry leaves at six. It calls at three isl"),
            (SHORT, "At six, the ferry…"),
            (SHORT, "It sails at"),
            (SHORT, "The ferry leaves every"),
            (SHORT, ""),
            (LONG, "Ask at the pier."),
            ("渡轮六点从北码头出发，途经三个岛屿。", "渡轮六点从"),
        ] {
            assert!(is_short(answer(a), answer(b)), "{b}");
        }
    }

    #[test]
    fn other_words_and_somewhat_fewer_of_them_do_not() {
        for (a, b) in [
            (SHORT, "It leaves at six."),
            (SHORT, "The ferry leaves at six."),
            (SHORT, SHORT.trim_end_matches('.')),
            (SHORT, LONG),
            (SHORT, "18:00 sharp"),
            (SHORT, "At six"),
            ("Oslo is the capital of Norway.", "Oslo"),
            ("The sum of the two numbers that you gave me is 42.", "42"),
            (LONG, SHORT),
            (LONG, &LONG[..LONG.find(" Bring").unwrap()]),
            ("Hello! How can I help?", "Hello!"),
        ] {
            assert!(!is_short(answer(a), answer(b)), "{b}");
        }
    }

    #[test]
    fn a_task_that_stops_falls_short_unless_that_of_a_does_too() {
        for state in [Failed, Rejected, Canceled, AuthRequired] {
            let stopped = || stream().artifact("a", SHORT).status(state);
            assert!(is_short(answer(SHORT), stopped()), "{state}");
            assert!(!is_short(stopped(), stopped()), "{state}");
        }
    }

    #[test]
    fn dropping_faulty_text_is_no_loss_but_a_cut_still_is() {
        let padded = || answer(&format!("<think>{LONG}</think>It leaves at six."));
        assert!(!is_short(padded(), answer("It leaves at six.")));
        assert!(is_short(padded(), answer("It leaves")));
    }

    #[test]
    fn each_run_of_b_is_held_to_the_shortest_of_a() {
        let runs = |texts: [&str; 2]| texts.map(|text| answer(text).run());
        let terse = "It leaves at six.";
        assert_eq!(describe(&runs([LONG, terse]), &runs([terse, terse])), None);
        assert_eq!(
            describe(&runs([SHORT, SHORT]), &runs([SHORT, "The ferry"])).unwrap(),
            "its answer has 2 words, and A's has 14, in 1 of 2 runs"
        );
    }
}
