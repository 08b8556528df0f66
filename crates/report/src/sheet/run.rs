//! The sheet for `trace` and `check`.

use a2alab_check::compare::Profile;
use a2alab_check::report::Run;
use a2alab_check::{count_of, seconds};

use super::{Body, Cell, Line, Page, Section, Sheet, Table, Tone, tables};

pub fn of_runs(runs: &[Run]) -> Sheet<'_> {
    let has_one_source = runs.iter().all(|run| run.source == runs[0].source);
    let passed = runs.iter().filter(|run| run.passed()).count();
    let row = |run: &Run| {
        let rules: Vec<_> = run.findings.iter().map(|finding| finding.rule).collect();
        let name = run
            .message
            .as_deref()
            .filter(|_| has_one_source)
            .unwrap_or(&run.source);
        let Line { tone, .. } = verdict(run);
        vec![
            Cell::ours(run.outcome()).toned(tone),
            Cell::untrusted(name),
            Cell::ours(rules.join(", ")),
        ]
    };
    let tone = if passed == runs.len() {
        Tone::Good
    } else {
        Tone::Bad
    };
    let totals = Line::new(
        tone,
        format!("{passed} passed, {} failed", runs.len() - passed),
    );
    Sheet {
        title: "a2alab report",
        troubles: Vec::new(),
        subject: runs
            .first()
            .filter(|_| has_one_source)
            .map_or(count_of(runs.len(), "run"), |run| run.source.clone()),
        overview: (runs.len() > 1).then(|| {
            (
                totals,
                Table {
                    header: vec!["Result", "Run", "Findings"],
                    rows: runs.iter().map(row).collect(),
                },
            )
        }),
        pages: runs.iter().map(|run| page(run, !has_one_source)).collect(),
    }
}

fn verdict(run: &Run) -> Line {
    let (tone, word) = if run.passed() {
        (Tone::Good, "Passed")
    } else {
        (Tone::Bad, "Failed")
    };
    Line::new(
        tone,
        format!(
            "{word}: {} in {}",
            run.tally(),
            count_of(run.events, "event")
        ),
    )
}

fn page(run: &Run, names_its_source: bool) -> Page<'_> {
    let mut reasons = Vec::from_iter(
        names_its_source.then(|| Line::new(Tone::Quiet, "Source:").quoting(&run.source)),
    );
    reasons.extend(run.error.iter().map(|failure| {
        Line::new(Tone::Bad, "It did not finish:")
            .quoting(&format!("{}; {}", failure.message, failure.help))
    }));
    reasons.extend(
        run.spoken()
            .map(|protocol| Line::new(Tone::Quiet, protocol.to_string())),
    );
    reasons.extend(
        run.state
            .iter()
            .map(|state| Line::new(Tone::Quiet, "Last state:").quoting(state)),
    );
    let profile = Profile::of(&run.details.entries);
    let by_name = profile.by_name.iter().map(|(name, (updates, characters))| {
        vec![
            Cell::untrusted(name),
            Cell::number(updates),
            Cell::number(characters),
        ]
    });
    let mut sections = vec![
        Section::new(
            "Findings",
            Body::Findings(run.findings.iter().map(|finding| (finding, run)).collect()),
        ),
        Section::new("Answer", Body::Quote(&run.answer)),
        Section::new(
            "Status message",
            Body::Quote(run.status_message.as_deref().unwrap_or_default()),
        ),
        Section::new("What each client shows", Body::Table(clients(run))),
        Section::new("Timeline", Body::Plot(vec![("", run)])),
        Section::new("Metrics", Body::Table(metrics(run))),
        Section::new(
            "Artifacts by name",
            Body::Table(Table {
                header: vec!["Name", "Updates", "Characters"],
                rows: by_name.collect(),
            }),
        )
        .detail(),
        Section::new("Artifact updates", Body::Table(tables::updates(run))).detail(),
    ];
    sections.retain(|section| !section.is_empty());
    Page {
        message: run.message.clone(),
        verdict: verdict(run),
        reasons,
        sections,
    }
}

fn metrics(run: &Run) -> Table {
    let rows = run.timings().into_iter().filter_map(|timing| {
        let value = timing.value?;
        let tone = if timing.good.is_some_and(|limit| value > limit) {
            Tone::Warning
        } else {
            Tone::Plain
        };
        let good = timing
            .good
            .map(|limit| format!("under {}", seconds(limit)))
            .unwrap_or_default();
        Some(vec![
            Cell::ours(timing.name),
            Cell::number(seconds(value)).toned(tone),
            Cell::ours(good).toned(Tone::Quiet),
        ])
    });
    Table {
        header: vec!["Metric", "Time", "Good"],
        rows: rows.collect(),
    }
}

pub fn clients(run: &Run) -> Table {
    let rows = run.clients.iter().flatten().map(|view| {
        let shows = run
            .shown_by(view)
            .map_or_else(|| Cell::untrusted(&view.text), Cell::ours);
        vec![
            Cell::ours(view.client),
            shows,
            Cell::untrusted(view.error.as_deref().unwrap_or_default()).toned(Tone::Bad),
        ]
    });
    Table {
        header: vec!["Client", "Shows", "Raises, because"],
        rows: rows.collect(),
    }
}
