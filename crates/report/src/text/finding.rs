//! A finding, as a compiler would show it.

use a2alab_check::report::{Excerpt, Finding, Run};
use a2alab_check::safe;
use unicode_width::UnicodeWidthStr;

use crate::style::{BOLD, GUTTER};
use crate::{View, put, style};

pub fn render(finding: &Finding, run: &Run, view: View) -> String {
    let style = style::of(finding.severity);
    let times = if finding.count > 1 {
        format!(" ({} times)", finding.count)
    } else {
        String::new()
    };
    let (title, message) = (
        format!("{}[{}]", finding.severity, finding.rule),
        safe::line(&finding.message),
    );
    let message = view
        .wrap(&format!("{message}{times}"), title.len() + 2)
        .join(&format!("\n{:1$}", "", title.len() + 2));
    let mut out = format!("{style}{title}{style:#}{BOLD}: {message}{BOLD:#}\n");

    // Assembled text is on no one line of the file.
    let number = |excerpt: &Excerpt| {
        excerpt
            .column
            .and(excerpt.line_in(run))
            .map(|line| line.to_string())
            .unwrap_or_default()
    };
    let digits = finding
        .excerpts
        .iter()
        .map(|excerpt| number(excerpt).len())
        .max()
        .unwrap_or(0)
        .max(1);
    let gutter = |number: &str, mark: &str| format!("{GUTTER}{number:>digits$}{mark}{GUTTER:#}");
    if let Some(location) = finding.location(run) {
        put!(out, "{} {}", gutter("", "-->"), safe::line(&location));
    }
    for (index, excerpt) in finding.excerpts.iter().enumerate() {
        let label = safe::start(&excerpt.described(index > 0), view.width() / 2);
        let [before, marked, after] = crop(excerpt, view.width() - digits - 4, label.width());
        let (style, mark) = if index == 0 {
            (style, "^")
        } else {
            (GUTTER, "-")
        };
        let underline = format!(
            "{:2$}{} {label}",
            "",
            mark.repeat(marked.width().max(1)),
            before.width()
        );
        put!(
            out,
            "{}\n{} {before}{marked}{after}",
            gutter("", " |"),
            gutter(&number(excerpt), " |")
        );
        put!(
            out,
            "{} {style}{}{style:#}",
            gutter("", " |"),
            underline.trim_end()
        );
    }
    for (name, text) in finding.notes() {
        let indent = digits + name.len() + 5;
        let text = view
            .wrap(&safe::line(&text), indent)
            .join(&format!("\n{:indent$}", ""));
        put!(out, "{} {BOLD}{name}{BOLD:#}: {text}", gutter("", " ="));
    }
    out
}

/// The text before, in and after the highlight, cut to `columns` so that its label fits too.
fn crop(excerpt: &Excerpt, columns: usize, label_width: usize) -> [String; 3] {
    let (text, range) = (&excerpt.text, &excerpt.highlight);
    let for_highlight = columns.saturating_sub(label_width + 1);
    let marked = safe::start(
        &text[range.clone()],
        for_highlight.saturating_sub(8).max(12),
    );
    let before = safe::end(
        &text[..range.start],
        (for_highlight.saturating_sub(marked.width()))
            .min(columns * 2 / 5)
            .max(4),
    );
    let room = columns.saturating_sub(before.width() + marked.width());
    let after = if marked.ends_with('…') {
        String::new()
    } else {
        safe::start(&text[range.end..], room)
    };
    [before, marked, after]
}
