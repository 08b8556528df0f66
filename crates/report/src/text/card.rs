//! Renders an agent card and its findings.

use a2alab_check::card::signature::{Signature, SignatureForm, SignatureStatus};
use a2alab_check::card::{CardFinding, CardReport, Skill};
use a2alab_check::safe;

use crate::macros::put;
use crate::style::{ACCENT, BOLD, DIM, ERROR, GOOD, GUTTER, HEADING, WARNING};
use crate::view::View;
use crate::{facts, style};

const NAME_COLUMNS: usize = 24;

pub(crate) fn render(card: &CardReport, view: View) -> String {
    let mut out = heading(card, view);
    let room = view.width().saturating_sub(NAME_COLUMNS + 4).max(20);

    let endpoints = card.endpoints.iter().map(|endpoint| {
        let version = endpoint.protocol.as_deref().unwrap_or_default();
        let protocol = format!("{} {version}", endpoint.binding);
        row(&protocol, &shortened(&endpoint.url, 200, view))
    });
    write_section("Endpoints", endpoints, &mut out);

    let capabilities = card.capabilities.iter().map(|capability| {
        row(
            &capability.name,
            &shortened(&capability.description, room, view),
        )
    });
    write_section("Capabilities", capabilities, &mut out);

    let credentials = card
        .credentials
        .iter()
        .map(|scheme| format!("  {}\n", shortened(scheme, 100, view)));
    write_section("Credentials", credentials, &mut out);

    let skills = card
        .skills
        .iter()
        .map(|skill| skill_rows(skill, room, view));
    write_section("Skills", skills, &mut out);

    if !card.signatures.is_empty() {
        write_section(
            "Signatures",
            card.signatures.iter().map(signature_row),
            &mut out,
        );
    }
    for finding in &card.findings {
        write_finding(finding, &mut out);
    }
    out + &verdict(card)
}

fn heading(card: &CardReport, view: View) -> String {
    let name = safe::start(card.name.as_deref().unwrap_or("(no name)"), 80);
    let version = safe::start(card.agent_version.as_deref().unwrap_or_default(), 30);
    let source = safe::line(&card.source);
    let mut out = format!("{BOLD}{name}{BOLD:#} {version}\n{DIM}{source}{DIM:#}\n");
    if let Some(description) = &card.description
        && !description.trim().is_empty()
    {
        put!(
            out,
            "\n{}",
            view.hanging(&shortened(description, 400, view), 0)
        );
    }
    if let Some(dialect) = card.dialect {
        put!(
            out,
            "\nThis is {dialect}, which is not A2A. a2alab can talk to it, but A2A clients cannot."
        );
    }
    out
}

/// Makes `text` safe to print, and cuts it to `columns` unless the view is verbose.
fn shortened(text: &str, columns: usize, view: View) -> String {
    if view.verbose {
        safe::line(text)
    } else {
        safe::start(text, columns)
    }
}

fn row(name: &str, safe_value: &str) -> String {
    let name = if safe_value.is_empty() {
        safe::start(name, 80)
    } else {
        safe::cell(name, NAME_COLUMNS)
    };
    let line = format!("  {ACCENT}{name}{ACCENT:#}  {safe_value}");
    format!("{}\n", line.trim_end())
}

fn write_section(title: &str, rows: impl Iterator<Item = String>, out: &mut String) {
    put!(out, "\n{HEADING}{title}{HEADING:#}");
    let rows: String = rows.collect();
    if rows.is_empty() {
        put!(out, "  {DIM}none declared{DIM:#}");
    } else {
        out.push_str(&rows);
    }
}

fn skill_rows(skill: &Skill, room: usize, view: View) -> String {
    let name = skill.id.as_deref().or(skill.name.as_deref());
    let description = shortened(skill.description.as_deref().unwrap_or_default(), room, view);
    let mut rows = row(name.unwrap_or("(no id)"), &description);
    if view.verbose {
        if !skill.tags.is_empty() {
            rows += &detail_row(&format!("tags: {}", skill.tags.join(", ")));
        }
        for example in &skill.examples {
            rows += &detail_row(&format!("> {example}"));
        }
    }
    rows
}

fn detail_row(text: &str) -> String {
    row("", &format!("{DIM}{}{DIM:#}", safe::line(text)))
}

fn signature_row(signature: &Signature) -> String {
    let key = signature.key_id.as_deref().unwrap_or("?");
    let algorithm = signature.algorithm.as_deref().unwrap_or("?");
    let (style, status) = match (signature.status, signature.form) {
        (SignatureStatus::Verified, Some(SignatureForm::Sdk)) => {
            (GOOD, "verified, in the form that the SDKs sign")
        }
        (SignatureStatus::Verified, _) => (GOOD, "verified, in the specification's form"),
        (SignatureStatus::Unchecked, _) => (WARNING, "not checked: --verify-with KEY checks it"),
        (SignatureStatus::NoKey, _) => (WARNING, "not checked: no key fits it"),
        (SignatureStatus::Mismatch, _) => (ERROR, "does not match"),
    };
    row(
        &format!("{key} {algorithm}"),
        &format!("{style}{status}{style:#}"),
    )
}

pub(crate) fn write_finding(finding: &CardFinding, out: &mut String) {
    let style = style::of_severity(finding.severity);
    let title = format!("{}[{}]", finding.severity, finding.rule);
    let message = safe::line(&finding.message);
    let place = safe::line(&finding.place());
    let fix = safe::line(&finding.fix);
    put!(out, "\n{style}{title}{style:#}{BOLD}: {message}{BOLD:#}");
    put!(out, " {GUTTER}-->{GUTTER:#} {place}");
    put!(out, "  {GUTTER}={GUTTER:#} {BOLD}fix{BOLD:#}: {fix}");
}

fn verdict(card: &CardReport) -> String {
    let mut line = facts::card_summary(card);
    if card.valid && !card.passed() && card.verified != Some(false) {
        line = format!("{ERROR}failed{ERROR:#}: {line}");
    } else if card.passed() && (!card.valid || card.verified == Some(false)) {
        line = format!("{GOOD}passed{GOOD:#} with --allow: {line}");
    }
    match card.findings.first() {
        Some(first) => format!(
            "\n{line}\n{DIM}For the reasoning: a2alab explain {}{DIM:#}\n",
            first.rule
        ),
        None => format!("\n{line}\n"),
    }
}
