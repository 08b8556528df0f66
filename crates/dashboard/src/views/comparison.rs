//! The sheet of `compare`, for the page to lay out.

use std::slice::from_ref;

use a2alab_check::compare::{Comparison, Comparisons};
use a2alab_check::report::Run;
use a2alab_report::sheet;
use a2alab_report::sheet::{Body, Cell, Edit, Line, Section};
use a2alab_runner::Problem;
use schemars::JsonSchema;
use serde::Serialize;

use super::clipped;
use super::run::FindingView;
use super::strip::Strip;

/// Of a table or a diff.
const MAX_ROWS: usize = 500;

#[derive(Serialize, JsonSchema)]
pub struct ComparisonView {
    verdict: Line,
    reasons: Vec<Line>,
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
        header: Vec<&'static str>,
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
    fn of(
        Section {
            title,
            is_detail,
            body,
        }: Section<'_>,
    ) -> Option<Self> {
        let mut left_out = 0;
        let mut edits = |edits: Vec<Edit>| {
            let edits = limited(edits, &mut left_out).into_iter();
            edits
                .map(|edit| Edit {
                    text: clipped(&edit.text),
                    ..edit
                })
                .collect()
        };
        let body = match body {
            Body::WordDiff(words) => SectionBody::Words {
                edits: edits(words),
            },
            Body::LineDiff(steps) => SectionBody::Steps {
                edits: edits(steps),
            },
            Body::Table(table) => SectionBody::Table {
                header: table.header,
                rows: limited(table.rows, &mut left_out),
            },
            // Only the sheet of a load has any.
            Body::Charts(_) => return None,
            Body::Quote(text) => SectionBody::Quote {
                text: clipped(text),
            },
            Body::Findings(all) => SectionBody::Findings {
                findings: all.iter().map(|(it, _)| FindingView::of(it)).collect(),
            },
            Body::Plot(lanes) => SectionBody::Strips {
                strips: lanes.iter().map(|(_, run)| Strip::of(run)).collect(),
            },
        };
        Some(Self {
            title,
            is_detail,
            body,
            left_out,
        })
    }
}

fn limited<T>(mut all: Vec<T>, left_out: &mut usize) -> Vec<T> {
    *left_out = all.len().saturating_sub(MAX_ROWS);
    all.truncate(MAX_ROWS);
    all
}
