//! Builds the sheet for `compare`. A is the baseline, and B is what is being judged.

mod services;
mod tables;
mod verdict;

use a2alab_check::compare::{Comparison, Comparisons, SideSummary, TimingVerdict};
use a2alab_check::report::Run;
pub(crate) use verdict::reasons;

use super::model::{
    Cell, EditKind, Section, Sentence, Sheet, SheetBlock, SheetOverview, SheetPage, Table, Tone,
};
use super::{diff, run};

/// Builds a sheet with a page for each pair of runs.
pub fn of_comparisons(all: &Comparisons) -> Sheet<'_> {
    let is_complete = all.errors.is_empty();
    let errors = all.errors.iter().map(|error| {
        Sentence::new(Tone::Bad, format!("Side {}:", error.side)).quoting(&error.message)
    });
    let pages = all
        .comparisons
        .iter()
        .map(|comparison| page(comparison, is_complete));
    let mut subject = vec![format!("A: {}, B: {}", all.label_a, all.label_b)];
    subject.extend(all.left_out());
    Sheet {
        title: "a2alab comparison",
        subject: subject.join("; "),
        errors: errors.collect(),
        overview: (all.comparisons.len() > 1).then(|| overview(&all.comparisons, is_complete)),
        pages: pages.collect(),
    }
}

fn overview(comparisons: &[Comparison], is_complete: bool) -> SheetOverview {
    let header = ["B is", "Message", "Introduced", "Slower", "Fixed"];
    SheetOverview {
        verdict: verdict::headline(comparisons, is_complete),
        table: Table::new(&header, comparisons.iter().enumerate().map(overview_row)),
    }
}

fn overview_row((page, comparison): (usize, &Comparison)) -> Vec<Cell> {
    let result = if comparison.worse {
        Cell::trusted("worse").with_tone(Tone::Bad)
    } else {
        Cell::trusted("not worse").with_tone(Tone::Good)
    };
    let slower: Vec<_> = comparison
        .timings
        .iter()
        .filter(|timing| timing.change == TimingVerdict::Slower)
        .map(|timing| timing.metric.name())
        .collect();
    vec![
        result.linking_to(Some(page)),
        Cell::untrusted(message_of(comparison).unwrap_or_default()),
        Cell::trusted(comparison.introduced.join(", ")),
        Cell::trusted(slower.join(", ")),
        Cell::trusted(comparison.fixed.join(", ")),
    ]
}

impl From<TimingVerdict> for Tone {
    fn from(change: TimingVerdict) -> Self {
        match change {
            TimingVerdict::Slower => Self::Warning,
            TimingVerdict::Faster => Self::Good,
            TimingVerdict::Same | TimingVerdict::Unknown | TimingVerdict::Incomparable => {
                Self::Quiet
            }
        }
    }
}

fn message_of(comparison: &Comparison) -> Option<&str> {
    let Comparison { a, b, .. } = comparison;
    a.message.as_deref().or(b.message.as_deref())
}

fn page(comparison: &Comparison, is_complete: bool) -> SheetPage<'_> {
    let Comparison { a, b, .. } = comparison;
    let [side_a, side_b] = &comparison.sides;
    let summary_title = if side_a.runs.max(side_b.runs) > 1 {
        "Summary, by medians"
    } else {
        "Summary"
    };
    let mut sections = vec![
        Section::new("Timeline", SheetBlock::Plot(vec![("A", a), ("B", b)])),
        Section::table(summary_title, tables::summary(comparison)),
        Section::table("Services, from A to B", services::table(comparison)),
        Section::table(
            "Spread, from the fastest run to the slowest",
            tables::spread(comparison),
        ),
        Section::new(
            "Introduced in B",
            findings(&comparison.introduced, side_b, b),
        ),
        Section::table("Artifacts by name", tables::artifacts_by_name(comparison)),
        Section::table("Safety checks", tables::safety(comparison)),
        answers(comparison),
        shapes(side_a, side_b),
        Section::table("What each client shows of A", run::clients(a)),
        Section::table("What each client shows of B", run::clients(b)),
        Section::new("Fixed since A", findings(&comparison.fixed, side_a, a)).into_detail(),
        Section::table("Artifact updates of A", run::artifact_updates(a)).into_detail(),
        Section::table("Artifact updates of B", run::artifact_updates(b)).into_detail(),
    ];
    sections.retain(|section| !section.is_empty());
    let mut reasons = reasons(comparison);
    for (side, run) in [("A", a), ("B", b)] {
        let notes = run.source_notes.iter();
        reasons
            .extend(notes.map(|note| Sentence::new(Tone::Quiet, format!("File {side}: {note}"))));
    }
    SheetPage {
        message: message_of(comparison).map(str::to_owned),
        verdict: verdict::headline(std::slice::from_ref(comparison), is_complete),
        reasons,
        sections,
    }
}

/// Lists the findings of `rules` on one side.
fn findings<'a>(rules: &[&'static str], side: &'a SideSummary, run: &'a Run) -> SheetBlock<'a> {
    let fired = rules.iter().filter_map(|rule| side.fired(rule));
    SheetBlock::Findings(fired.map(|fired| (&fired.finding, run)).collect())
}

fn answers(comparison: &Comparison) -> Section<'_> {
    let Comparison { a, b, .. } = comparison;
    if comparison.same_answer {
        return Section::new(
            "Answer, the same on both sides",
            SheetBlock::Quote(&b.answer),
        );
    }
    let edits = diff::words(&a.answer, &b.answer);
    Section::new("Answers, from A to B", SheetBlock::WordDiff(edits))
}

fn shapes(side_a: &SideSummary, side_b: &SideSummary) -> Section<'static> {
    let steps = diff::steps(&side_a.profile.shape, &side_b.profile.shape);
    let title = if steps.iter().all(|step| step.change == EditKind::Kept) {
        "Shape of the streams, the same on both sides"
    } else {
        "Shape of the streams, from A to B"
    };
    Section::new(title, SheetBlock::LineDiff(steps))
}
