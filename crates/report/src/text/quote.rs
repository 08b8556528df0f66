//! Quotes untrusted text behind a bar, so that it cannot pass for a2alab's own output.

use a2alab_check::{count_of, safe};

use crate::clip;
use crate::macros::put;
use crate::style::DIM;
use crate::view::View;

/// The most bytes that are quoted whole, unless the view is verbose.
const MAX_LENGTH: usize = 4000;

/// Writes `text` behind a bar. Of a long text, only the two ends are shown.
pub(super) fn write_quote(text: &str, view: View, out: &mut String) {
    let text = text.trim_end_matches('\n');
    if text.len() <= MAX_LENGTH || view.verbose {
        write_lines(text, view, out);
        return;
    }
    let (head, rest) = clip::split(text, MAX_LENGTH * 3 / 4);
    let tail = clip::tail(rest, MAX_LENGTH / 8);
    let middle = &rest[..rest.len() - tail.len()];
    let hidden = count_of(middle.chars().count(), "character");
    write_lines(head, view, out);
    put!(out, "  {DIM}… {hidden} more; --verbose shows them{DIM:#}");
    write_lines(tail, view, out);
}

fn write_lines(text: &str, view: View, out: &mut String) {
    for line in view.wrap(&safe::block(text), 4) {
        put!(out, "  {DIM}│{DIM:#} {line}");
    }
}
