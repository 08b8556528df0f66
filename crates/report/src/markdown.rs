//! Markdown that fits a pull-request comment.
//!
//! Untrusted text goes only into code spans and fenced blocks. Escaping it would not do: a forge
//! makes mentions and links out of escaped text too.

use a2alab_check::safe;

use super::sheet::{Body, Cell, CellKind, Line, Page, Section, Sheet, Table, Tone, marked};
use super::{View, put, text};

/// GitHub takes 65,536 characters. The rest is room for whoever posts it.
const MAX_LENGTH: usize = 60_000;
/// A fenced block does not wrap by itself.
const BLOCK: View = View {
    columns: Some(110),
    verbose: false,
};

/// How much of each table and block is shown.
#[derive(Clone, Copy)]
struct Budget {
    rows: usize,
    bytes: usize,
    has_details: bool,
}

const BUDGETS: [Budget; 3] = [
    Budget {
        rows: 60,
        bytes: 6000,
        has_details: true,
    },
    Budget {
        rows: 20,
        bytes: 1500,
        has_details: true,
    },
    Budget {
        rows: 14,
        bytes: 600,
        has_details: false,
    },
];

pub fn render(sheet: &Sheet<'_>) -> String {
    let mut out = format!(
        "## {}\n\n{} ({})\n",
        sheet.title,
        span(&sheet.subject, 300),
        super::sheet::colophon()
    );
    sheet
        .troubles
        .iter()
        .take(10)
        .for_each(|trouble| put!(out, "\n{}", line(trouble)));
    if let Some((verdict, rows)) = &sheet.overview {
        put!(out, "\n**{}**\n", line(verdict));
        table(rows, BUDGETS[0], &mut out);
    }
    let room = MAX_LENGTH.saturating_sub(out.len());
    let mut pages = Vec::new();
    for budget in BUDGETS {
        pages = sheet
            .pages
            .iter()
            .map(|page| (page.verdict.tone, self::page(page, budget)))
            .collect();
        if pages.iter().map(|(_, page)| page.len()).sum::<usize>() <= room {
            return out + &pages.into_iter().map(|(_, page)| page).collect::<String>();
        }
    }
    // Not every page fits, so the bad news goes first.
    pages.sort_by_key(|(tone, _)| *tone != Tone::Bad);
    let mut left_out = 0;
    for (_, page) in pages {
        if out.len() + page.len() <= MAX_LENGTH {
            out += &page
        } else {
            left_out += 1
        }
    }
    put!(
        out,
        "\n{left_out} more did not fit in a comment. The HTML report has them all."
    );
    out
}

fn page(page: &Page<'_>, budget: Budget) -> String {
    let mut out = format!("\n### {}\n\n", line(&page.verdict));
    if let Some(message) = &page.message {
        put!(out, "> {}\n", span(message, 200));
    }
    page.reasons
        .iter()
        .for_each(|reason| put!(out, "- {}", line(reason)));
    for Section {
        title,
        is_detail,
        body,
    } in &page.sections
    {
        match is_detail {
            _ if matches!(body, Body::Plot(_) | Body::Charts(_)) => {}
            false => put!(
                out,
                "\n#### {title}\n\n{}",
                self::body(body, budget).trim_end()
            ),
            true if budget.has_details => {
                put!(
                    out,
                    "\n<details><summary>{title}</summary>\n\n{}\n</details>",
                    self::body(body, budget)
                )
            }
            true => {}
        }
    }
    out
}

fn line(Line { tone, text, quoted }: &Line) -> String {
    format!(
        "{}{text}{}",
        icon(*tone),
        quoted
            .as_ref()
            .map(|quoted| format!(" {}", span(quoted, 240)))
            .unwrap_or_default()
    )
}

fn icon(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "✅ ",
        Tone::Warning => "⚠️ ",
        Tone::Bad => "❌ ",
        Tone::Plain | Tone::Quiet => "",
    }
}

fn body(body: &Body<'_>, budget: Budget) -> String {
    let wrapped = |text: &str| {
        BLOCK
            .wrap(
                &safe::block(&text[..text.ceil_char_boundary(budget.bytes + 1)]),
                0,
            )
            .join("\n")
    };
    let mut out = String::new();
    match body {
        Body::Table(rows) => table(rows, budget, &mut out),
        Body::Quote(text) => fence("text", &wrapped(text), budget, &mut out),
        Body::WordDiff(edits) => {
            let text: String = edits
                .iter()
                .flat_map(|edit| [marked(edit).0, &edit.text, marked(edit).1])
                .collect();
            fence("text", &wrapped(&text), budget, &mut out);
        }
        Body::LineDiff(steps) => {
            let lines = steps
                .iter()
                .take(budget.bytes)
                .map(|step| format!("{} {}\n", step.change.sign(), safe::start(&step.text, 100)));
            fence("diff", &lines.collect::<String>(), budget, &mut out);
        }
        Body::Findings(findings) => {
            for (finding, run) in findings {
                fence(
                    "text",
                    &text::plain(&text::finding(finding, run, BLOCK)),
                    budget,
                    &mut out,
                );
            }
        }
        Body::Plot(_) | Body::Charts(_) => {}
    }
    out
}

fn table(table: &Table, budget: Budget, out: &mut String) {
    let rules = (0..table.header.len()).map(|column| {
        if table.is_numeric(column) {
            "---:"
        } else {
            "---"
        }
    });
    put!(
        out,
        "| {} |\n| {} |",
        table.header.join(" | "),
        rules.collect::<Vec<_>>().join(" | ")
    );
    for row in table.rows.iter().take(budget.rows) {
        put!(
            out,
            "| {} |",
            row.iter().map(cell).collect::<Vec<_>>().join(" | ")
        );
    }
    if let Some(hidden) = table
        .rows
        .len()
        .checked_sub(budget.rows)
        .filter(|hidden| *hidden > 0)
    {
        put!(out, "\n… and {hidden} more rows.");
    }
}

fn cell(Cell { text, tone, kind }: &Cell) -> String {
    match kind {
        _ if text.is_empty() => String::new(),
        // A pipe ends a cell even inside a code span, and a backslash before it would undo its escape.
        CellKind::Untrusted => {
            format!(
                "{}{}",
                icon(*tone),
                span(text, 80).replace("\\|", "\\ |").replace('|', "\\|")
            )
        }
        CellKind::Ours | CellKind::Number => format!("{}{}", icon(*tone), safe::start(text, 160)),
    }
}

fn span(text: &str, columns: usize) -> String {
    let text = safe::start(text, columns);
    let text = &text[..text.floor_char_boundary(4 * columns)];
    let ticks = ticks_around(text, 1);
    format!("{ticks} {text} {ticks}")
}

fn fence(language: &str, text: &str, budget: Budget, out: &mut String) {
    let shown = &text[..text.floor_char_boundary(budget.bytes)];
    let (ticks, cut) = (
        ticks_around(shown, 3),
        if shown.len() < text.len() {
            "\n… (cut to fit a comment)"
        } else {
            ""
        },
    );
    put!(out, "{ticks}{language}\n{}{cut}\n{ticks}", shown.trim_end());
}

/// More backticks than any row of them in `text`.
fn ticks_around(text: &str, fewest: usize) -> String {
    "`".repeat(
        text.split(|character| character != '`')
            .map(|row| row.len() + 1)
            .fold(fewest, usize::max),
    )
}
