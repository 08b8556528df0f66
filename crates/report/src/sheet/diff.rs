//! Computes the differences between two answers, and between two lists of steps.

use std::time::Duration;

use a2alab_check::spaced_words;
use similar::{ChangeTag, TextDiff};

use super::model::{Edit, EditKind};
use crate::clip;

/// How long to search for the shortest diff. Past this, the diff is still right, but longer.
const TIME_LIMIT: Duration = Duration::from_secs(1);
/// How many bytes of unchanged text are kept on each side of a change.
const CONTEXT: usize = 120;
/// How many bytes of each text are compared. A word takes some 100 bytes in a diff.
const MAX_LENGTH: usize = a2alab_wire::MIB;

/// Compares two texts word by word. Long stretches that are the same in both are shortened.
pub(super) fn words(old: &str, new: &str) -> Vec<Edit> {
    let [old, new] = from_first_change(old.trim(), new.trim());
    let old_words: Vec<_> = spaced_words(&old).collect();
    let new_words: Vec<_> = spaced_words(&new).collect();
    let mut edits: Vec<Edit> = Vec::new();
    for edit in steps(&old_words, &new_words) {
        match edits.last_mut() {
            Some(last) if last.change == edit.change => last.text += &edit.text,
            _ => edits.push(edit),
        }
    }
    for Edit { change, text } in &mut edits {
        if *change == EditKind::Kept && text.len() > 3 * CONTEXT {
            let start = text.floor_char_boundary(CONTEXT);
            let end = text.ceil_char_boundary(text.len() - CONTEXT);
            text.replace_range(start..end, " … ");
        }
    }
    edits
}

/// Returns the two texts or, if one is too long, a stretch of each from where they first differ.
fn from_first_change(old: &str, new: &str) -> [String; 2] {
    if old.len().max(new.len()) <= MAX_LENGTH {
        return [old, new].map(str::to_owned);
    }
    let pairs = old.bytes().zip(new.bytes());
    let same = pairs.take_while(|(old, new)| old == new).count();
    let start = old.floor_char_boundary(same.saturating_sub(CONTEXT));
    [old, new].map(|text| {
        let (shown, rest) = clip::split(&text[start..], MAX_LENGTH);
        let before = if start > 0 { "… " } else { "" };
        let after = if rest.is_empty() { "" } else { " …" };
        format!("{before}{shown}{after}")
    })
}

/// Compares two lists, and returns an edit for each item.
pub(super) fn steps(old: &[impl AsRef<str>], new: &[impl AsRef<str>]) -> Vec<Edit> {
    let old: Vec<_> = old.iter().map(AsRef::as_ref).collect();
    let new: Vec<_> = new.iter().map(AsRef::as_ref).collect();
    let diff = TextDiff::configure()
        .timeout(TIME_LIMIT)
        .diff_slices(&old, &new);
    let edit = |change: similar::Change<&str>| Edit {
        text: change.value().to_owned(),
        change: match change.tag() {
            ChangeTag::Equal => EditKind::Kept,
            ChangeTag::Delete => EditKind::Removed,
            ChangeTag::Insert => EditKind::Added,
        },
    };
    diff.iter_all_changes().map(edit).collect()
}

#[cfg(test)]
mod tests {

    use super::*;

    fn shown(old: &str, new: &str) -> String {
        words(old, new).iter().map(Edit::with_markers).collect()
    }

    #[test]
    fn words_change_whole_and_long_agreement_is_cut() {
        assert_eq!(
            shown("It is very cold.", "It is mild."),
            "It is[- very cold-]{+ mild+}."
        );
        assert_eq!(shown("今天很冷", "今天很热"), "今天很[-冷-]{+热+}");
        let same = "word ".repeat(500);
        assert!(shown(&format!("{same}a"), &format!("{same}b")).len() < 3 * CONTEXT);
    }

    #[test]
    fn a_change_at_the_end_of_a_huge_text_is_found() {
        let same = "word ".repeat(MAX_LENGTH / 4);
        let diff = shown(&format!("{same}a"), &format!("{same}b"));
        assert!(diff.starts_with('…') && diff.ends_with("word[- a-]{+ b+}"));
    }
}
