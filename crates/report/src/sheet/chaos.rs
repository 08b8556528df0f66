//! Builds the sheet for `chaos`: a grid for each case, and a page for each trial that went badly.

use a2alab_chaos::report::{ChaosCase, ChaosReport, Grid, Level, Trial};

use super::model::{
    Cell, Section, Sentence, Sheet, SheetBlock, SheetOverview, SheetPage, Table, Tone,
};

/// How many calls stand side by side in one table.
const MAX_COLUMNS: usize = 6;

pub(crate) fn of_chaos(report: &ChaosReport) -> Sheet<'_> {
    let suites = report.cases.iter().map(|case| case.suite.as_str());
    let overview = SheetOverview {
        verdict: Sentence::verdict(report.passed, &report.tally()),
        table: Table::new(
            &["Case", "Trials", "Errors", "Warnings"],
            report
                .cases
                .iter()
                .enumerate()
                .map(|(page, case)| case_row(report, case, page)),
        ),
    };
    let grids = report.cases.iter().map(|case| case_page(report, case));
    Sheet {
        title: "a2alab chaos",
        subject: super::list_suites(suites),
        errors: Vec::new(),
        overview: Some(overview),
        pages: grids.chain(bad_trials(report).map(trial_page)).collect(),
    }
}

/// Lists the trials with an error, and then those with a warning.
pub(crate) fn bad_trials(report: &ChaosReport) -> impl Iterator<Item = &Trial> {
    let of_level = |level| {
        report
            .trials
            .iter()
            .filter(move |trial| trial.level == level)
    };
    of_level(Level::Error).chain(of_level(Level::Warning))
}

impl From<Level> for Tone {
    fn from(level: Level) -> Self {
        match level {
            Level::Pass => Self::Good,
            Level::Note => Self::Quiet,
            Level::Warning => Self::Warning,
            Level::Error => Self::Bad,
        }
    }
}

fn count(report: &ChaosReport, case: &ChaosCase, is_counted: impl Fn(Level) -> bool) -> usize {
    report
        .trials
        .iter()
        .filter(|trial| trial.is_of(case) && is_counted(trial.level))
        .count()
}

fn case_row(report: &ChaosReport, case: &ChaosCase, page: usize) -> Vec<Cell> {
    let of_level = |level: Level| {
        let count = count(report, case, |other| other == level);
        let tone = if count > 0 { level.into() } else { Tone::Quiet };
        Cell::number(count).with_tone(tone)
    };
    let trials = match case.failure {
        Some(_) => Cell::number("not tried").with_tone(Tone::Bad),
        None => Cell::number(count(report, case, |_| true)),
    };
    vec![
        Cell::untrusted(&case.case).linking_to(Some(page)),
        trials,
        of_level(Level::Error),
        of_level(Level::Warning),
    ]
}

fn case_page<'a>(report: &'a ChaosReport, case: &'a ChaosCase) -> SheetPage<'a> {
    let grid = report.grid(case);
    let has_passed =
        case.failure.is_none() && count(report, case, |level| level == Level::Error) == 0;
    let word = if has_passed { "Passed:" } else { "Failed:" };
    let legend = grid.calls.iter().map(|call| {
        let text = format!("{} is from {}:", call.label(), call.caller);
        Sentence::new(Tone::Quiet, text).quoting(&call.asked)
    });
    let mut sections: Vec<_> = tables(report, &grid)
        .into_iter()
        .map(|table| Section::table("Outcomes", table))
        .collect();
    sections.extend(
        case.failure
            .iter()
            .map(|failure| Section::new("Why it was not tried", SheetBlock::Quote(failure))),
    );
    let trials = report.trials.iter().filter(|trial| trial.is_of(case));
    let rows = trials.map(|trial| {
        vec![
            Cell::trusted(trial.title()),
            outcome_cell(report, trial),
            Cell::untrusted(&trial.detail),
        ]
    });
    sections.push(
        Section::table(
            "Every trial",
            Table::new(&["Trial", "Outcome", "Detail"], rows),
        )
        .into_detail(),
    );
    sections.retain(|section| !section.is_empty());
    SheetPage {
        message: None,
        verdict: Sentence::new(Tone::of_success(has_passed), word).quoting(&case.case),
        reasons: legend.collect(),
        sections,
    }
}

/// Lays out a grid. One with many calls takes several tables.
pub(crate) fn tables(report: &ChaosReport, grid: &Grid<'_>) -> Vec<Table> {
    let table = |(index, calls): (usize, &[_])| {
        let columns = index * MAX_COLUMNS..index * MAX_COLUMNS + calls.len();
        let mut header = vec!["Fault".to_owned()];
        header.extend(grid.calls[columns.clone()].iter().map(|call| call.label()));
        let rows = grid.rows.iter().filter_map(|(fault, cells)| {
            let trials = &cells[columns.clone()];
            let cells = trials.iter().map(|trial| match trial {
                Some(trial) => outcome_cell(report, trial),
                None => Cell::trusted("·").with_tone(Tone::Quiet),
            });
            trials
                .iter()
                .any(Option::is_some)
                .then(|| std::iter::once(Cell::trusted(fault)).chain(cells).collect())
        });
        Table::new(&header, rows)
    };
    grid.calls
        .chunks(MAX_COLUMNS)
        .enumerate()
        .map(table)
        .collect()
}

fn outcome_cell(report: &ChaosReport, trial: &Trial) -> Cell {
    let place = bad_trials(report).position(|bad| std::ptr::eq(bad, trial));
    Cell::trusted(trial.outcome_label())
        .with_tone(trial.level.into())
        .linking_to(place.map(|place| report.cases.len() + place))
}

/// Returns what a trial has shown, as labelled lines.
pub fn trial_facts(trial: &Trial) -> Vec<(&'static str, String)> {
    let facts = [
        ("injected", Some(trial.fault.described().to_owned())),
        ("user got", Some(trial.user_got())),
        ("accepted", trial.accepted.clone()),
        ("fix", trial.fix.clone()),
        ("repeat", Some(trial.command.clone())),
        ("capture", trial.capture.clone()),
    ];
    facts
        .into_iter()
        .filter_map(|(label, text)| Some((label, text?)))
        .collect()
}

fn trial_page(trial: &Trial) -> SheetPage<'_> {
    let title = format!("{}, with {}:", trial.outcome.name(), trial.title());
    let mut reasons = vec![Sentence::new(Tone::Plain, "What happened:").quoting(&trial.detail)];
    for (label, text) in trial_facts(trial)
        .into_iter()
        .filter(|(label, _)| *label != "repeat")
    {
        let label = format!("{}{}:", label[..1].to_uppercase(), &label[1..]);
        reasons.push(Sentence::new(Tone::Plain, label).quoting(&text));
    }
    SheetPage {
        message: None,
        verdict: Sentence::new(trial.level.into(), title).quoting(&trial.case),
        reasons,
        sections: vec![Section::new(
            "To repeat it",
            SheetBlock::Command(&trial.command),
        )],
    }
}
