//! Builds the sheet for `probe`.

use a2alab_probe::{ProbeFinding, ProbeOutcome, ProbeRecord, ProbeReport};

use super::model::{
    Cell, Section, Sentence, Sheet, SheetBlock, SheetOverview, SheetPage, Table, Tone,
};

pub(crate) fn of_probes(report: &ProbeReport) -> Sheet<'_> {
    let errors = report
        .error
        .iter()
        .map(|failure| Sentence::new(Tone::Bad, "The probes stopped:").quoting(&failure.message));
    let unchecked = report
        .unchecked()
        .map(|reason| Sentence::new(Tone::Bad, "No verdict:").quoting(reason));
    let mut pages = Vec::new();
    let mut rows = Vec::new();
    for probed in &report.probes {
        let page = page(probed);
        rows.push(row(probed, page.is_some().then_some(pages.len())));
        pages.extend(page);
    }
    if let Some((page, tally)) = findings_page(report).zip(report.findings_tally()) {
        rows.push(vec![
            Cell::trusted("the rules").linking_to(Some(pages.len())),
            Cell::trusted(tally).with_tone(page.verdict.tone),
            Cell::default(),
        ]);
        pages.push(page);
    }
    let overview = SheetOverview {
        verdict: Sentence::verdict(report.passed(), &report.tally()),
        table: Table::new(&["Probe", "Outcome", "Detail"], rows),
    };
    Sheet {
        title: "a2alab probe",
        subject: report.source.clone(),
        errors: errors.chain(unchecked).collect(),
        overview: Some(overview),
        pages,
    }
}

fn row(probed: &ProbeRecord, page: Option<usize>) -> Vec<Cell> {
    vec![
        Cell::trusted(probed.id).linking_to(page),
        Cell::trusted(probed.outcome).with_tone(tone(probed)),
        Cell::untrusted(&probed.detail),
    ]
}

/// Builds the page of a probe that found a fault. Only those have a command that repeats them.
fn page(probed: &ProbeRecord) -> Option<SheetPage<'_>> {
    let command = probed.reproduce.as_ref()?;
    Some(SheetPage {
        message: None,
        verdict: Sentence::new(tone(probed), format!("{}: {}", probed.id, probed.outcome)),
        reasons: vec![
            Sentence::new(Tone::Plain, "Seen:").quoting(&probed.detail),
            Sentence::new(Tone::Quiet, format!("Specification: {}", probed.spec)),
        ],
        sections: vec![Section::new("To repeat it", SheetBlock::Command(command))],
    })
}

/// Builds the page of what the rules found in the probes' exchanges, if they found anything.
fn findings_page(report: &ProbeReport) -> Option<SheetPage<'_>> {
    let tally = report.findings_tally()?;
    let has_error = report.findings.iter().any(ProbeFinding::is_error);
    let tone = if has_error { Tone::Bad } else { Tone::Warning };
    let first_seen = |found: &ProbeFinding| {
        let text = format!("{} first showed in {}", found.finding.rule, found.probe);
        Sentence::new(Tone::Quiet, text)
    };
    let findings = report
        .findings
        .iter()
        .map(|found| (&found.finding, &*found.run));
    Some(SheetPage {
        message: None,
        verdict: Sentence::new(tone, format!("The rules: {tally}")),
        reasons: report.findings.iter().map(first_seen).collect(),
        sections: vec![Section::new(
            "Findings",
            SheetBlock::Findings(findings.collect()),
        )],
    })
}

fn tone(probed: &ProbeRecord) -> Tone {
    match probed.outcome {
        ProbeOutcome::Skip => Tone::Quiet,
        ProbeOutcome::Pass => Tone::Good,
        ProbeOutcome::Warn => Tone::Warning,
        ProbeOutcome::Fail => Tone::Bad,
    }
}
