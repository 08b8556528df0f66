//! The comparison of two runs or two files: the sheet of `compare`, for the page to lay out.

use a2alab_check::compare::{Comparison, Comparisons, pair};
use a2alab_report::sheet;
use a2alab_report::sheet::{Cell, Edit, Section, Sentence, SheetBlock};
use a2alab_runner::Problem;
use schemars::JsonSchema;
use serde::Serialize;

use super::clip::clipped;
use super::compared_side::ComparedSide;
use super::run::FindingView;
use super::strip::Strip;
use crate::state::DashboardState;

/// The most rows of a table, or edits of a diff, that are sent.
const MAX_ROWS: usize = 500;
/// The most messages whose comparison is sent.
const MAX_MESSAGES: usize = 50;

/// The verdict on two sides, and on each message that they share.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ComparisonView {
    verdict: Sentence,
    /// What was left out.
    notes: Vec<String>,
    /// Those in which B is worse come first.
    messages: Vec<MessageComparison>,
}

/// The verdict on one message, its reasons and its details.
#[derive(Serialize, JsonSchema)]
struct MessageComparison {
    message: Option<String>,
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
    pub fn of(state: &DashboardState, [a, b]: [ComparedSide; 2]) -> Result<Self, Problem> {
        let a = a.requests(state)?;
        let b = b.requests(state)?;
        if a.iter().chain(&b).all(|request| request.run.is_refused()) {
            return Err(Problem::new(
                "neither side replied, so there is nothing to compare",
                "open each to see its error",
            ));
        }
        let pairs = pair(a, b);
        let matched = pairs.matched.into_iter();
        let comparisons = matched.filter_map(|[a, b]| Comparison::of_requests(a, b, &[]));
        let mut comparisons =
            Comparisons::new(Default::default(), Vec::new(), comparisons.collect());
        comparisons.left_over = pairs.left_over;
        let sheet = sheet::of_comparisons(&comparisons);
        let pages = sheet.failures_first();

        let mut notes: Vec<_> = comparisons.left_out().collect();
        if pages.len() > MAX_MESSAGES {
            notes.push(format!(
                "the verdict is on {} messages, of which the worst {MAX_MESSAGES} are shown",
                pages.len()
            ));
        }
        let verdict = sheet.overview.as_ref().map(|overview| &overview.verdict);
        let verdict = verdict.or(pages.first().map(|(_, page)| &page.verdict));
        let verdict = verdict
            .ok_or_else(|| Problem::new("there is nothing to compare", "choose two requests"))?;
        let messages = pages
            .iter()
            .take(MAX_MESSAGES)
            .map(|(_, page)| MessageComparison {
                message: page.message.as_deref().map(clipped),
                verdict: page.verdict.clone(),
                reasons: page.reasons.clone(),
                sections: page.sections.iter().filter_map(SectionView::of).collect(),
            });
        Ok(Self {
            verdict: verdict.clone(),
            notes,
            messages: messages.collect(),
        })
    }
}

impl SectionView {
    fn of(section: &Section<'_>) -> Option<Self> {
        let rows = match &section.body {
            SheetBlock::WordDiff(edits) | SheetBlock::LineDiff(edits) => edits.len(),
            SheetBlock::Table(table) => table.rows.len(),
            _ => 0,
        };
        Some(Self {
            title: section.title.clone(),
            is_detail: section.is_detail,
            body: SectionBody::of(&section.body)?,
            left_out: rows.saturating_sub(MAX_ROWS),
        })
    }
}

impl SectionBody {
    fn of(block: &SheetBlock<'_>) -> Option<Self> {
        Some(match block {
            SheetBlock::WordDiff(words) => Self::Words {
                edits: first_edits(words),
            },
            SheetBlock::LineDiff(steps) => Self::Steps {
                edits: first_edits(steps),
            },
            SheetBlock::Table(table) => Self::Table {
                header: table.header.clone(),
                rows: table.rows.iter().take(MAX_ROWS).cloned().collect(),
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

fn first_edits(edits: &[Edit]) -> Vec<Edit> {
    edits
        .iter()
        .take(MAX_ROWS)
        .map(|edit| Edit {
            text: clipped(&edit.text),
            ..*edit
        })
        .collect()
}
