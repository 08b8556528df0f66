//! The sheet for `compare`.

use a2alab_check::compare;
use a2alab_check::compare::{Comparison, Comparisons, Trouble};

use super::verdict::{headline, reasons};
use super::{Body, Cell, Change, Line, Page, Section, Sheet, Table, Tone, diff, tables};

pub fn of_comparisons(all: &Comparisons) -> Sheet<'_> {
    let is_complete = all.errors.is_empty();
    let trouble = |trouble: &Trouble| {
        Line::new(Tone::Bad, format!("Side {}:", trouble.side)).quoting(&trouble.message)
    };
    let row = |comparison: &Comparison| {
        let result = if comparison.worse {
            Cell::ours("worse").toned(Tone::Bad)
        } else {
            Cell::ours("not worse").toned(Tone::Good)
        };
        let message = Cell::untrusted(message_of(comparison).unwrap_or_default());
        let slower = comparison
            .timings
            .iter()
            .filter(|timing| timing.change == compare::Change::Slower);
        let slower = Cell::ours(
            slower
                .map(|timing| timing.metric.name())
                .collect::<Vec<_>>()
                .join(", "),
        );
        vec![
            result,
            message,
            Cell::ours(comparison.introduced.join(", ")),
            slower,
            Cell::ours(comparison.fixed.join(", ")),
        ]
    };
    let table = Table {
        header: vec!["B is", "Message", "Introduced", "Slower", "Fixed"],
        rows: all.comparisons.iter().map(row).collect(),
    };
    Sheet {
        title: "a2alab comparison",
        troubles: all.errors.iter().map(trouble).collect(),
        subject: format!("A: {}, B: {}", all.label_a, all.label_b),
        overview: (all.comparisons.len() > 1)
            .then(|| (headline(&all.comparisons, is_complete), table)),
        pages: all
            .comparisons
            .iter()
            .map(|comparison| page(comparison, is_complete))
            .collect(),
    }
}

fn message_of(comparison: &Comparison) -> Option<&str> {
    comparison
        .a
        .message
        .as_deref()
        .or(comparison.b.message.as_deref())
}

fn page(comparison: &Comparison, is_complete: bool) -> Page<'_> {
    let Comparison {
        a,
        b,
        sides: [old, new],
        ..
    } = comparison;
    let introduced = comparison
        .introduced
        .iter()
        .filter_map(|rule| new.fired(rule))
        .map(|fired| (&fired.finding, b));
    let fixed = comparison
        .fixed
        .iter()
        .filter_map(|rule| old.fired(rule))
        .map(|fired| (&fired.finding, a));
    let answers = match comparison.same_answer {
        true => Section::new("Answer, the same on both sides", Body::Quote(&b.answer)),
        false => Section::new(
            "Answers, from A to B",
            Body::WordDiff(diff::words(&a.answer, &b.answer)),
        ),
    };
    let steps = diff::steps(&old.profile.shape, &new.profile.shape);
    let is_same_shape = steps.iter().all(|step| step.change == Change::Kept);
    let shape = if is_same_shape {
        "Shape of the streams, the same on both sides"
    } else {
        "Shape of the streams, from A to B"
    };
    let mut sections = vec![
        Section::new("Timeline", Body::Plot(vec![("A", a), ("B", b)])),
        Section::new(
            if old.runs.max(new.runs) > 1 {
                "Summary, by medians"
            } else {
                "Summary"
            },
            Body::Table(tables::summary(comparison)),
        ),
        Section::new(
            "Spread, from the fastest run to the slowest",
            Body::Table(tables::spread(comparison)),
        ),
        Section::new("Introduced in B", Body::Findings(introduced.collect())),
        Section::new(
            "Artifacts by name",
            Body::Table(tables::by_name(comparison)),
        ),
        Section::new("Safety checks", Body::Table(tables::safety(comparison))),
        answers,
        Section::new(shape, Body::LineDiff(steps)),
        Section::new(
            "What each client shows of A",
            Body::Table(super::clients(a)),
        ),
        Section::new(
            "What each client shows of B",
            Body::Table(super::clients(b)),
        ),
        Section::new("Fixed since A", Body::Findings(fixed.collect())).detail(),
        Section::new("Artifact updates of A", Body::Table(tables::updates(a))).detail(),
        Section::new("Artifact updates of B", Body::Table(tables::updates(b))).detail(),
    ];
    sections.retain(|section| !section.is_empty());
    Page {
        message: message_of(comparison).map(str::to_owned),
        verdict: headline(std::slice::from_ref(comparison), is_complete),
        reasons: reasons(comparison),
        sections,
    }
}
