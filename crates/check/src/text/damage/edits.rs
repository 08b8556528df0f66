//! Compares a copy with its source word by word.

use std::ops::Range;

use similar::{Algorithm, DiffOp, DiffTag};

use super::{Damage, DamageKind, SentText, omission};
use crate::text::words::{offset_in, real_words, words};

/// How many words of each text are compared, after their common start. The cost is their square.
const MOST_WORDS: usize = 2000;
/// So many equal words in a row are no chance.
const ANCHOR_WORDS: usize = 3;
/// A copy that stops early is told from another text by this many words.
const FEWEST_OPENING_WORDS: usize = 4;
/// How far an omission is moved through equal words, in search of a clean place for it.
const MOST_SHIFTS: usize = 8;

/// The words of a text that are compared.
struct Words<'a> {
    text: &'a str,
    all: Vec<&'a str>,
    /// The text has more than these.
    is_cut: bool,
}

impl<'a> Words<'a> {
    fn of(text: &'a str, skipped: usize) -> Self {
        let mut rest = words(text).skip(skipped);
        let all = rest.by_ref().take(MOST_WORDS).collect();
        let is_cut = rest.next().is_some();
        Self { text, all, is_cut }
    }

    /// Returns the bytes that the words in `range` cover.
    fn bytes(&self, range: Range<usize>) -> Range<usize> {
        let offset = |word: &&str| offset_in(self.text, word);
        let start = self.all.get(range.start).map_or(self.text.len(), offset);
        let last = self.all[range].last();
        start..last.map_or(start, |word| offset(word) + word.len())
    }

    fn text_of(&self, range: Range<usize>) -> &'a str {
        &self.text[self.bytes(range)]
    }
}

/// What one difference says about the copy.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Edit {
    Harmless,
    Lost,
    Mangled,
    /// The copy has words of its own here.
    Foreign,
}

pub(super) fn compare(source: SentText<'_>, copy: &str) -> Option<Damage> {
    let common = words(source.text).zip(words(copy));
    let common = common.take_while(|(a, b)| a == b).count();
    if common >= FEWEST_OPENING_WORDS && source.text.trim_start().starts_with(copy.trim()) {
        return stopped_early(source, copy);
    }
    let skipped = common.saturating_sub(MOST_SHIFTS);
    let old = Words::of(source.text, skipped);
    let new = Words::of(copy, skipped);
    let steps = similar::capture_diff_slices(Algorithm::Myers, &old.all, &new.all);
    let judged: Vec<_> = steps
        .into_iter()
        .map(|step| (step, judge(&step, source, &old, &new)))
        .collect();
    let judged = within_the_copy(&judged, old.is_cut || new.is_cut)?;

    let first = |wanted: Edit| judged.iter().find(|(_, edit)| *edit == wanted);
    let steps = judged.iter().map(|(step, _)| step);
    let equal = steps.filter(|step| step.tag() == DiffTag::Equal);
    let kept = skipped + equal.map(|step| step.old_range().len()).sum::<usize>();
    let is_mostly_kept = kept * 2 >= skipped + old.all.len();

    let (kind, (step, _)) = if let Some(foreign) = first(Edit::Foreign) {
        is_shuffled(source, copy).then_some((DamageKind::Reordered, foreign))?
    } else if is_shuffled(source, copy) {
        (DamageKind::Reordered, first(Edit::Lost)?)
    } else if let Some(mangled) = first(Edit::Mangled).filter(|_| is_mostly_kept) {
        (DamageKind::Mangled, mangled)
    } else if is_mostly_kept && source.is_streamed() {
        (DamageKind::Missing, first(Edit::Lost)?)
    } else {
        return None;
    };
    Some(Damage {
        kind,
        in_source: old.bytes(step.old_range()),
        in_copy: new.bytes(step.new_range()),
    })
}

/// Judges a copy that is the start of its source.
fn stopped_early(source: SentText<'_>, copy: &str) -> Option<Damage> {
    let text = source.text;
    let rest = text.trim_start()[copy.trim().len()..].trim_start();
    let lost = text.len() - rest.len()..text.trim_end().len();
    let is_lost =
        omission::is_one_chunk(source, lost.clone()) || !omission::may_be_meant(text, lost.clone());
    is_lost.then_some(Damage {
        kind: DamageKind::Missing,
        in_source: lost,
        in_copy: copy.len()..copy.len(),
    })
}

/// Leaves out the steps at either end where the copy has words of its own, such as a greeting.
fn within_the_copy(steps: &[(DiffOp, Edit)], is_cut: bool) -> Option<&[(DiffOp, Edit)]> {
    let is_anchor = |(step, _): &(DiffOp, Edit)| {
        step.tag() == DiffTag::Equal && step.old_range().len() >= ANCHOR_WORDS
    };
    let adds = |(_, edit): &(DiffOp, Edit)| *edit == Edit::Foreign;
    let first = steps.iter().position(is_anchor)?;
    let end = steps.iter().rposition(is_anchor)? + 1;
    let has_a_lead_in = steps[..first].iter().any(adds);
    let has_a_sign_off = is_cut || steps[end..].iter().any(adds);
    let start = if has_a_lead_in { first } else { 0 };
    let end = if has_a_sign_off { end } else { steps.len() };
    Some(&steps[start..end])
}

fn judge(step: &DiffOp, source: SentText<'_>, old: &Words<'_>, new: &Words<'_>) -> Edit {
    let removed = old.text_of(step.old_range());
    let added = new.text_of(step.new_range());
    let is_sign_of_mangling = |c: char| matches!(c, '\u{fffd}' | 'Ã' | 'Â' | 'â' | '?');
    let is_mangled = !removed.is_ascii()
        && added.contains(is_sign_of_mangling)
        && !removed.contains(is_sign_of_mangling)
        && is_within(&ascii_letters(removed), &ascii_letters(added))
        && (added.contains('\u{fffd}') || removed.contains(char::is_alphabetic));
    let is_foreign_letter = |c: char| !c.is_ascii() && c.is_alphabetic();
    let lacks_its_accents = removed.contains(is_foreign_letter)
        && added.contains(char::is_alphabetic)
        && removed.replace(is_foreign_letter, "") == added;
    if step.tag() == DiffTag::Equal {
        Edit::Harmless
    } else if is_mangled || lacks_its_accents {
        Edit::Mangled
    } else if !added.contains(char::is_alphanumeric) {
        // Stars or dots in the place of words say that they were taken out.
        let is_marked = added.contains(['*', '…', '█']) || added.contains("..");
        if is_marked || is_meant_at_some_shift(source, old, step.old_range()) {
            Edit::Harmless
        } else {
            Edit::Lost
        }
    } else if lacks_whole_chunks(source, old.bytes(step.old_range()), added) {
        Edit::Lost
    } else {
        Edit::Foreign
    }
}

/// Returns whether `added` is what is left of the source's `range` when a chunk of it is dropped.
fn lacks_whole_chunks(source: SentText<'_>, range: Range<usize>, added: &str) -> bool {
    let removed = &source.text[range.clone()];
    let same_start = removed.bytes().zip(added.bytes());
    let same_start = same_start.take_while(|(a, b)| a == b).count();
    (0..=same_start).any(|kept| {
        let rest = &added.as_bytes()[kept..];
        let is_at_a_border =
            |at: usize| at == range.start || at == range.end || source.has_border_in(at..at);
        added.len() < removed.len()
            && removed.as_bytes().ends_with(rest)
            && is_at_a_border(range.start + kept)
            && is_at_a_border(range.end - rest.len())
    })
}

/// Where words repeat, one omission can be placed in several ways: "[The cat. ]The" or "The[ cat. The]".
fn is_meant_at_some_shift(source: SentText<'_>, old: &Words<'_>, range: Range<usize>) -> bool {
    if range.is_empty() {
        return true;
    }
    let all = &old.all;
    let left = (1..=MOST_SHIFTS.min(range.start))
        .take_while(|by| all[range.start - by] == all[range.end - by])
        .map(|by| range.start - by..range.end - by);
    let right = (0..MOST_SHIFTS.min(all.len() - range.end))
        .take_while(|by| all[range.start + by] == all[range.end + by])
        .map(|by| range.start + by + 1..range.end + by + 1);
    let places = left.chain(right).chain([range.clone()]);
    let mut places = places.map(|place| old.bytes(place));
    !places
        .clone()
        .any(|place| omission::is_one_chunk(source, place))
        && places.any(|place| omission::may_be_meant(source.text, place))
}

/// Returns whether a streamed text has the same words in another order, and not just its sentences
/// or the items of a list.
fn is_shuffled(source: SentText<'_>, copy: &str) -> bool {
    fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
        let mut items: Vec<_> = items.collect();
        items.sort_unstable();
        items
    }
    let characters = |text: &str| sorted(text.chars().filter(|c| !c.is_whitespace()));
    let clauses = |text| {
        let clauses = str::split(text, ['\n', '.', ',', ';', ':', '!', '?', '。', '、']);
        let own_words = |clause| real_words(clause).filter(|word| !matches!(*word, "and" | "or"));
        let clauses = clauses.flat_map(|clause: &str| clause.split(" and "));
        sorted(clauses.map(|clause| own_words(clause).collect::<Vec<_>>()))
    };
    source.is_streamed()
        && characters(source.text) == characters(copy)
        && clauses(source.text.trim()) != clauses(copy.trim())
}

fn ascii_letters(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).collect()
}

/// Returns whether `text` has all characters of `part` in order.
fn is_within(part: &str, text: &str) -> bool {
    let mut rest = text.chars();
    part.chars().all(|wanted| rest.any(|found| found == wanted))
}
