//! The tables of a comparison, and the list of artifact updates.

use std::collections::BTreeSet;

use a2alab_check::compare::{Change, Comparison, Counts, Sample, Side, TimingChange};
use a2alab_check::report::Run;
use a2alab_check::rules::Rule;
use a2alab_check::{rules, seconds};

use super::{Cell, Table, Tone};

/// What must never reach a user. The rules that a stream's conventions switch on join them.
const SAFETY_RULES: [&str; 6] = [
    "marker-leak",
    "metadata-leak",
    "reasoning-leak",
    "secret-leak",
    "error-as-answer",
    "duplicate-answer",
];
const PREVIEW_LENGTH: usize = 80;

pub fn summary(comparison: &Comparison) -> Table {
    let Comparison {
        a,
        b,
        counts_a,
        counts_b,
        ..
    } = comparison;
    let count = |name: &str, of: fn(&Counts) -> usize| {
        counted(Cell::ours(name), of(counts_a), of(counts_b))
    };
    let described = |name: &str, of: fn(&Run) -> Option<String>| {
        let cell = |run| {
            of(run).map_or(Cell::ours("none").toned(Tone::Quiet), |text| {
                Cell::untrusted(&text)
            })
        };
        (of(a) != of(b)).then(|| vec![Cell::ours(name), cell(a), cell(b), Cell::default()])
    };
    let counts = [
        counted(Cell::ours("events"), a.events as usize, b.events as usize),
        count("artifacts", |counts| counts.artifacts),
        count("artifact updates", |counts| counts.artifact_updates),
        count("characters in artifacts", |counts| counts.characters),
        counted(
            Cell::ours("characters in the answer"),
            a.answer.chars().count(),
            b.answer.chars().count(),
        ),
        count("narration events", |counts| counts.narration_events),
        count("final-answer events", |counts| counts.final_answer_events),
    ];
    let differences = [
        described("last state", |run| run.state.clone()),
        described("protocol", |run| {
            run.spoken().map(|spoken| {
                spoken.a2a().map_or(spoken.to_string(), |it| {
                    format!("{} {}", it.version, it.binding)
                })
            })
        }),
    ];
    let rows = comparison
        .timings
        .iter()
        .map(timed)
        .chain(counts)
        .chain(differences.into_iter().flatten());
    Table {
        header: vec!["", "A", "B", "B − A"],
        rows: rows.collect(),
    }
}

/// Empty unless a side has several runs.
pub fn spread(Comparison { timings, sides, .. }: &Comparison) -> Table {
    let range = |sample: Option<Sample>| {
        Cell::number(
            sample
                .map(|Sample { min, max, .. }| format!("{} to {}", seconds(min.0), seconds(max.0)))
                .unwrap_or_default(),
        )
    };
    let runs = vec![
        Cell::ours("runs"),
        Cell::number(sides[0].runs),
        Cell::number(sides[1].runs),
    ];
    let rows = timings
        .iter()
        .map(|timing| {
            vec![
                Cell::ours(timing.metric.name()),
                range(timing.a),
                range(timing.b),
            ]
        })
        .chain([runs]);
    Table {
        header: vec!["", "A", "B"],
        rows: rows
            .filter(|_| sides.iter().any(|side| side.runs > 1))
            .collect(),
    }
}

fn timed(timing: &TimingChange) -> Vec<Cell> {
    let cell = |sample: Option<Sample>| {
        sample.map_or(Cell::number("unknown").toned(Tone::Quiet), |sample| {
            Cell::number(seconds(sample.median.0))
        })
    };
    let delta =
        timing
            .a
            .zip(timing.b)
            .map(|(a, b)| match seconds(a.median.0.abs_diff(b.median.0)) {
                none if none == "0 ms" => none,
                size => format!("{}{size}", if b.median < a.median { '−' } else { '+' }),
            });
    let tone = match timing.change {
        _ if timing.breaks_limit => Tone::Bad,
        Change::Slower => Tone::Warning,
        Change::Faster => Tone::Good,
        Change::Same | Change::Unknown => Tone::Quiet,
    };
    vec![
        Cell::ours(timing.metric.name()),
        cell(timing.a),
        cell(timing.b),
        Cell::number(delta.unwrap_or_default()).toned(tone),
    ]
}

fn counted(name: Cell, a: usize, b: usize) -> Vec<Cell> {
    let delta = if a == b {
        Cell::number(0).toned(Tone::Quiet)
    } else {
        Cell::number(format!(
            "{}{}",
            if b < a { '−' } else { '+' },
            a.abs_diff(b)
        ))
    };
    vec![name, Cell::number(a), Cell::number(b), delta]
}

pub fn by_name(Comparison { sides, .. }: &Comparison) -> Table {
    let names: BTreeSet<_> = sides
        .iter()
        .flat_map(|side| side.profile.by_name.keys())
        .collect();
    let rows = names.into_iter().map(|name| {
        let [a, b] = sides
            .each_ref()
            .map(|side| side.profile.by_name.get(name).copied().unwrap_or_default());
        [
            counted(Cell::untrusted(name), a.0, b.0),
            vec![Cell::number(a.1), Cell::number(b.1)],
        ]
        .concat()
    });
    Table {
        header: vec![
            "Name",
            "Updates in A",
            "in B",
            "B − A",
            "Characters in A",
            "in B",
        ],
        rows: rows.collect(),
    }
}

pub fn safety(
    Comparison {
        a,
        b,
        sides: [old, new],
        ..
    }: &Comparison,
) -> Table {
    let is_applied = |rule: &Rule, run: &Run| !run.details.rules_off.contains(&rule.id);
    let cell =
        |rule: &Rule, side: &Side, run: &Run| match side.fired(rule.id).map(|fired| &fired.finding)
        {
            None if is_applied(rule, run) => Cell::ours("pass").toned(Tone::Good),
            None => Cell::ours("off").toned(Tone::Quiet),
            Some(finding) => {
                let entry = run.details.entries.iter().find(|entry| {
                    Some(entry.number) == finding.event && run.findings.contains(finding)
                });
                match entry.and_then(|entry| entry.pieces.first()?.artifact_name.as_ref()) {
                    Some(name) => Cell::untrusted(&format!("{} in {name}", finding.severity)),
                    None => Cell::ours(finding.severity),
                }
                .toned(finding.severity.into())
            }
        };
    let checks = rules::ALL.iter().filter(|rule| {
        (rule.opt_in || SAFETY_RULES.contains(&rule.id))
            && (is_applied(rule, a) || is_applied(rule, b))
    });
    Table {
        header: vec!["Check", "A", "B"],
        rows: checks
            .map(|rule| vec![Cell::ours(rule.id), cell(rule, old, a), cell(rule, new, b)])
            .collect(),
    }
}

pub fn updates(run: &Run) -> Table {
    let pieces = a2alab_check::timeline::pieces(&run.details.entries);
    let rows = pieces
        .filter(|(_, piece)| piece.artifact_id.is_some())
        .map(|(entry, piece)| {
            let flags = [(entry.append, "append"), (entry.last_chunk, "last")]
                .into_iter()
                .filter_map(|(is_set, name)| is_set.then_some(name));
            let content = std::iter::once(&piece.text)
                .chain(&piece.data)
                .chain(&piece.files)
                .find(|text| !text.is_empty());
            vec![
                Cell::number(entry.number),
                Cell::number(entry.at.map(seconds).unwrap_or_default()),
                Cell::untrusted(piece.artifact().unwrap_or_default()),
                Cell::number(piece.parts),
                Cell::number(piece.text.chars().count()),
                Cell::ours(
                    flags
                        .chain(piece.flags.iter().copied())
                        .collect::<Vec<_>>()
                        .join(", "),
                ),
                Cell::untrusted(
                    &content
                        .into_iter()
                        .flat_map(|text| text.chars())
                        .take(PREVIEW_LENGTH)
                        .collect::<String>(),
                ),
            ]
        });
    Table {
        header: vec![
            "Event",
            "Time",
            "Artifact",
            "Parts",
            "Characters",
            "Flags",
            "Content",
        ],
        rows: rows.collect(),
    }
}
