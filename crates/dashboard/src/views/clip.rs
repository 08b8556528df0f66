//! Shortens text that is too long for the page, and says that it did.

use a2alab_check::count_of;
use a2alab_report::clip;

/// The most bytes of text in one place. More would make the page slow.
pub(super) const MAX_TEXT_LENGTH: usize = 32 * 1024;

/// Keeps the first [`MAX_TEXT_LENGTH`] bytes of `text`, and says how much is left out.
pub(super) fn clipped(text: &str) -> String {
    clipped_to(MAX_TEXT_LENGTH, text)
}

/// Keeps the first `bytes` bytes of `text`, and says how much is left out.
pub(super) fn clipped_to(bytes: usize, text: &str) -> String {
    let (start, rest) = clip::split(text, bytes);
    if rest.is_empty() {
        return start.to_owned();
    }
    format!("{start}\n… and {} more", count_of(rest.len(), "byte"))
}

/// Keeps the last [`MAX_TEXT_LENGTH`] bytes of `text`, which is where a growing text changes.
pub(super) fn clipped_to_end(text: &str) -> String {
    let end = clip::tail(text, MAX_TEXT_LENGTH);
    if end.len() == text.len() {
        text.to_owned()
    } else {
        format!("…{end}")
    }
}
