//! The rules as the JSON document that `explain` prints. Like a report, its format is a contract.

use schemars::JsonSchema;
use serde::Serialize;

use crate::report::Severity;
use crate::rule::{Rule, Spec};

/// What `explain` says.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(title = "a2alab rules")]
#[schemars(rename = "Pages")]
pub struct RulePages {
    /// The version of this document's format: 1.
    version: u32,
    /// Always `rules`.
    kind: &'static str,
    rules: Vec<Page>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Page {
    rule: &'static str,
    /// Unless conventions or flags change it.
    severity: Severity,
    /// Off unless conventions or `--deny` switch it on.
    opt_in: bool,
    summary: &'static str,
    /// In Markdown.
    details: String,
    /// What the user sees.
    effect: &'static str,
    fix: &'static str,
    spec: Option<&'static str>,
}

impl RulePages {
    pub fn of(rules: &[&Rule]) -> Self {
        let page = |rule: &&Rule| Page {
            rule: rule.id,
            severity: rule.level,
            opt_in: rule.opt_in,
            summary: rule.summary(),
            details: rule.details().join("\n\n"),
            effect: rule.effect,
            fix: rule.fix,
            spec: rule.spec.map(Spec::text),
        };
        Self {
            version: 1,
            kind: "rules",
            rules: rules.iter().map(page).collect(),
        }
    }
}
