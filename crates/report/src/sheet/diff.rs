//! Differences between two answers, and between two lists of steps.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::{Change, Edit};

/// Past this, the diff is still right but no longer the shortest.
const TIME_LIMIT: Duration = Duration::from_secs(1);
/// Bytes of unchanged text kept on each side of a change.
const CONTEXT: usize = 120;

pub fn words(old: &str, new: &str) -> Vec<Edit> {
    let (old, new): (Vec<_>, Vec<_>) = (
        a2alab_check::spaced_words(old.trim()).collect(),
        a2alab_check::spaced_words(new.trim()).collect(),
    );
    let mut edits: Vec<Edit> = Vec::new();
    for edit in steps(&old, &new) {
        match edits.last_mut() {
            Some(last) if last.change == edit.change => last.text += &edit.text,
            _ => edits.push(edit),
        }
    }
    for Edit { text, .. } in edits
        .iter_mut()
        .filter(|edit| edit.change == Change::Kept && edit.text.len() > 3 * CONTEXT)
    {
        text.replace_range(
            text.floor_char_boundary(CONTEXT)..text.ceil_char_boundary(text.len() - CONTEXT),
            " … ",
        );
    }
    edits
}

pub fn steps(old: &[impl AsRef<str>], new: &[impl AsRef<str>]) -> Vec<Edit> {
    let (old, new): (Vec<_>, Vec<_>) = (
        old.iter().map(AsRef::as_ref).collect(),
        new.iter().map(AsRef::as_ref).collect(),
    );
    let diff = TextDiff::configure()
        .timeout(TIME_LIMIT)
        .diff_slices(&old, &new);
    let edit = |change: similar::Change<&str>| Edit {
        text: change.value().to_owned(),
        change: match change.tag() {
            ChangeTag::Equal => Change::Kept,
            ChangeTag::Delete => Change::Removed,
            ChangeTag::Insert => Change::Added,
        },
    };
    diff.iter_all_changes().map(edit).collect()
}

#[cfg(test)]
mod tests {
    use super::super::marked;
    use super::*;

    fn shown(old: &str, new: &str) -> String {
        words(old, new)
            .iter()
            .map(|edit| [marked(edit).0, &edit.text, marked(edit).1].concat())
            .collect()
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
}
