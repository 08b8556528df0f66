//! Renders a finding the way a compiler shows a diagnostic.

use a2alab_check::report::{Excerpt, Finding, Run};
use a2alab_check::safe;
use unicode_width::UnicodeWidthStr;

use crate::macros::put;
use crate::style;
use crate::style::{BOLD, GUTTER};
use crate::view::View;

pub(crate) fn render(finding: &Finding, run: &Run, view: View) -> String {
    let style = style::of_severity(finding.severity);
    let title = format!("{}[{}]", finding.severity, finding.rule);
    let mut message = safe::line(&finding.message);
    if finding.count > 1 {
        message += &format!(" ({} times)", finding.count);
    }
    let message = view.hanging(&message, title.len() + 2);
    let mut out = format!("{style}{title}{style:#}{BOLD}: {message}{BOLD:#}\n");

    let line_numbers: Vec<_> = finding
        .excerpts
        .iter()
        .map(|excerpt| line_number(excerpt, run))
        .collect();
    let digits = line_numbers.iter().map(String::len).fold(1, usize::max);
    let gutter = |number: &str, mark: &str| format!("{GUTTER}{number:>digits$}{mark}{GUTTER:#}");
    if let Some(location) = finding.place(run) {
        put!(out, "{} {}", gutter("", "-->"), safe::line(&location));
    }

    let bar = gutter("", " |");
    for (index, excerpt) in finding.excerpts.iter().enumerate() {
        // The first excerpt shows the fault, and the others explain it.
        let is_secondary = index > 0;
        let style = if is_secondary { GUTTER } else { style };
        let mark = if is_secondary { "-" } else { "^" };
        let label = safe::start(&excerpt.described(is_secondary), view.width() / 2);
        let CroppedExcerpt {
            before,
            marked,
            after,
        } = crop(excerpt, view.width() - digits - 4, label.width());
        let indent = " ".repeat(before.width());
        let underline = format!("{indent}{} {label}", mark.repeat(marked.width().max(1)));
        put!(out, "{bar}");
        put!(
            out,
            "{} {before}{marked}{after}",
            gutter(&line_numbers[index], " |")
        );
        put!(out, "{bar} {style}{}{style:#}", underline.trim_end());
    }
    out + &notes(finding, digits, view)
}

/// Renders the labelled lines under a finding, after a gutter for line numbers of so many `digits`.
pub(crate) fn notes(finding: &Finding, digits: usize, view: View) -> String {
    let mut out = String::new();
    for (name, text) in finding.notes() {
        let text = view.hanging(&safe::line(&text), digits + name.len() + 5);
        put!(
            out,
            "{GUTTER}{:digits$} ={GUTTER:#} {BOLD}{name}{BOLD:#}: {text}",
            ""
        );
    }
    out
}

/// Returns the excerpt's line in the source file. Assembled text is on no one line, and gets "".
fn line_number(excerpt: &Excerpt, run: &Run) -> String {
    match excerpt.line_in(run) {
        Some(line) if excerpt.column.is_some() => line.to_string(),
        _ => String::new(),
    }
}

/// The text before, in and after an excerpt's highlight, safe to print.
struct CroppedExcerpt {
    before: String,
    marked: String,
    after: String,
}

/// Cuts an excerpt to `columns`, so that the label after its underline fits too.
fn crop(excerpt: &Excerpt, columns: usize, label_width: usize) -> CroppedExcerpt {
    let text = &excerpt.text;
    let range = &excerpt.highlight;
    let before_label = columns.saturating_sub(label_width + 1);
    let marked = safe::start(&text[range.clone()], before_label.saturating_sub(8).max(12));

    let room_before = before_label
        .saturating_sub(marked.width())
        .min(columns * 2 / 5)
        .max(4);
    let before = safe::end(&text[..range.start], room_before);

    let room_after = columns.saturating_sub(before.width() + marked.width());
    let after = if marked.ends_with('…') {
        String::new()
    } else {
        safe::start(&text[range.end..], room_after)
    };
    CroppedExcerpt {
        before,
        marked,
        after,
    }
}
