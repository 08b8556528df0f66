//! Lays out a sheet as one self-contained HTML page, with no script.
//!
//! This module builds the values that the templates read. The templates escape every value.

mod axis;
mod chart;
mod plot;
mod trace;

use a2alab_check::report::{Finding, Run};
use a2alab_check::{safe, seconds};
use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value, json};

use crate::sheet::{
    Cell, Edit, Sentence, Sheet, SheetBlock, SheetOverview, SheetPage, Table, Tone,
};
use crate::{clip, sheet};

/// The most rows of one table that are shown. A browser is slow to lay out more.
const MAX_ROWS: usize = 2000;
/// The most bytes of one text that are shown.
const MAX_TEXT_LENGTH: usize = 200_000;
/// With more pages than this that pass, those are folded away.
const MAX_OPEN_PAGES: usize = 3;
/// With more rows than this in the overview, those that pass are folded away.
const MAX_OPEN_ROWS: usize = 50;

pub(crate) fn render(sheet: &Sheet<'_>) -> String {
    let (bad_news, others): (Vec<_>, Vec<_>) = sheet
        .failures_first()
        .into_iter()
        .partition(|(_, page)| page.verdict.tone.is_bad_news());
    let context = json!({
        "title": sheet.title,
        "subject": safe::line(&sheet.subject),
        "generated_by": sheet::generated_by(),
        "errors": sheet.errors.iter().map(sentence).collect::<Vec<_>>(),
        "overview": sheet.overview.as_ref().map(overview),
        "bad_news": bad_news.into_iter().map(page).collect::<Value>(),
        "folds_others": others.len() > MAX_OPEN_PAGES,
        "others": others.into_iter().map(page).collect::<Value>(),
    });
    fill_templates(&context).expect("the built-in templates render")
}

fn fill_templates(context: &Value) -> Result<String, minijinja::Error> {
    let mut templates = Environment::new();
    templates.add_template("report.html", include_str!("report.html"))?;
    templates.add_template("plot.html", include_str!("plot.html"))?;
    templates.add_template("trace.html", include_str!("trace.html"))?;
    templates.add_template("chart.html", include_str!("chart.html"))?;
    templates.add_template("report.css", include_str!("report.css"))?;
    templates
        .get_template("report.html")?
        .render(Serde(context))
}

/// Splits a long table into the rows that need attention, and the rest, which are folded away.
fn overview(overview: &SheetOverview) -> Value {
    let mut shown = overview.table.failures_first();
    let is_bad_news = |row: &Vec<Cell>| row.iter().any(|cell| cell.tone.is_bad_news());
    let shown_count = if shown.rows.len() > MAX_OPEN_ROWS {
        shown.rows.partition_point(is_bad_news)
    } else {
        shown.rows.len()
    };
    let folded = Table {
        header: shown.header.clone(),
        rows: shown.rows.split_off(shown_count),
    };
    json!({"verdict": sentence(&overview.verdict), "table": table(&shown), "folded": table(&folded)})
}

fn page((index, page): (usize, &SheetPage<'_>)) -> Value {
    let sections = page.sections.iter().map(|section| {
        json!({
            "title": section.title,
            "is_detail": section.is_detail,
            "body": block(&section.body),
        })
    });
    json!({
        "index": index,
        "message": page.message.as_deref().map(|message| safe::start(message, 600)),
        "verdict": sentence(&page.verdict),
        "reasons": page.reasons.iter().map(sentence).collect::<Vec<_>>(),
        "sections": sections.collect::<Value>(),
    })
}

fn sentence(sentence: &Sentence) -> Sentence {
    Sentence {
        quoted: sentence.quoted.as_deref().map(safe::line),
        ..sentence.clone()
    }
}

fn block(block: &SheetBlock<'_>) -> Value {
    match block {
        SheetBlock::Table(rows) => json!({"table": table(rows)}),
        SheetBlock::Quote(text) | SheetBlock::Command(text) => json!({"quote": clipped(text)}),
        SheetBlock::WordDiff(words) => json!({"words": diff(words, 10 * MAX_ROWS)}),
        SheetBlock::LineDiff(steps) => json!({"steps": diff(steps, MAX_ROWS)}),
        SheetBlock::Findings(findings) => {
            let findings = findings.iter().map(|(found, run)| finding(found, run));
            json!({"findings": findings.collect::<Value>()})
        }
        SheetBlock::Charts(charts) => {
            json!({"charts": charts.iter().map(chart::draw).collect::<Value>()})
        }
        SheetBlock::Trace(picture) => json!({"trace": trace::draw(picture)}),
        SheetBlock::Plot(runs) => json!({"plot": plot::draw(runs)}),
    }
}

fn diff(edits: &[Edit], max_edits: usize) -> Value {
    let shown: Vec<_> = edits
        .iter()
        .take(max_edits)
        .map(|edit| Edit {
            text: clipped(&edit.text),
            ..*edit
        })
        .collect();
    json!({"shown": shown, "hidden": edits.len().saturating_sub(max_edits)})
}

/// Escapes the control characters in `text`, and cuts it to [`MAX_TEXT_LENGTH`].
fn clipped(text: &str) -> String {
    let (start, rest) = clip::split(text, MAX_TEXT_LENGTH);
    let mut shown = safe::prose(start);
    if !rest.is_empty() {
        shown += "… (the JSON report has the rest)";
    }
    shown
}

fn table(table: &Table) -> Value {
    let header = table
        .header
        .iter()
        .enumerate()
        .map(|(column, name)| json!({"name": name, "is_numeric": table.is_numeric(column)}));
    let safe_cell = |cell: &Cell| {
        let text = safe::start(&cell.text, 2000);
        json!({"text": text, "tone": cell.tone, "kind": cell.kind, "page": cell.page})
    };
    let rows: Vec<Vec<_>> = table
        .rows
        .iter()
        .take(MAX_ROWS)
        .map(|row| row.iter().map(safe_cell).collect())
        .collect();
    json!({
        "header": header.collect::<Value>(),
        "rows": rows,
        "hidden": table.rows.len().saturating_sub(MAX_ROWS),
    })
}

fn finding(finding: &Finding, run: &Run) -> Value {
    let excerpts = finding.excerpts.iter().enumerate().map(|(index, excerpt)| {
        let text = &excerpt.text;
        let range = &excerpt.highlight;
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
        "location": finding.place(run).as_deref().map(safe::line),
        "time": finding.time(run).map(seconds),
        "excerpts": excerpts.collect::<Value>(),
        "notes": notes,
    })
}
