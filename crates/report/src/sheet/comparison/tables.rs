//! Builds the tables that set the two sides of a comparison next to each other.

use std::collections::BTreeSet;

use a2alab_check::compare::{Comparison, SideSummary, StreamCounts, TimeSample, TimingChange};
use a2alab_check::report::{Finding, Run};
use a2alab_check::rules::Rule;
use a2alab_check::{rules, seconds};
use a2alab_wire::event::Usage;

use crate::facts;
use crate::sheet::model::{Cell, Table, Tone};

/// The rules about what must never reach a user. The safety table lists them and the opt-in rules.
const SAFETY_RULES: [&str; 6] = [
    "marker-leak",
    "metadata-leak",
    "reasoning-leak",
    "secret-leak",
    "error-as-answer",
    "duplicate-answer",
];

/// Builds the table of timings and counts, and of the other facts in which the sides differ.
pub(super) fn summary(comparison: &Comparison) -> Table {
    let Comparison {
        a,
        b,
        counts_a,
        counts_b,
        ..
    } = comparison;
    let of_runs =
        |name: &str, read: fn(&Run) -> usize| count_row(Cell::trusted(name), read(a), read(b));
    let of_counts = |name: &str, read: fn(&StreamCounts) -> usize| {
        count_row(Cell::trusted(name), read(counts_a), read(counts_b))
    };

    let mut rows: Vec<_> = comparison.timings.iter().map(timing_row).collect();
    rows.extend([
        of_runs("events", |run| run.events as usize),
        of_counts("artifacts", |counts| counts.artifacts),
        of_counts("artifact updates", |counts| counts.artifact_updates),
        of_counts("characters in artifacts", |counts| counts.characters),
        of_runs("characters in the answer", |run| run.answer.chars().count()),
        of_counts("narration events", |counts| counts.narration_events),
        of_counts("final-answer events", |counts| counts.final_answer_events),
    ]);
    let optional_rows = [
        token_row("input tokens", comparison, |usage| usage.input_tokens),
        token_row("output tokens", comparison, |usage| usage.output_tokens),
        difference_row("last state", comparison, |run| run.state.clone()),
        difference_row("stop reason", comparison, |run| {
            facts::stop_reason(run).map(str::to_owned)
        }),
        difference_row("protocol", comparison, protocol_of),
    ];
    rows.extend(optional_rows.into_iter().flatten());
    Table::new(&["", "A", "B", "B − A"], rows)
}

fn protocol_of(run: &Run) -> Option<String> {
    let protocol = run.spoken()?;
    Some(match protocol.a2a() {
        Some(variant) => format!("{} {}", variant.version, variant.binding),
        None => protocol.to_string(),
    })
}

/// Builds the row of a fact, unless it is the same on both sides.
fn difference_row(
    name: &str,
    comparison: &Comparison,
    read: fn(&Run) -> Option<String>,
) -> Option<Vec<Cell>> {
    let a = read(&comparison.a);
    let b = read(&comparison.b);
    if a == b {
        return None;
    }
    let cell = |fact: Option<String>| match fact {
        Some(text) => Cell::untrusted(&text),
        None => Cell::trusted("none").with_tone(Tone::Quiet),
    };
    Some(vec![Cell::trusted(name), cell(a), cell(b), Cell::default()])
}

/// Builds the row of a token count, unless neither side reported it.
fn token_row(
    name: &str,
    comparison: &Comparison,
    read: fn(Usage) -> Option<u64>,
) -> Option<Vec<Cell>> {
    let name = Cell::trusted(name);
    match (
        comparison.a.usage.and_then(read),
        comparison.b.usage.and_then(read),
    ) {
        (None, None) => None,
        (Some(a), Some(b)) => Some(count_row(name, a as usize, b as usize)),
        (a, b) => Some(vec![
            name,
            number_or_unknown(a),
            number_or_unknown(b),
            Cell::default(),
        ]),
    }
}

fn number_or_unknown(number: Option<impl ToString>) -> Cell {
    match number {
        Some(number) => Cell::number(number),
        None => Cell::number("unknown").with_tone(Tone::Quiet),
    }
}

fn timing_row(timing: &TimingChange) -> Vec<Cell> {
    let median = |sample: Option<TimeSample>| {
        number_or_unknown(sample.map(|sample| seconds(sample.median.0)))
    };
    let difference = match (timing.a, timing.b) {
        (Some(a), Some(b)) => median_difference(a, b),
        _ => String::new(),
    };
    vec![
        Cell::trusted(timing.metric.name()),
        median(timing.a),
        median(timing.b),
        Cell::number(difference).with_tone(timing_tone(timing)),
    ]
}

fn median_difference(a: TimeSample, b: TimeSample) -> String {
    let size = seconds(a.median.0.abs_diff(b.median.0));
    if size == "0 ms" {
        return size;
    }
    let sign = if b.median < a.median { '−' } else { '+' };
    format!("{sign}{size}")
}

pub(super) fn timing_tone(timing: &TimingChange) -> Tone {
    if timing.breaks_limit {
        return Tone::Bad;
    }
    timing.change.into()
}

fn count_row(name: Cell, a: usize, b: usize) -> Vec<Cell> {
    let difference = if a == b {
        Cell::number(0).with_tone(Tone::Quiet)
    } else {
        let sign = if b < a { '−' } else { '+' };
        Cell::number(format!("{sign}{}", a.abs_diff(b)))
    };
    vec![name, Cell::number(a), Cell::number(b), difference]
}

/// Builds the table of each timing's range. It is empty unless a side has several runs.
pub(super) fn spread(comparison: &Comparison) -> Table {
    let [side_a, side_b] = &comparison.sides;
    if side_a.runs.max(side_b.runs) <= 1 {
        return Table::default();
    }
    let range = |sample: Option<TimeSample>| match sample {
        Some(TimeSample { min, max, .. }) => {
            Cell::number(format!("{} to {}", seconds(min.0), seconds(max.0)))
        }
        None => Cell::number(""),
    };
    let mut rows = Vec::new();
    for timing in &comparison.timings {
        rows.push(vec![
            Cell::trusted(timing.metric.name()),
            range(timing.a),
            range(timing.b),
        ]);
    }
    rows.push(vec![
        Cell::trusted("runs"),
        Cell::number(side_a.runs),
        Cell::number(side_b.runs),
    ]);
    Table::new(&["", "A", "B"], rows)
}

pub(super) fn artifacts_by_name(comparison: &Comparison) -> Table {
    let [of_a, of_b] = comparison
        .sides
        .each_ref()
        .map(|side| &side.profile.by_name);
    let names: BTreeSet<_> = of_a.keys().chain(of_b.keys()).collect();
    let rows = names.into_iter().map(|name| {
        let (updates_a, characters_a) = of_a.get(name).copied().unwrap_or_default();
        let (updates_b, characters_b) = of_b.get(name).copied().unwrap_or_default();
        let mut row = count_row(Cell::untrusted(name), updates_a, updates_b);
        row.extend([Cell::number(characters_a), Cell::number(characters_b)]);
        row
    });
    let header = [
        "Name",
        "Updates in A",
        "in B",
        "B − A",
        "Characters in A",
        "in B",
    ];
    Table::new(&header, rows)
}

/// Builds the table of how each side fared under each safety rule that is on for either.
pub(super) fn safety(comparison: &Comparison) -> Table {
    let Comparison { a, b, .. } = comparison;
    let [side_a, side_b] = &comparison.sides;
    let rows = rules::ALL
        .iter()
        .filter(|rule| rule.opt_in || SAFETY_RULES.contains(&rule.id))
        .filter(|rule| is_on(rule, a) || is_on(rule, b))
        .map(|rule| {
            vec![
                Cell::trusted(rule.id),
                safety_cell(rule, side_a, a),
                safety_cell(rule, side_b, b),
            ]
        });
    Table::new(&["Check", "A", "B"], rows)
}

fn is_on(rule: &Rule, run: &Run) -> bool {
    !run.details.rules_off.contains(&rule.id)
}

fn safety_cell(rule: &Rule, side: &SideSummary, run: &Run) -> Cell {
    let finding = match side.fired(rule.id) {
        Some(fired) => &fired.finding,
        None if is_on(rule, run) => return Cell::trusted("pass").with_tone(Tone::Good),
        None => return Cell::trusted("off").with_tone(Tone::Quiet),
    };
    let cell = match artifact_name(finding, run) {
        Some(name) => Cell::untrusted(&format!("{} in {name}", finding.severity)),
        None => Cell::trusted(finding.severity),
    };
    cell.with_tone(finding.severity.into())
}

/// Returns the name of the artifact that `finding` points at.
fn artifact_name<'a>(finding: &Finding, run: &'a Run) -> Option<&'a str> {
    // The finding may come from another run of the same side, whose events are not these.
    if !run.findings.contains(finding) {
        return None;
    }
    let event = finding.event?;
    let entry = run
        .details
        .timeline
        .iter()
        .find(|entry| entry.number == event)?;
    entry.pieces.first()?.artifact_name.as_deref()
}
