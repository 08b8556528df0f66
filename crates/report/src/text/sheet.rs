//! Lays out a sheet for the terminal.

use a2alab_check::safe;
use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::heading::message_heading;
use super::quote::write_quote;
use super::{finding, trace};
use crate::clip;
use crate::macros::put;
use crate::sheet::{Cell, Edit, EditKind, Sentence, Sheet, SheetBlock, SheetPage, Table, Tone};
use crate::style::{ADDED, BOLD, DIM, ERROR, GOOD, PLAIN, REMOVED, WARNING};
use crate::view::View;

/// How many rows of a table, or lines of a diff, are shown unless the view is verbose.
const MAX_ROWS: usize = 40;
/// How many bytes of a word diff are shown unless the view is verbose.
const MAX_DIFF_LENGTH: usize = 4000;
/// The width below which a column is not shrunk to make its table fit.
const MIN_COLUMN_WIDTH: usize = 12;

pub(crate) fn render(sheet: &Sheet<'_>, view: View) -> String {
    let mut out = format!("{BOLD}{}{BOLD:#}\n", safe::line(&sheet.subject));
    for error in &sheet.errors {
        put!(out, "{}", sentence(error, view));
    }
    if let Some(overview) = &sheet.overview {
        put!(out, "\n{}", sentence(&overview.verdict, view));
        write_table(&overview.table, view, &mut out);
    }
    for page in &sheet.pages {
        write_page(page, view, &mut out);
    }
    out
}

/// Renders the sheet of a comparison, with a hint at what `--verbose` would add.
pub(crate) fn render_comparison(sheet: &Sheet<'_>, view: View) -> String {
    let mut out = render(sheet, view);
    if !view.verbose {
        put!(
            out,
            "\n{DIM}--verbose adds the fixed findings and every artifact update.{DIM:#}"
        );
    }
    out
}

fn write_page(page: &SheetPage<'_>, view: View, out: &mut String) {
    match &page.message {
        Some(message) => out.push_str(&message_heading(message, view)),
        None => put!(out),
    }
    put!(out, "{}", sentence(&page.verdict, view));
    for reason in &page.reasons {
        put!(out, "  {}", sentence(reason, view));
    }
    for section in &page.sections {
        if section.body.is_drawing() || (section.is_detail && !view.verbose) {
            continue;
        }
        put!(out, "\n{BOLD}{}{BOLD:#}", section.title);
        write_block(&section.body, view, out);
    }
}

pub(super) fn tone_style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Quiet => DIM,
        Tone::Good => GOOD,
        Tone::Warning => WARNING,
        Tone::Bad => ERROR,
    }
}

fn edit_style(edit: &Edit) -> Style {
    match edit.change {
        EditKind::Kept => PLAIN,
        EditKind::Removed => REMOVED,
        EditKind::Added => ADDED,
    }
}

fn sentence(sentence: &Sentence, view: View) -> String {
    let style = tone_style(sentence.tone);
    let text = view.hanging(&safe::line(&sentence.to_string()), 4);
    format!("{style}{text}{style:#}")
}

fn write_block(block: &SheetBlock<'_>, view: View, out: &mut String) {
    match block {
        SheetBlock::Table(table) => write_table(table, view, out),
        SheetBlock::Quote(text) => write_quote(text, view, out),
        SheetBlock::Command(command) => put!(out, "  {}", safe::line(command)),
        SheetBlock::Findings(findings) => {
            let rendered: Vec<_> = findings
                .iter()
                .map(|(finding, run)| finding::render(finding, run, view))
                .collect();
            out.push_str(&rendered.join("\n"));
        }
        SheetBlock::LineDiff(steps) => write_line_diff(steps, view, out),
        SheetBlock::WordDiff(edits) => write_word_diff(edits, view, out),
        SheetBlock::Trace(picture) => out.push_str(&trace::draw(picture, view)),
        SheetBlock::Plot(_) | SheetBlock::Charts(_) => {}
    }
}

fn write_line_diff(steps: &[Edit], view: View, out: &mut String) {
    for step in steps.iter().take(max_rows(view)) {
        let style = edit_style(step);
        let text = safe::start(&step.text, view.width() - 5);
        put!(out, "  {style}{} {text}{style:#}", step.change.sign());
    }
    write_hidden_count(steps.len(), view, out);
}

fn write_word_diff(edits: &[Edit], view: View, out: &mut String) {
    let mut text = String::new();
    let mut room = if view.verbose {
        usize::MAX
    } else {
        MAX_DIFF_LENGTH
    };
    for edit in edits {
        let style = edit_style(edit);
        let (open, close) = edit.change.markers();
        let (shown, rest) = clip::split(&edit.text, room);
        text += &format!("{style}{open}{}{close}{style:#}", safe::block(shown));
        if !rest.is_empty() {
            text += "… (--verbose shows the rest)";
            break;
        }
        room -= shown.len();
    }
    for line in view.wrap(&text, 4) {
        put!(out, "  │ {line}");
    }
}

/// The width and the alignment of one column of a table.
struct ColumnLayout {
    width: usize,
    is_numeric: bool,
}

pub(super) fn write_table(table: &Table, view: View, out: &mut String) {
    let header: Vec<_> = table
        .header
        .iter()
        .map(|name| Cell {
            text: name.clone(),
            tone: Tone::Quiet,
            ..Cell::default()
        })
        .collect();
    let mut rows = vec![&header];
    rows.extend(table.rows.iter().take(max_rows(view)));

    let mut columns = Vec::new();
    for index in 0..header.len() {
        let widths = rows
            .iter()
            .map(|row| safe::start(&row[index].text, view.width()).width());
        columns.push(ColumnLayout {
            width: widths.max().unwrap_or(0),
            is_numeric: table.is_numeric(index),
        });
    }
    shrink_to_fit(&mut columns, view.width());

    for row in rows {
        let line: String = row
            .iter()
            .zip(&columns)
            .map(|(cell, column)| padded(cell, column))
            .collect();
        put!(out, "{}", line.trim_end());
    }
    write_hidden_count(table.rows.len(), view, out);
}

/// Narrows the text columns, the widest first, until the table fits. A number is never cut.
fn shrink_to_fit(columns: &mut [ColumnLayout], width: usize) {
    while columns.iter().map(|column| column.width + 2).sum::<usize>() > width {
        let shrinkable = columns
            .iter_mut()
            .filter(|column| !column.is_numeric && column.width > MIN_COLUMN_WIDTH);
        let Some(widest) = shrinkable.max_by_key(|column| column.width) else {
            break;
        };
        widest.width -= 1;
    }
}

fn padded(cell: &Cell, column: &ColumnLayout) -> String {
    let text = safe::start(&cell.text, column.width);
    let style = if text.is_empty() {
        PLAIN
    } else {
        tone_style(cell.tone)
    };
    let padding = " ".repeat(column.width.saturating_sub(text.width()));
    if column.is_numeric {
        format!("  {padding}{style}{text}{style:#}")
    } else {
        format!("  {style}{text}{style:#}{padding}")
    }
}

fn max_rows(view: View) -> usize {
    if view.verbose { usize::MAX } else { MAX_ROWS }
}

/// Says how many of `rows` were left out, if any were.
fn write_hidden_count(rows: usize, view: View, out: &mut String) {
    let hidden = rows.saturating_sub(max_rows(view));
    if hidden > 0 {
        put!(out, "  {DIM}… {hidden} more; --verbose shows them{DIM:#}");
    }
}
