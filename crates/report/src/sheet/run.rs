//! Builds the sheet for `trace` and `check`.

use a2alab_check::report::{Finding, Run};
use a2alab_check::timeline::{RowContent, TimelineRow};
use a2alab_check::{count_of, safe, seconds, timeline};

use super::model::{
    Cell, Section, Sentence, Sheet, SheetBlock, SheetOverview, SheetPage, Table, Tone,
};
use super::trace;
use crate::facts;
use crate::run_list::{RunEntry, RunList};

/// How many characters of an artifact update or of a message a row shows.
const PREVIEW_LENGTH: usize = 80;
/// How many characters of a request's summary a page shows.
const REQUEST_LENGTH: usize = 200;

pub(crate) fn of_runs(runs: &[Run]) -> Sheet<'_> {
    let list = RunList::new(runs);
    let subject = match list.shared_source {
        Some(source) => source.to_owned(),
        None => count_of(list.entries.len(), "run"),
    };
    let shows_source = list.shared_source.is_none();
    Sheet {
        title: "a2alab report",
        subject,
        errors: Vec::new(),
        overview: (list.entries.len() > 1).then(|| overview(&list)),
        pages: list
            .entries
            .iter()
            .map(|entry| page(entry, shows_source))
            .collect(),
    }
}

fn overview(list: &RunList<'_>) -> SheetOverview {
    let rows = list.entries.iter().enumerate().map(|(page, entry)| {
        let mut name = list.name_of(entry);
        // A file may hold several runs.
        if let Some(message) = entry.message().filter(|message| !name.contains(message)) {
            name = format!("{name} › {}", safe::start(message, PREVIEW_LENGTH));
        }
        vec![
            Cell::trusted(entry.outcome().name()).with_tone(Tone::of_success(entry.passed())),
            Cell::untrusted(&name).linking_to(Some(page)),
            Cell::trusted(entry.fired_rules()),
        ]
    });
    SheetOverview {
        verdict: Sentence::new(Tone::of_success(list.all_passed()), list.tally()),
        table: Table::new(&["Result", "Run", "Findings"], rows),
    }
}

fn page<'a>(entry: &RunEntry<'a>, shows_source: bool) -> SheetPage<'a> {
    let run = entry.run;
    let mut sections = reply_sections(run, entry.findings(false));
    sections.extend([
        Section::table("Metrics", metrics(run)),
        Section::table("Artifacts by name", artifacts_by_name(run)).into_detail(),
        Section::table("Artifact updates", artifact_updates(run)).into_detail(),
    ]);
    if let Some(trace) = &entry.trace {
        sections.insert(0, trace::picture(trace));
        sections.push(trace::texts(trace));
    }
    sections.retain(|section| !section.is_empty());
    SheetPage {
        message: entry.message().map(str::to_owned),
        verdict: Sentence::verdict(entry.passed(), &entry.tally()),
        reasons: reasons(run, shows_source),
        sections,
    }
}

/// Builds the sections that say what is wrong with a reply, and when it went wrong.
pub(super) fn reply_sections<'a>(
    run: &'a Run,
    findings: Vec<(&'a Finding, &'a Run)>,
) -> Vec<Section<'a>> {
    let status_message = run.status_message.as_deref().unwrap_or_default();
    let (title, text) = facts::shown_text(run);
    vec![
        Section::new("Findings", SheetBlock::Findings(findings)),
        Section::new("Timeline", SheetBlock::Plot(vec![("", run)])),
        Section::new(title, SheetBlock::Quote(text)),
        Section::new("Status message", SheetBlock::Quote(status_message)),
        Section::table("What each client shows", clients(run)),
    ]
}

fn reasons(run: &Run, shows_source: bool) -> Vec<Sentence> {
    let mut reasons = Vec::new();
    if let Some(service) = &run.service {
        reasons.push(Sentence::new(Tone::Quiet, "Service:").quoting(service));
    }
    if shows_source {
        reasons.push(Sentence::new(Tone::Quiet, "Source:").quoting(&run.source));
    }
    for note in &run.source_notes {
        reasons.push(Sentence::new(Tone::Quiet, format!("File: {note}")));
    }
    if let Some(failure) = &run.error {
        let text = format!("{}; {}", failure.message, failure.help);
        reasons.push(Sentence::new(Tone::Bad, "It did not finish:").quoting(&text));
    }
    if let Some(protocol) = run.spoken() {
        reasons.push(Sentence::new(Tone::Quiet, protocol.to_string()));
    }
    if let Some(asked) = &run.request {
        let summary = safe::start(&facts::request_summary(asked), REQUEST_LENGTH);
        reasons.push(Sentence::new(Tone::Quiet, "Request:").quoting(&summary));
    }
    if let Some(reason) = facts::stop_reason(run) {
        reasons.push(Sentence::new(Tone::Quiet, format!("Stop reason: {reason}")));
    } else if let Some(state) = &run.state {
        reasons.push(Sentence::new(Tone::Quiet, "Last state:").quoting(state));
    }
    if let Some(tokens) = facts::token_counts(run) {
        reasons.push(Sentence::new(Tone::Quiet, format!("Usage: {tokens}")));
    }
    if let Some(note) = facts::cut_timeline(run) {
        reasons.push(Sentence::new(Tone::Quiet, note));
    }
    reasons
}

fn metrics(run: &Run) -> Table {
    let rows = facts::known_timings(run).map(|timing| {
        let tone = if timing.is_slow() {
            Tone::Warning
        } else {
            Tone::Plain
        };

        vec![
            Cell::trusted(timing.name),
            Cell::number(seconds(timing.value)).with_tone(tone),
            Cell::trusted(timing.verdict().unwrap_or_default()).with_tone(tone),
        ]
    });
    Table::new(&["Metric", "Time", "Verdict"], rows)
}

/// Builds the table of what the user of each simulated client ends up with.
pub(super) fn clients(run: &Run) -> Table {
    let rows = run.clients.iter().flatten().map(|view| {
        let shows = match run.shown_by(view) {
            Some(summary) => Cell::trusted(summary),
            None => Cell::untrusted(&view.text),
        };
        let problem = match &view.error {
            Some(error) => {
                Cell::untrusted(&format!("it fails, because {error}")).with_tone(Tone::Bad)
            }
            None if view.hides_question => {
                Cell::trusted(facts::HIDDEN_QUESTION).with_tone(Tone::Warning)
            }
            None => Cell::default(),
        };
        vec![Cell::trusted(view.client), shows, problem]
    });
    Table::new(&["Client", "Shows", "Problem"], rows)
}

fn artifacts_by_name(run: &Run) -> Table {
    let profile = run.details.profile();
    let rows = profile.by_name.iter().map(|(name, (updates, characters))| {
        vec![
            Cell::untrusted(name),
            Cell::number(updates),
            Cell::number(characters),
        ]
    });
    Table::new(&["Name", "Updates", "Characters"], rows)
}

pub(super) fn artifact_updates(run: &Run) -> Table {
    let rows = timeline::pieces(&run.details.timeline)
        .filter(|(_, piece)| piece.artifact_id.is_some())
        .map(|(row, piece)| update_row(row, piece));
    let header = [
        "Event",
        "Time",
        "Artifact",
        "Parts",
        "Characters",
        "Flags",
        "Content",
    ];
    Table::new(&header, rows)
}

fn update_row(row: &TimelineRow, piece: &RowContent) -> Vec<Cell> {
    let mut flags = facts::chunk_flags(row);
    flags.extend(&piece.flags);
    let mut contents = std::iter::once(&piece.text)
        .chain(&piece.data)
        .chain(&piece.files);
    let content = contents
        .find(|text| !text.is_empty())
        .map_or("", String::as_str);
    let preview: String = content.chars().take(PREVIEW_LENGTH).collect();
    vec![
        Cell::number(row.number),
        Cell::number(row.at.map(seconds).unwrap_or_default()),
        Cell::untrusted(piece.artifact().unwrap_or_default()),
        Cell::number(piece.parts),
        Cell::number(piece.text.chars().count()),
        Cell::trusted(flags.join(", ")),
        Cell::untrusted(&preview),
    ]
}
