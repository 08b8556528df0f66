//! Two load results as a sheet.

use a2alab_load::{Difference, LoadComparison, LoadResult};

use super::{charts, number, time};
use crate::sheet::{Body, Cell, Line, Page, Section, Sheet, Table, Tone};

pub fn of_compared_loads<'a>(comparison: &LoadComparison, results: &[LoadResult; 2]) -> Sheet<'a> {
    let LoadComparison {
        label_a,
        label_b,
        plan_a,
        plan_b,
        introduced,
        fixed,
        measures,
        ..
    } = comparison;
    let mut reasons: Vec<_> = comparison
        .reasons
        .iter()
        .map(|reason| Line::new(Tone::Bad, "Worse:").quoting(reason))
        .collect();
    if plan_a != plan_b {
        reasons.push(
            Line::new(Tone::Warning, "The loads differ:")
                .quoting(&format!("A had {plan_a}; B had {plan_b}")),
        );
    }
    for (rules, tone, text) in [
        (introduced, Tone::Warning, "Only in B:"),
        (fixed, Tone::Good, "Only in A:"),
    ] {
        reasons
            .extend((!rules.is_empty()).then(|| Line::new(tone, text).quoting(&rules.join(", "))));
    }
    let rows = measures
        .iter()
        .filter(|it| it.a.or(it.b).is_some())
        .map(row)
        .collect();
    let sections = vec![
        Section::new(
            "Measures",
            Body::Table(Table {
                header: vec!["Measure", "A", "B", "Change"],
                rows,
            }),
        ),
        Section::new("Over time", Body::Charts(charts::of_pair(results))),
    ];
    let verdict = match comparison.worse {
        true => Line::new(Tone::Bad, "B is worse than A under load"),
        false => Line::new(Tone::Good, "B is no worse than A under load"),
    };
    Sheet {
        title: "a2alab compare",
        subject: format!("A is {label_a}, B is {label_b}"),
        troubles: Vec::new(),
        overview: None,
        pages: vec![Page {
            message: None,
            verdict,
            reasons,
            sections,
        }],
    }
}

fn row(
    Difference {
        measure,
        unit,
        a,
        b,
        worse,
    }: &Difference,
) -> Vec<Cell> {
    let shown = |value: Option<f64>| {
        Cell::number(if *unit == "ms" {
            time(value)
        } else {
            number(value) + unit
        })
    };
    let change = a
        .filter(|a| *a > 0.0)
        .zip(*b)
        .map(|(a, b)| format!("{:+.0}%", (b / a - 1.0) * 100.0));
    let tone = if *worse { Tone::Bad } else { Tone::Plain };
    vec![
        Cell::ours(measure),
        shown(*a),
        shown(*b).toned(tone),
        Cell::number(change.unwrap_or_default()).toned(tone),
    ]
}
