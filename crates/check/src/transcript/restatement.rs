//! Tells when one text says again what another said.

use foldhash::{HashMap, HashSet};

use super::artifacts::Artifact;
use super::sourced_text::SourcedText;
use crate::text::words::{is_passage, real_words, similarity, trails_off, words};

/// An artifact that is left out of the answer because another holds its text.
#[derive(Debug)]
pub struct Restated<'a> {
    pub first: &'a Artifact,
    pub again: &'a Artifact,
}

/// Splits `artifacts` into those that make up the answer and those that others restate.
pub fn count_once<'a>(artifacts: &[&'a Artifact]) -> (Vec<&'a Artifact>, Vec<Restated<'a>>) {
    if artifacts.len() < 2 {
        return (artifacts.to_vec(), Vec::new());
    }
    let mut kept = Vec::<&Artifact>::new();
    let mut restated = Vec::new();
    let mut by_text: HashMap<String, &Artifact> = HashMap::default();
    for &artifact in artifacts {
        let text = without_spaces(artifact);
        // Two short results may well be equal, but not when one was streamed or they are alone.
        let is_copy_of = |first: &&Artifact| {
            let is_distinctive =
                is_passage(&text) || first.text.piece_count() > 1 || artifacts.len() == 2;
            is_distinctive && !first.is_another_file_than(artifact)
        };
        if let Some(first) = by_text.get(&text).copied().filter(is_copy_of) {
            restated.push(Restated {
                first,
                again: artifact,
            });
            continue;
        }
        match kept
            .last()
            .filter(|previous| !previous.is_separate_from(artifact))
            .map(|&previous| (previous, without_spaces(previous)))
        {
            Some((first, earlier)) if mostly_is(&earlier, &text) => {
                restated.push(Restated {
                    first,
                    again: artifact,
                });
                continue;
            }
            Some((first, earlier)) if first.was_appended_to && mostly_is(&text, &earlier) => {
                restated.push(Restated {
                    first,
                    again: artifact,
                });
                kept.pop();
            }
            _ => {}
        }
        kept.push(artifact);
        by_text.insert(text, artifact);
    }
    if let [fragments @ .., whole] = &kept[..]
        && let Some(start) = start_of_fragments(fragments, whole)
    {
        restated.push(Restated {
            first: fragments[start],
            again: whole,
        });
        kept.drain(start..kept.len() - 1);
    }
    (kept, restated)
}

fn without_spaces(artifact: &Artifact) -> String {
    artifact.text.as_str().split_whitespace().collect()
}

/// Whether `longer` is `shorter` with a little in front or behind.
fn mostly_is(longer: &str, shorter: &str) -> bool {
    is_passage(shorter) && shorter.len() * 2 >= longer.len() && longer.contains(shorter)
}

/// Where the run of artifacts begins that `whole` puts together, if it does.
fn start_of_fragments(fragments: &[&Artifact], whole: &Artifact) -> Option<usize> {
    let whole = without_spaces(whole);
    let mut rest = whole.as_str();
    for (index, fragment) in fragments.iter().enumerate().rev() {
        rest = rest.strip_suffix(&without_spaces(fragment))?;
        if rest.is_empty() {
            return (index + 1 < fragments.len()).then_some(index);
        }
    }
    None
}

/// The messages that streamed `answer`, without the progress notes among them. `None` if the
/// messages are about something else.
pub fn streamed_form(messages: &SourcedText, answer: &str) -> Option<SourcedText> {
    if messages.is_blank() || answer.trim().is_empty() {
        return None;
    }
    if messages.as_str().trim() == answer.trim() {
        return Some(messages.clone());
    }
    let vocabulary: HashSet<&str> = words(answer).collect();
    let mut streamed = SourcedText::default();
    for (piece, place) in messages
        .pieces()
        .filter(|(piece, _)| !is_note(piece, &vocabulary))
    {
        streamed.push(piece, place);
    }
    let text = streamed.as_str();
    let is_in_deltas = streamed
        .pieces()
        .skip(1)
        .any(|(piece, _)| !piece.starts_with(char::is_uppercase))
        || streamed.pieces().any(|(piece, _)| piece.ends_with(' '));
    let is_related = if is_in_deltas {
        text.contains(answer.trim()) || similarity(text, answer) >= 0.6
    } else {
        (is_passage(answer) && text.contains(answer.trim()))
            || (words(text).count() >= 8 && similarity(text, answer) >= 0.8)
    };
    is_related.then_some(streamed)
}

/// Whether a piece is a whole remark, such as "Searching the archive…", that has little in common
/// with the answer.
fn is_note(piece: &str, vocabulary: &HashSet<&str>) -> bool {
    let opens_with_a_capital_or_symbol =
        piece.starts_with(|c: char| c.is_uppercase() || !(c.is_ascii() || c.is_alphanumeric()));
    if !opens_with_a_capital_or_symbol || piece.ends_with(' ') {
        return false;
    }
    let spoken: Vec<_> = real_words(piece).collect();
    let shared = spoken
        .iter()
        .filter(|word| vocabulary.contains(*word))
        .count();
    let opens_alike = spoken.first().is_some_and(|word| vocabulary.contains(word));
    !opens_alike && (trails_off(piece) || spoken.len() == 1 || shared * 4 < spoken.len() * 3)
}
