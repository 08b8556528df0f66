//! The probes as a sheet.

use a2alab_probe::{Outcome, ProbeReport, Probed};

use super::{Body, Cell, Line, Page, Section, Sheet, Table, Tone};

pub fn of_probes(report: &ProbeReport) -> Sheet<'_> {
    let row = |it: &Probed| {
        vec![
            Cell::ours(it.id),
            Cell::ours(it.outcome).toned(tone(it)),
            Cell::untrusted(&it.detail),
        ]
    };
    let table = Table {
        header: vec!["Probe", "Outcome", "Detail"],
        rows: report.probes.iter().map(row).collect(),
    };
    let (overall, word) = if report.passed() {
        (Tone::Good, "Passed")
    } else {
        (Tone::Bad, "Failed")
    };
    Sheet {
        title: "a2alab probe",
        subject: report.source.clone(),
        troubles: report
            .error
            .iter()
            .map(|it| Line::new(Tone::Bad, "The probes stopped:").quoting(&it.message))
            .collect(),
        overview: Some((
            Line::new(overall, format!("{word}: {}", report.tally())),
            table,
        )),
        pages: report.probes.iter().filter_map(page).collect(),
    }
}

fn page(probed: &Probed) -> Option<Page<'_>> {
    Some(Page {
        message: None,
        verdict: Line::new(tone(probed), format!("{}: {}", probed.id, probed.outcome)),
        reasons: vec![
            Line::new(Tone::Plain, "Seen:").quoting(&probed.detail),
            Line::new(Tone::Quiet, format!("Specification: {}", probed.spec)),
        ],
        sections: vec![Section::new(
            "To repeat it",
            Body::Quote(probed.reproduce.as_ref()?),
        )],
    })
}

fn tone(probed: &Probed) -> Tone {
    match probed.outcome {
        Outcome::Skip => Tone::Quiet,
        Outcome::Pass => Tone::Good,
        Outcome::Warn => Tone::Warning,
        Outcome::Fail => Tone::Bad,
    }
}
