//! Renders the documentation of the rules, for `explain`.

use a2alab_check::rules::Rule;
use a2alab_mock::RuleFault;
use a2alab_wire::protocols;

use crate::macros::put;
use crate::style;
use crate::style::{BOLD, DIM, HEADING};
use crate::view::View;

fn level(rule: &Rule) -> String {
    if rule.opt_in {
        format!("{}, if conventions switch it on", rule.level)
    } else {
        rule.level.to_string()
    }
}

/// Returns the label and the text of each line under a page's prose.
fn facts(rule: &Rule) -> Vec<(&'static str, String)> {
    let mut facts = vec![
        ("Users see", rule.effect.to_owned()),
        ("Fix", rule.fix.to_owned()),
    ];
    if let Some(spec) = rule.spec {
        facts.push(("Specification", spec.text().to_owned()));
    }
    let others: Vec<_> = protocols::all()
        .filter(|protocol| rule.scope.includes(Some(*protocol)))
        .map(|protocol| protocol.title())
        .collect();
    if !others.is_empty() {
        facts.push(("Also applies to", others.join(", ")));
    }
    if !rule.hidden_by.is_empty() {
        let causes: Vec<_> = rule.hidden_by.iter().map(|cause| cause.id).collect();
        facts.push(("Not reported beside its cause", causes.join(", ")));
    }
    if let Some(fault) = RuleFault::for_rule(rule.id) {
        facts.push(("Try it", format!("`a2alab mock --fault {}`", fault.rule)));
    }
    facts
}

/// Lists every rule with its level and summary, for the terminal.
pub fn text_list(view: View) -> String {
    let mut out = String::new();
    for (group, rules) in Rule::grouped() {
        put!(out, "{HEADING}{}{HEADING:#}", group.title());
        for rule in rules {
            let style = style::of_severity(rule.level);
            let summary = view.hanging(rule.summary(), 37);
            put!(
                out,
                "  {BOLD}{:26}{BOLD:#} {style}{:7}{style:#} {summary}",
                rule.id,
                rule.level
            );
        }
        put!(out);
    }
    put!(out, "{DIM}For a rule's page: a2alab explain RULE{DIM:#}");
    out
}

/// Renders one rule's page for the terminal.
pub fn text_page(rule: &Rule, view: View) -> String {
    let view = View {
        columns: Some(view.width().min(96)),
        ..view
    };
    let style = style::of_severity(rule.level);
    let mut out = format!(
        "{BOLD}{}{BOLD:#} ({style}{}{style:#})\n",
        rule.id,
        level(rule)
    );
    for paragraph in std::iter::once(rule.summary().to_owned()).chain(rule.details()) {
        put!(out, "\n{}", view.hanging(&paragraph, 0));
    }
    for (label, text) in facts(rule) {
        put!(out, "\n{BOLD}{label}{BOLD:#}\n  {}", view.hanging(&text, 2));
    }
    out
}

/// Renders one rule's page as a section of Markdown.
pub fn markdown_page(rule: &Rule) -> String {
    let mut out = format!(
        "### {}\n\n{} Level: {}.\n\n",
        rule.id,
        rule.summary(),
        level(rule)
    );
    for paragraph in rule.details() {
        put!(out, "{paragraph}\n");
    }
    for (label, text) in facts(rule) {
        put!(out, "- **{label}:** {}", text.replace('<', "\\<"));
    }
    out
}

const REFERENCE_HEAD: &str = "\
    # Rules\n\n\
    An **error** means that a user or an official client gets something wrong, \
    a **warning** that some will, and a **note** is advice. \
    `--allow RULE` silences a rule, and `--deny RULE` makes it an error.\n\n\
    | Rule | Level | Fault |\n| --- | --- | --- |\n";

/// Renders the whole rule reference: a table of the rules, and then each one's page.
pub fn markdown_reference() -> String {
    let mut out = REFERENCE_HEAD.to_owned();
    for rule in Rule::every() {
        put!(
            out,
            "| [{0}](#{0}) | {1} | {2} |",
            rule.id,
            rule.level,
            rule.summary()
        );
    }
    for (group, rules) in Rule::grouped() {
        put!(out, "\n## {}", group.title());
        for rule in rules {
            put!(out);
            out += &markdown_page(rule);
        }
    }
    out
}
