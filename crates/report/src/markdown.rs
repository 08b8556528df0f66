//! Lays out a sheet as Markdown that fits a pull-request comment.
//!
//! Untrusted text goes only into code spans and fenced blocks. Escaping it would not be enough,
//! because GitHub makes mentions and links out of escaped text too.

use a2alab_check::safe;

use crate::macros::put;
use crate::sheet::{Cell, CellKind, Edit, Sentence, Sheet, SheetBlock, SheetPage, Table, Tone};
use crate::style::plain;
use crate::view::View;
use crate::{clip, sheet, text};

/// The length limit. GitHub takes 65,536 characters, and the rest is left to whoever posts it.
const MAX_LENGTH: usize = 60_000;
/// The width of a fenced block, which a browser does not wrap.
const FENCE_VIEW: View = View {
    columns: Some(110),
    verbose: false,
};

/// Says how much of each table and fenced block is shown.
#[derive(Clone, Copy)]
struct SizeLimits {
    rows: usize,
    bytes: usize,
    has_details: bool,
}

/// The limits that are tried in turn, until the report fits.
const SIZE_LIMITS: [SizeLimits; 3] = [
    SizeLimits {
        rows: 60,
        bytes: 6000,
        has_details: true,
    },
    SizeLimits {
        rows: 20,
        bytes: 1500,
        has_details: true,
    },
    SizeLimits {
        rows: 14,
        bytes: 600,
        has_details: false,
    },
];

pub(crate) fn render(sheet: &Sheet<'_>) -> String {
    let mut out = format!(
        "## {}\n\n{} ({})\n",
        sheet.title,
        code_span(&sheet.subject, 300),
        sheet::generated_by()
    );
    for error in sheet.errors.iter().take(10) {
        put!(out, "\n{}", sentence(error));
    }
    if let Some(overview) = &sheet.overview {
        put!(out, "\n**{}**\n", sentence(&overview.verdict));
        write_table(&overview.table.failures_first(), SIZE_LIMITS[0], &mut out);
    }
    let pages: Vec<_> = sheet
        .failures_first()
        .into_iter()
        .map(|(_, page)| page)
        .collect();
    write_pages(&pages, &mut out);
    out
}

/// Writes the pages in as much detail as fits. If even the briefest do not, some are left out.
fn write_pages(pages: &[&SheetPage<'_>], out: &mut String) {
    let room = MAX_LENGTH.saturating_sub(out.len());
    let mut rendered: Vec<String> = Vec::new();
    for limits in SIZE_LIMITS {
        rendered = pages.iter().map(|page| render_page(page, limits)).collect();
        if rendered.iter().map(String::len).sum::<usize>() <= room {
            out.extend(rendered);
            return;
        }
    }

    let mut left_out = 0;
    for markdown in rendered {
        if out.len() + markdown.len() <= MAX_LENGTH {
            out.push_str(&markdown);
        } else {
            left_out += 1;
        }
    }
    put!(
        out,
        "\n{left_out} more did not fit in a comment. The HTML report has them all."
    );
}

fn render_page(page: &SheetPage<'_>, limits: SizeLimits) -> String {
    let mut out = format!("\n### {}\n\n", sentence(&page.verdict));
    if let Some(message) = &page.message {
        put!(out, "> {}\n", code_span(message, 200));
    }
    for reason in &page.reasons {
        put!(out, "- {}", sentence(reason));
    }
    for section in &page.sections {
        if section.body.is_drawing() || (section.is_detail && !limits.has_details) {
            continue;
        }
        let title = &section.title;
        let body = render_block(&section.body, limits);
        if section.is_detail {
            put!(
                out,
                "\n<details><summary>{title}</summary>\n\n{body}\n</details>"
            );
        } else {
            put!(out, "\n#### {title}\n\n{}", body.trim_end());
        }
    }
    out
}

fn sentence(sentence: &Sentence) -> String {
    let text = format!("{}{}", icon(sentence.tone), sentence.text);
    match &sentence.quoted {
        Some(quoted) => format!("{text} {}", code_span(quoted, 240)),
        None => text,
    }
}

fn icon(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "✅ ",
        Tone::Warning => "⚠️ ",
        Tone::Bad => "❌ ",
        Tone::Plain | Tone::Quiet => "",
    }
}

fn render_block(block: &SheetBlock<'_>, limits: SizeLimits) -> String {
    let mut out = String::new();
    match block {
        SheetBlock::Table(table) => write_table(table, limits, &mut out),
        SheetBlock::Quote(text) => write_prose(text, limits, &mut out),
        SheetBlock::Command(command) => write_fence("sh", &safe::line(command), limits, &mut out),
        SheetBlock::WordDiff(edits) => {
            let text: String = edits.iter().map(Edit::with_markers).collect();
            write_prose(&text, limits, &mut out);
        }
        SheetBlock::LineDiff(steps) => {
            let mut diff = String::new();
            for step in steps.iter().take(limits.bytes) {
                put!(
                    diff,
                    "{} {}",
                    step.change.sign(),
                    safe::start(&step.text, 100)
                );
            }
            write_fence("diff", &diff, limits, &mut out);
        }
        SheetBlock::Findings(findings) => {
            for (finding, run) in findings {
                let text = plain(&text::finding::render(finding, run, FENCE_VIEW));
                write_fence("text", &text, limits, &mut out);
            }
        }
        SheetBlock::Trace(picture) => {
            let text = plain(&text::trace::draw(picture, FENCE_VIEW));
            write_fence("text", &text, limits, &mut out);
        }
        SheetBlock::Plot(_) | SheetBlock::Charts(_) => {}
    }
    out
}

fn write_prose(text: &str, limits: SizeLimits, out: &mut String) {
    // One byte more than fits is kept, so that the fence still says that the text was cut.
    let start = &text[..text.ceil_char_boundary(limits.bytes + 1)];
    let wrapped = FENCE_VIEW.hanging(&safe::prose(start), 0);
    write_fence("text", &wrapped, limits, out);
}

fn write_table(table: &Table, limits: SizeLimits, out: &mut String) {
    let alignments: Vec<_> = (0..table.header.len())
        .map(|column| {
            if table.is_numeric(column) {
                "---:"
            } else {
                "---"
            }
        })
        .collect();
    put!(out, "| {} |", table.header.join(" | "));
    put!(out, "| {} |", alignments.join(" | "));
    for row in table.rows.iter().take(limits.rows) {
        let cells: Vec<_> = row.iter().map(render_cell).collect();
        put!(out, "| {} |", cells.join(" | "));
    }
    let hidden = table.rows.len().saturating_sub(limits.rows);
    if hidden > 0 {
        put!(out, "\n… and {hidden} more rows.");
    }
}

fn render_cell(cell: &Cell) -> String {
    if cell.text.is_empty() {
        return String::new();
    }
    let text = match cell.kind {
        // A pipe ends a cell even inside a code span, and a backslash before it undoes its escape.
        CellKind::Untrusted => code_span(&cell.text, 80)
            .replace("\\|", "\\ |")
            .replace('|', "\\|"),
        CellKind::Ours | CellKind::Number => safe::start(&cell.text, 160),
    };
    format!("{}{text}", icon(cell.tone))
}

fn code_span(text: &str, columns: usize) -> String {
    let text = safe::start(text, columns);
    let (text, _) = clip::split(&text, 4 * columns);
    let ticks = enclosing_backticks(text, 1);
    format!("{ticks} {text} {ticks}")
}

fn write_fence(language: &str, text: &str, limits: SizeLimits, out: &mut String) {
    let (shown, rest) = clip::split(text, limits.bytes);
    let ticks = enclosing_backticks(shown, 3);
    put!(out, "{ticks}{language}\n{}", shown.trim_end());
    if !rest.is_empty() {
        put!(out, "… (cut to fit a comment)");
    }
    put!(out, "{ticks}");
}

/// Returns at least `fewest` backticks, and more than any run of them in `text`.
fn enclosing_backticks(text: &str, fewest: usize) -> String {
    let runs = text.split(|character| character != '`');
    let count = runs.map(|run| run.len() + 1).fold(fewest, usize::max);
    "`".repeat(count)
}
