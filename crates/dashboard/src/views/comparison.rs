//! The comparison of two runs: the sheet of `compare`, for the page to lay out.

use std::slice::from_ref;

use a2alab_check::compare::{Comparison, Comparisons};
use a2alab_check::report::Run;
use a2alab_report::sheet;
use a2alab_report::sheet::{Cell, Edit, Section, Sentence, SheetBlock};
use a2alab_runner::Problem;
use schemars::JsonSchema;
use serde::Serialize;

use super::clip::clipped;
use super::run::FindingView;
use super::strip::Strip;

/// The most rows of a table, or edits of a diff, that are sent.
const MAX_ROWS: usize = 500;

/// The verdict on two runs, its reasons and its details.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ComparisonView {
    verdict: Sentence,
    reasons: Vec<Sentence>,
    sections: Vec<SectionView>,
}

#[derive(Serialize, JsonSchema)]
struct SectionView {
    title: String,
    is_detail: bool,
    body: SectionBody,
    /// Rows or edits past the limit.
    left_out: usize,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum SectionBody {
    Table {
        header: Vec<String>,
        rows: Vec<Vec<Cell>>,
    },
    Quote {
        text: String,
    },
    Words {
        edits: Vec<Edit>,
    },
    Steps {
        edits: Vec<Edit>,
    },
    Findings {
        findings: Vec<FindingView>,
    },
    Strips {
        strips: Vec<Strip>,
    },
}

impl ComparisonView {
    pub fn of(a: &Run, b: &Run) -> Result<Self, Problem> {
        let comparisons = Comparison::new(from_ref(a), from_ref(b), &[])
            .into_iter()
            .collect();
        let comparisons = Comparisons::new(Default::default(), Vec::new(), comparisons);
        let page = sheet::of_comparisons(&comparisons).pages.pop();
        let page =
            page.ok_or_else(|| Problem::new("there is nothing to compare", "choose two runs"))?;
        let sections = page
            .sections
            .into_iter()
            .filter_map(SectionView::of)
            .collect();
        Ok(Self {
            verdict: page.verdict,
            reasons: page.reasons,
            sections,
        })
    }
}

impl SectionView {
    fn of(section: Section<'_>) -> Option<Self> {
        let rows = match &section.body {
            SheetBlock::WordDiff(edits) | SheetBlock::LineDiff(edits) => edits.len(),
            SheetBlock::Table(table) => table.rows.len(),
            _ => 0,
        };
        Some(Self {
            title: section.title,
            is_detail: section.is_detail,
            body: SectionBody::of(section.body)?,
            left_out: rows.saturating_sub(MAX_ROWS),
        })
    }
}

impl SectionBody {
    fn of(block: SheetBlock<'_>) -> Option<Self> {
        Some(match block {
            SheetBlock::WordDiff(words) => Self::Words {
                edits: first_edits(words),
            },
            SheetBlock::LineDiff(steps) => Self::Steps {
                edits: first_edits(steps),
            },
            SheetBlock::Table(table) => Self::Table {
                header: table.header,
                rows: table.rows.into_iter().take(MAX_ROWS).collect(),
            },
            SheetBlock::Quote(text) | SheetBlock::Command(text) => Self::Quote {
                text: clipped(text),
            },
            SheetBlock::Findings(findings) => Self::Findings {
                findings: findings
                    .iter()
                    .map(|(finding, _)| FindingView::of(finding))
                    .collect(),
            },
            SheetBlock::Plot(runs) => Self::Strips {
                strips: runs.iter().map(|(_, run)| Strip::of(run)).collect(),
            },
            // The sheet of a comparison has neither.
            SheetBlock::Charts(_) | SheetBlock::Trace(_) => return None,
        })
    }
}

fn first_edits(edits: Vec<Edit>) -> Vec<Edit> {
    edits
        .into_iter()
        .take(MAX_ROWS)
        .map(|edit| Edit {
            text: clipped(&edit.text),
            ..edit
        })
        .collect()
}
