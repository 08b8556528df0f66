//! Compares texts apart from their white space, since each program joins parts in its own way.

fn visible_bytes(text: &str) -> impl DoubleEndedIterator<Item = u8> {
    text.bytes().filter(|byte| !byte.is_ascii_whitespace())
}

/// Returns `text` without its white space.
pub fn compact(text: &str) -> String {
    text.split_ascii_whitespace().collect()
}

/// Returns only the letters and digits of `text`, which stay the same when its markup is changed.
pub fn letters(text: &str) -> String {
    text.replace(|character: char| !character.is_alphanumeric(), "")
}

/// Returns how many bytes of `text` are not white space.
pub fn visible_length(text: &str) -> usize {
    visible_bytes(text).count()
}

/// Returns whether `part` is in `text`, however either is spaced.
pub fn contains(text: &str, part: &str) -> bool {
    text.contains(part) || compact(text).contains(&compact(part))
}

pub fn only_spacing_differs(one: &str, other: &str) -> bool {
    visible_bytes(one).eq(visible_bytes(other))
}

/// Returns whether `text` is `passage`, and then `passage` again.
pub fn is_twice(text: &str, passage: &str) -> bool {
    visible_bytes(text).eq(visible_bytes(passage).chain(visible_bytes(passage)))
}

/// Masks as much of the end of `secret` as `text` ends with. A client may keep only the last chunk
/// of a credential, or put line breaks between its chunks.
pub fn mask_ending(text: &mut String, secret: &str) {
    let visible = text
        .char_indices()
        .rev()
        .filter(|(_, shown)| !shown.is_whitespace());
    let hidden = secret.chars().rev().filter(|kept| !kept.is_whitespace());
    let matching = visible
        .zip(hidden)
        .take_while(|((_, shown), kept)| shown == kept);
    if let Some(((start, _), _)) = matching.last() {
        let masked = text[start..].replace(|shown: char| !shown.is_whitespace(), "*");
        text.replace_range(start.., &masked);
    }
}
