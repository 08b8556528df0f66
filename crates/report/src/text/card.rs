//! An agent card for the terminal.

use a2alab_check::card::signature::{Form, Signature, Status};
use a2alab_check::card::{CardFinding, CardReport, Skill};
use a2alab_check::report::Severity;
use a2alab_check::safe;

use crate::style::{ACCENT, BOLD, DIM, ERROR, GOOD, GUTTER, HEADING, WARNING};
use crate::{View, style};

const NAME_COLUMNS: usize = 24;

pub fn render(card: &CardReport, view: View) -> String {
    let name = safe::start(card.name.as_deref().unwrap_or("(no name)"), 80);
    let version = safe::start(card.agent_version.as_deref().unwrap_or_default(), 30);
    let mut out = format!(
        "{BOLD}{name}{BOLD:#} {version}\n{DIM}{}{DIM:#}\n",
        safe::line(&card.source)
    );
    if let Some(description) = card
        .description
        .as_deref()
        .filter(|text| !text.trim().is_empty())
    {
        out += &format!(
            "\n{}\n",
            view.wrap(&fitted(description, 400, view), 0).join("\n")
        );
    }

    if let Some(dialect) = card.dialect {
        out += &format!(
            "\nThis is {dialect}, which is not A2A. a2alab can talk to it, but A2A clients cannot.\n"
        );
    }

    let room = view.width().saturating_sub(NAME_COLUMNS + 4).max(20);
    let endpoints = card.endpoints.iter().map(|endpoint| {
        let protocol = format!(
            "{} {}",
            endpoint.binding,
            endpoint.protocol.as_deref().unwrap_or_default()
        );
        row(&protocol, &fitted(&endpoint.url, 200, view))
    });
    section("Endpoints", endpoints, &mut out);
    let capabilities = card
        .capabilities
        .iter()
        .map(|it| row(&it.name, &fitted(&it.description, room, view)));
    section("Capabilities", capabilities, &mut out);
    section(
        "Credentials",
        card.credentials
            .iter()
            .map(|it| format!("  {}\n", fitted(it, 100, view))),
        &mut out,
    );
    section(
        "Skills",
        card.skills.iter().map(|it| skill(it, room, view)),
        &mut out,
    );
    if !card.signatures.is_empty() {
        section(
            "Signatures",
            card.signatures.iter().map(signature),
            &mut out,
        );
    }
    out.extend(card.findings.iter().map(finding));
    out + &verdict(card)
}

fn fitted(text: &str, columns: usize, view: View) -> String {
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
    format!("  {ACCENT}{name}{ACCENT:#}  {safe_value}")
        .trim_end()
        .to_owned()
        + "\n"
}

fn section(title: &str, rows: impl Iterator<Item = String>, out: &mut String) {
    let rows: String = rows.collect();
    let rows = if rows.is_empty() {
        format!("  {DIM}none declared{DIM:#}\n")
    } else {
        rows
    };
    *out += &format!("\n{HEADING}{title}{HEADING:#}\n{rows}");
}

fn skill(skill: &Skill, room: usize, view: View) -> String {
    let name = skill
        .id
        .as_ref()
        .or(skill.name.as_ref())
        .map_or("(no id)", String::as_str);
    let mut rows = row(
        name,
        &fitted(skill.description.as_deref().unwrap_or_default(), room, view),
    );
    if view.verbose {
        let tags = (!skill.tags.is_empty()).then(|| format!("tags: {}", skill.tags.join(", ")));
        let details = tags
            .into_iter()
            .chain(skill.examples.iter().map(|example| format!("> {example}")));
        rows.extend(details.map(|detail| row("", &format!("{DIM}{}{DIM:#}", safe::line(&detail)))));
    }
    rows
}

fn signature(signature: &Signature) -> String {
    let name = [&signature.key_id, &signature.algorithm]
        .map(|text| text.as_deref().unwrap_or("?"))
        .join(" ");
    let (colour, words) = match (signature.status, signature.form) {
        (Status::Verified, Some(Form::Sdk)) => (GOOD, "verified, in the form that the SDKs sign"),
        (Status::Verified, _) => (GOOD, "verified, in the specification's form"),
        (Status::Unchecked, _) => (WARNING, "not checked: --verify-with KEY checks it"),
        (Status::NoKey, _) => (WARNING, "not checked: no key fits it"),
        (Status::Mismatch, _) => (ERROR, "does not match"),
    };
    row(&name, &format!("{colour}{words}{colour:#}"))
}

fn finding(finding: &CardFinding) -> String {
    let CardFinding {
        rule,
        severity,
        count,
        ..
    } = finding;
    let (colour, [message, field, fix]) = (
        style::of(*severity),
        [&finding.message, &finding.field, &finding.fix].map(|text| safe::line(text)),
    );
    let others = if *count > 1 {
        format!(", and {} more", count - 1)
    } else {
        String::new()
    };
    format!(
        "\n{colour}{severity}[{rule}]{colour:#}{BOLD}: {message}{BOLD:#}\n \
         {GUTTER}-->{GUTTER:#} {field}{others}\n  {GUTTER}={GUTTER:#} {BOLD}fix{BOLD:#}: {fix}\n"
    )
}

fn verdict(card: &CardReport) -> String {
    let tally = Severity::tally(card.findings.iter().map(|finding| finding.severity));
    let (colour, word) = if card.valid {
        (GOOD, "valid")
    } else {
        (ERROR, "not valid")
    };
    let signed = match card.verified {
        Some(true) => format!(", {GOOD}signature verified{GOOD:#}"),
        Some(false) => format!(", {ERROR}signature not verified{ERROR:#}"),
        None if card.signatures.is_empty() => String::new(),
        None => ", signature not checked".to_owned(),
    };
    format!(
        "\n{colour}{word}{colour:#} as A2A {}{signed}{}\n",
        card.protocol,
        tally.map(|tally| format!(", {tally}")).unwrap_or_default()
    )
}
