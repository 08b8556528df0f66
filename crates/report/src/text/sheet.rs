//! Lays out a sheet for the terminal.

use a2alab_check::safe;
use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::run::quote;
use super::{finding, message_heading};
use crate::sheet::{Body, Cell, Change, Edit, Line, Sheet, Table, Tone, marked};
use crate::style::{ADDED, BOLD, DIM, ERROR, GOOD, PLAIN, REMOVED, WARNING};
use crate::{View, put};

/// Rows of a table, or steps of a list, that are shown unless the view is verbose.
const MOST_ROWS: usize = 40;
/// Bytes of a word diff that are shown unless the view is verbose.
const LONGEST_DIFF: usize = 4000;
const NARROWEST_COLUMN: usize = 12;

pub fn render(sheet: &Sheet<'_>, view: View) -> String {
    let mut out = bare(sheet, view);
    if !view.verbose {
        put!(
            out,
            "\n{DIM}--verbose adds the fixed findings and every artifact update.{DIM:#}"
        );
    }
    out
}

/// Without the hint at what a comparison of streams leaves out.
pub fn bare(sheet: &Sheet<'_>, view: View) -> String {
    let mut out = format!("{BOLD}{}{BOLD:#}\n", safe::line(&sheet.subject));
    sheet
        .troubles
        .iter()
        .for_each(|trouble| put!(out, "{}", line(trouble, view)));
    if let Some((verdict, rows)) = &sheet.overview {
        put!(out, "\n{}", line(verdict, view));
        table(rows, view, &mut out);
    }
    for page in &sheet.pages {
        out += &page
            .message
            .as_ref()
            .map_or("\n".to_owned(), |message| message_heading(message, view));
        put!(out, "{}", line(&page.verdict, view));
        page.reasons
            .iter()
            .for_each(|reason| put!(out, "  {}", line(reason, view)));
        for section in page.sections.iter().filter(|section| {
            !matches!(section.body, Body::Plot(_) | Body::Charts(_))
                && (view.verbose || !section.is_detail)
        }) {
            put!(out, "\n{BOLD}{}{BOLD:#}", section.title);
            body(&section.body, view, &mut out);
        }
    }
    out
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Quiet => DIM,
        Tone::Good => GOOD,
        Tone::Warning => WARNING,
        Tone::Bad => ERROR,
    }
}

fn line(line: &Line, view: View) -> String {
    let style = style(line.tone);
    format!(
        "{style}{}{style:#}",
        view.wrap(&safe::line(&line.to_string()), 4).join("\n    ")
    )
}

fn body(body: &Body<'_>, view: View, out: &mut String) {
    let edit_style = |edit: &Edit| match edit.change {
        Change::Kept => PLAIN,
        Change::Removed => REMOVED,
        Change::Added => ADDED,
    };
    match body {
        Body::Table(rows) => table(rows, view, out),
        Body::Quote(text) => quote(text, view, out),
        Body::Findings(findings) => {
            *out += &findings
                .iter()
                .map(|(found, run)| finding::render(found, run, view))
                .collect::<Vec<_>>()
                .join("\n");
        }
        Body::LineDiff(steps) => {
            let shown = if view.verbose { steps.len() } else { MOST_ROWS };
            for step in steps.iter().take(shown) {
                let style = edit_style(step);
                put!(
                    out,
                    "  {style}{} {}{style:#}",
                    step.change.sign(),
                    safe::start(&step.text, view.width() - 5)
                );
            }
            more(steps.len().saturating_sub(shown), out);
        }
        Body::WordDiff(edits) => {
            let (mut text, mut room) = (
                String::new(),
                if view.verbose {
                    usize::MAX
                } else {
                    LONGEST_DIFF
                },
            );
            for edit in edits {
                let (style, (open, close), shown) = (
                    edit_style(edit),
                    marked(edit),
                    edit.text.floor_char_boundary(room),
                );
                let cut = if shown < edit.text.len() {
                    "… (--verbose shows the rest)"
                } else {
                    ""
                };
                text += &format!(
                    "{style}{open}{}{close}{style:#}{cut}",
                    safe::block(&edit.text[..shown])
                );
                room -= shown;
                if !cut.is_empty() {
                    break;
                }
            }
            view.wrap(&text, 4)
                .iter()
                .for_each(|line| put!(out, "  │ {line}"));
        }
        Body::Plot(_) | Body::Charts(_) => {}
    }
}

fn table(table: &Table, view: View, out: &mut String) {
    let header: Vec<_> = table
        .header
        .iter()
        .map(|name| Cell {
            text: (*name).to_owned(),
            tone: Tone::Quiet,
            ..Cell::default()
        })
        .collect();
    let shown = if view.verbose {
        table.rows.len()
    } else {
        MOST_ROWS
    };
    let rows: Vec<_> = std::iter::once(&header)
        .chain(table.rows.iter().take(shown))
        .collect();
    let width_of = |column: usize| {
        rows.iter()
            .map(|row| safe::start(&row[column].text, view.width()).width())
            .max()
            .unwrap_or(0)
    };
    let mut widths: Vec<_> = (0..header.len()).map(width_of).collect();
    let is_numeric: Vec<_> = (0..header.len())
        .map(|column| table.is_numeric(column))
        .collect();
    // Text gives way, the widest column first. A number is never cut.
    while widths.iter().map(|width| width + 2).sum::<usize>() > view.width() {
        let flexible = widths
            .iter_mut()
            .zip(&is_numeric)
            .filter(|(width, is_numeric)| !**is_numeric && **width > NARROWEST_COLUMN);
        let Some(widest) = flexible.map(|(width, _)| width).max() else {
            break;
        };
        *widest -= 1;
    }
    for row in rows {
        let cells = row
            .iter()
            .zip(&widths)
            .zip(&is_numeric)
            .map(|((cell, width), is_numeric)| {
                let text = safe::start(&cell.text, *width);
                let (style, padding) = (
                    if text.is_empty() {
                        PLAIN
                    } else {
                        style(cell.tone)
                    },
                    " ".repeat(width.saturating_sub(text.width())),
                );
                if *is_numeric {
                    format!("  {padding}{style}{text}{style:#}")
                } else {
                    format!("  {style}{text}{style:#}{padding}")
                }
            });
        put!(out, "{}", cells.collect::<String>().trim_end());
    }
    more(table.rows.len().saturating_sub(shown), out);
}

fn more(hidden: usize, out: &mut String) {
    if hidden > 0 {
        put!(out, "  {DIM}… {hidden} more; --verbose shows them{DIM:#}");
    }
}
