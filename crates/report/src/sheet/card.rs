//! Builds the sheet for `card`.

use a2alab_check::card::{CardFinding, CardReport};

use super::model::{Cell, Section, Sentence, Sheet, SheetPage, Table, Tone};
use crate::facts;
use crate::style::plain;

pub(crate) fn of_card(card: &CardReport) -> Sheet<'_> {
    let findings = card.findings.iter().map(finding_row);
    let endpoints = card.endpoints.iter().map(|endpoint| {
        let version = endpoint.protocol.as_deref().unwrap_or_default();
        untrusted_row([&endpoint.binding, version, &endpoint.url])
    });
    let capabilities = card
        .capabilities
        .iter()
        .map(|capability| untrusted_row([&capability.name, &capability.description]));
    let credentials = card
        .credentials
        .iter()
        .map(|scheme| untrusted_row([scheme]));
    let skills = card.skills.iter().map(|skill| {
        let texts = [&skill.id, &skill.name, &skill.description];
        untrusted_row(texts.map(|text| text.as_deref().unwrap_or_default()))
    });
    let mut sections = vec![
        Section::table(
            "Findings",
            Table::new(&["Level", "Rule", "Field", "Fault", "Fix"], findings),
        ),
        Section::table(
            "Endpoints",
            Table::new(&["Binding", "Version", "Address"], endpoints),
        ),
        Section::table("Capabilities", Table::new(&["Name", "Value"], capabilities)),
        Section::table("Credentials", Table::new(&["Scheme"], credentials)),
        Section::table("Skills", Table::new(&["Id", "Name", "Description"], skills)),
    ];
    sections.retain(|section| !section.is_empty());

    let facts = [
        ("Name:", &card.name),
        ("Version:", &card.agent_version),
        ("Description:", &card.description),
    ];
    let reasons = facts.into_iter().filter_map(|(label, value)| {
        Some(Sentence::new(Tone::Quiet, label).quoting(value.as_ref()?))
    });
    let page = SheetPage {
        message: None,
        verdict: Sentence::verdict(card.passed(), &plain(&facts::card_summary(card))),
        reasons: reasons.collect(),
        sections,
    };
    Sheet {
        title: "a2alab card",
        subject: card.source.clone(),
        errors: Vec::new(),
        overview: None,
        pages: vec![page],
    }
}

fn untrusted_row<const N: usize>(texts: [&str; N]) -> Vec<Cell> {
    texts.into_iter().map(Cell::untrusted).collect()
}

fn finding_row(finding: &CardFinding) -> Vec<Cell> {
    vec![
        Cell::trusted(finding.severity).with_tone(finding.severity.into()),
        Cell::trusted(finding.rule),
        Cell::untrusted(&finding.place()),
        Cell::untrusted(&finding.message),
        Cell::untrusted(&finding.fix),
    ]
}
