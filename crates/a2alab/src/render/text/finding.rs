//! A finding, as a compiler would show it.

use std::ops::Range;

use a2alab_check::report::{Excerpt, Finding, Run, Severity};
use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use unicode_width::UnicodeWidthStr;

use crate::render::{View, safe};

pub fn render(finding: &Finding, run: &Run, view: View) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let times = if finding.count > 1 { format!(" ({} times)", finding.count) } else { String::new() };
    let title = level.primary_title(format!("{}{times}", safe::line(&finding.message))).id(finding.rule);
    let mut group = Group::with_title(title)
        .elements(finding.location(run).map(|place| Origin::path(safe::line(&place))));

    for (index, excerpt) in finding.excerpts.iter().enumerate() {
        let label = safe::start(&excerpt.described(index > 0), view.width() / 2);
        let (text, highlight) = crop(excerpt, view.width().saturating_sub(10), label.width());
        let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        let line = excerpt.line_in(run).filter(|_| excerpt.column.is_some());
        let snippet =
            Snippet::source(text).line_numbering(line.is_some()).line_start(line.unwrap_or(1) as usize);
        group = group.element(
            snippet.annotation(kind.span(highlight).label(Some(label).filter(|label| !label.is_empty()))),
        );
    }

    let notes = [("users see", Some(&*finding.effect)), ("fix", Some(&*finding.fix)), ("spec", finding.spec)];
    for (name, text) in notes.into_iter().filter_map(|(name, text)| Some((name, text?))) {
        group = group.element(
            Level::NOTE.with_name(name).message(view.wrap(&safe::line(text), name.len() + 10).join("\n")),
        );
    }
    // The excerpts are cropped already, around what matters.
    Renderer::styled().term_width(usize::MAX / 2).render(&[group])
}

/// One safe line of at most `columns`, with the highlight placed so that its label fits too.
fn crop(excerpt: &Excerpt, columns: usize, label_width: usize) -> (String, Range<usize>) {
    let (text, range) = (&excerpt.text, &excerpt.highlight);
    let for_highlight = columns.saturating_sub(label_width + 1);
    let marked = safe::start(&text[range.clone()], for_highlight.saturating_sub(8).max(12));
    let before = safe::end(
        &text[..range.start],
        (for_highlight.saturating_sub(marked.width())).clamp(4, columns * 2 / 5),
    );
    let room = columns.saturating_sub(before.width() + marked.width());
    let after = if marked.ends_with('…') { String::new() } else { safe::start(&text[range.end..], room) };
    let highlight = before.len()..before.len() + marked.len();
    (before + &marked + &after + " ", highlight)
}
