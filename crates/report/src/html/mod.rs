//! One self-contained page, with no script. The template escapes every value.

mod chart;
mod plot;

use a2alab_check::report::{Finding, Run};
use a2alab_check::safe;
use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value, json};

use super::sheet::{Body, Cell, Edit, Line, Page, Sheet, Table, Tone};

/// A browser takes a long time over more.
const MOST_ROWS: usize = 2000;
const LONGEST_TEXT: usize = 200_000;

pub fn render(sheet: &Sheet<'_>) -> String {
    let context = json!({
        "title": sheet.title,
        "subject": safe::line(&sheet.subject),
        "made": super::sheet::colophon(),
        "troubles": sheet.troubles.iter().map(line).collect::<Vec<_>>(),
        "overview": sheet.overview.as_ref().map(|(verdict, rows)| json!({"verdict": line(verdict), "table": table(rows)})),
        "pages": sheet.pages.iter().map(page).collect::<Value>(),
    });
    let mut templates = Environment::new();
    let sources = [
        ("report.html", include_str!("report.html")),
        ("plot.html", include_str!("plot.html")),
        ("chart.html", include_str!("chart.html")),
        ("report.css", include_str!("report.css")),
    ];
    let added = sources
        .into_iter()
        .try_for_each(|(name, source)| templates.add_template(name, source));
    added
        .and_then(|()| {
            templates
                .get_template("report.html")?
                .render(Serde(&context))
        })
        .expect("the built-in templates render")
}

fn page(page: &Page<'_>) -> Value {
    let sections = page.sections.iter().map(|section| json!({"title": section.title, "is_detail": section.is_detail, "body": body(&section.body)}));
    json!({
        "message": page.message.as_deref().map(|message| safe::start(message, 600)),
        "verdict": line(&page.verdict),
        "reasons": page.reasons.iter().map(line).collect::<Vec<_>>(),
        "sections": sections.collect::<Value>(),
    })
}

fn line(line: &Line) -> Line {
    Line {
        quoted: line.quoted.as_deref().map(safe::line),
        ..line.clone()
    }
}

fn body(body: &Body<'_>) -> Value {
    let edits = |edits: &[Edit], most: usize| {
        let shown: Vec<_> = edits
            .iter()
            .take(most)
            .map(|edit| Edit {
                text: block(&edit.text),
                ..*edit
            })
            .collect();
        json!({"shown": shown, "hidden": edits.len().saturating_sub(most)})
    };
    match body {
        Body::Table(rows) => json!({"table": table(rows)}),
        Body::Quote(text) => json!({"quote": block(text)}),
        Body::WordDiff(words) => json!({"words": edits(words, 10 * MOST_ROWS)}),
        Body::LineDiff(steps) => json!({"steps": edits(steps, MOST_ROWS)}),
        Body::Findings(findings) => {
            json!({"findings": findings.iter().map(|(found, run)| finding(found, run)).collect::<Value>()})
        }
        Body::Charts(charts) => {
            json!({"charts": charts.iter().map(chart::draw).collect::<Value>()})
        }
        Body::Plot(lanes) => json!({"plot": plot::draw(lanes)}),
    }
}

fn block(text: &str) -> String {
    let shown = text.floor_char_boundary(LONGEST_TEXT);
    safe::block(&text[..shown])
        + if shown < text.len() {
            "… (the JSON report has the rest)"
        } else {
            ""
        }
}

fn table(table: &Table) -> Value {
    let header = table
        .header
        .iter()
        .enumerate()
        .map(|(column, name)| json!({"name": name, "is_numeric": table.is_numeric(column)}));
    let cell = |cell: &Cell| Cell {
        text: safe::start(&cell.text, 2000),
        ..*cell
    };
    let rows: Vec<Vec<_>> = table
        .rows
        .iter()
        .take(MOST_ROWS)
        .map(|row| row.iter().map(cell).collect())
        .collect();
    json!({"header": header.collect::<Value>(), "rows": rows, "hidden": table.rows.len().saturating_sub(MOST_ROWS)})
}

fn finding(finding: &Finding, run: &Run) -> Value {
    let excerpts = finding.excerpts.iter().enumerate().map(|(index, excerpt)| {
        let (text, range) = (&excerpt.text, &excerpt.highlight);
        json!({
            "before": safe::end(&text[..range.start], 70),
            "marked": safe::line(&text[range.clone()]),
            "after": safe::start(&text[range.end..], 70),
            "label": safe::line(&excerpt.described(index > 0)),
        })
    });
    let notes: Vec<_> = finding
        .notes()
        .map(|(name, text)| (name, safe::line(&text)))
        .collect();
    json!({
        "tone": Tone::from(finding.severity),
        "severity": finding.severity,
        "rule": finding.rule,
        "message": safe::line(&finding.message),
        "count": finding.count,
        "location": finding.location(run).as_deref().map(safe::line),
        "excerpts": excerpts.collect::<Value>(),
        "notes": notes,
    })
}
