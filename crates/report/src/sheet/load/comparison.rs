//! Builds the sheet that compares two load results.

use a2alab_load::{Difference, LoadComparison, LoadResult};

use super::charts;
use super::units::{number, time};
use crate::sheet::model::{Cell, Section, Sentence, Sheet, SheetBlock, SheetPage, Table, Tone};

pub(crate) fn of_compared_loads(
    comparison: &LoadComparison,
    results: &[LoadResult; 2],
) -> Sheet<'static> {
    let verdict = if comparison.worse {
        Sentence::new(Tone::Bad, "B is worse than A under load")
    } else {
        Sentence::new(Tone::Good, "B is no worse than A under load")
    };
    let rows = comparison
        .measures
        .iter()
        .filter(|difference| difference.a.is_some() || difference.b.is_some())
        .map(row);
    let sections = vec![
        Section::table(
            "Measures",
            Table::new(&["Measure", "A", "B", "Change"], rows),
        ),
        Section::new("Over time", SheetBlock::Charts(charts::of_pair(results))),
    ];
    let page = SheetPage {
        message: None,
        verdict,
        reasons: reasons(comparison, results),
        sections,
    };
    Sheet {
        title: "a2alab compare",
        subject: format!("A is {}, B is {}", comparison.label_a, comparison.label_b),
        errors: Vec::new(),
        overview: None,
        pages: vec![page],
    }
}

fn reasons(comparison: &LoadComparison, results: &[LoadResult; 2]) -> Vec<Sentence> {
    let mut reasons = Vec::new();
    for reason in &comparison.reasons {
        reasons.push(Sentence::new(Tone::Bad, "Worse:").quoting(reason));
    }
    if comparison.plan_a != comparison.plan_b {
        let plans = format!("A had {}; B had {}", comparison.plan_a, comparison.plan_b);
        reasons.push(Sentence::new(Tone::Warning, "The loads differ:").quoting(&plans));
    }
    for (name, result) in ["A", "B"].into_iter().zip(results) {
        if !result.is_whole_load() {
            let text = format!("{name} holds only a part of its load");
            reasons.push(Sentence::new(Tone::Warning, text));
        }
    }
    if !comparison.introduced.is_empty() {
        let rules = comparison.introduced.join(", ");
        reasons.push(Sentence::new(Tone::Warning, "Only in B:").quoting(&rules));
    }
    if !comparison.fixed.is_empty() {
        let rules = comparison.fixed.join(", ");
        reasons.push(Sentence::new(Tone::Good, "Only in A:").quoting(&rules));
    }
    reasons
}

fn row(difference: &Difference) -> Vec<Cell> {
    let cell = |value: Option<f64>| match difference.unit {
        "ms" => Cell::number(time(value)),
        unit => Cell::number(number(value) + unit),
    };
    let change = match (difference.a, difference.b) {
        (Some(a), Some(b)) if a > 0.0 => format!("{:+.0}%", (b / a - 1.0) * 100.0),
        _ => String::new(),
    };
    let tone = if difference.worse {
        Tone::Bad
    } else {
        Tone::Plain
    };
    vec![
        Cell::trusted(&difference.measure),
        cell(difference.a),
        cell(difference.b).with_tone(tone),
        Cell::number(change).with_tone(tone),
    ]
}
