//! Collects what the rules report, and decides which of it is shown and at what severity.

mod draft;
mod excerpt;
mod terms;

use std::cmp::Reverse;

use a2alab_wire::protocols::ProtocolId;
pub use draft::Draft;

use crate::conventions::ActiveConventions;
use crate::options::Options;
use crate::report::{Finding, NoReply, Severity};
use crate::rule::{Refuses, Rule};
use crate::text::found_secrets::Secrets;

/// The first of a rule's findings and their count. A rule that decides only at the end collects its
/// findings in one, and then hands it to [`Findings::report_all`].
#[derive(Clone, Debug, Default)]
pub struct Occurrences {
    first: Option<Box<Draft>>,
    count: u32,
}

impl Occurrences {
    /// Counts a finding. Only the first is built, so a fault in every event costs next to nothing.
    pub fn add(&mut self, draft: impl FnOnce() -> Draft) {
        self.first.get_or_insert_with(|| Box::new(draft()));
        self.count = self.count.saturating_add(1);
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    /// Takes the first finding, for a rule that rewords it.
    pub fn take_first(&mut self) -> Option<Draft> {
        self.first.take().map(|draft| *draft)
    }

    pub fn first_event(&self) -> Option<u32> {
        self.first.as_ref()?.event
    }
}

/// What one rule has reported under one severity ceiling.
#[derive(Clone, Debug)]
struct RuleReport {
    rule: &'static Rule,
    /// The highest severity that these findings have by default. It is low for a mild form of the
    /// fault.
    ceiling: Severity,
    occurrences: Occurrences,
    /// The rules whose findings these explain, and stand in for.
    consequences: Vec<&'static Rule>,
}

impl RuleReport {
    /// Returns the severity before the user's flags apply, or `None` if the rule is off.
    fn usual_severity(&self, conventions: &ActiveConventions) -> Option<Severity> {
        let level = conventions.severity(self.rule)?;
        Some(level.min(self.ceiling))
    }
}

/// Everything that the rules have reported on one exchange.
#[derive(Debug, Default)]
pub struct Findings {
    reports: Vec<RuleReport>,
    /// The credentials that the rules have found, which the report must mask.
    pub secrets: Secrets,
}

impl Findings {
    /// Reports a finding of `rule`. `draft` is called only for the rule's first finding.
    pub fn report(&mut self, rule: &'static Rule, draft: impl FnOnce() -> Draft) {
        self.report_at_most(Severity::Error, rule, draft);
    }

    /// Reports a mild form of a rule's fault, which by default is no more severe than `ceiling`.
    pub fn report_at_most(
        &mut self,
        ceiling: Severity,
        rule: &'static Rule,
        draft: impl FnOnce() -> Draft,
    ) {
        self.occurrences_of(rule, ceiling).add(draft);
    }

    /// Reports a fault that explains any findings of the rules in `consequences`. It is listed in
    /// their place, and is as severe as the worst of them.
    pub fn report_cause(
        &mut self,
        rule: &'static Rule,
        consequences: Vec<&'static Rule>,
        draft: Draft,
    ) {
        self.reports.retain(|report| report.rule != rule);
        let mut occurrences = Occurrences::default();
        occurrences.add(|| draft);
        self.reports.push(RuleReport {
            rule,
            ceiling: Severity::Error,
            occurrences,
            consequences,
        });
    }

    /// Reports the findings that a rule has held back.
    pub fn report_all(&mut self, rule: &'static Rule, pending: &mut Occurrences) {
        if let Some(first) = pending.first.take() {
            let occurrences = self.occurrences_of(rule, Severity::Error);
            occurrences.first.get_or_insert(first);
            occurrences.count = occurrences.count.saturating_add(pending.count);
        }
    }

    /// Returns whether `rule` has reported anything so far.
    pub fn has(&self, rule: &Rule) -> bool {
        self.reports.iter().any(|report| report.rule == rule)
    }

    /// Drops the findings of the rules that `keeps` rejects.
    pub fn retain(&mut self, keeps: impl Fn(&Rule) -> bool) {
        self.reports.retain(|report| keeps(report.rule));
    }

    /// Returns the first finding that says why the response is no reply, whatever level the user
    /// gave its rule.
    pub fn refusal(&self, events: u32) -> Option<NoReply> {
        let refusing = self
            .reports
            .iter()
            .filter(|report| match report.rule.refuses {
                Refuses::Never => false,
                Refuses::Always => true,
                Refuses::WithoutEvents => events == 0,
            });
        // An error page explains more than any event does.
        let first = refusing.min_by_key(|report| {
            (
                !report.rule.voids_the_body,
                report.occurrences.first_event().unwrap_or(u32::MAX),
            )
        })?;
        let draft = first.occurrences.first.as_ref()?;
        Some(NoReply {
            message: draft.message.clone(),
            help: draft
                .fix
                .clone()
                .unwrap_or_else(|| first.rule.fix.to_owned()),
        })
    }

    /// Copies the findings, so that they can be resolved while the exchange is still open.
    pub fn snapshot(&self) -> Self {
        Self {
            reports: self.reports.clone(),
            ..Self::default()
        }
    }

    /// Returns the record of a rule's findings under one ceiling, and creates it if need be.
    fn occurrences_of(&mut self, rule: &'static Rule, ceiling: Severity) -> &mut Occurrences {
        let known = self
            .reports
            .iter()
            .position(|report| std::ptr::eq(report.rule, rule) && report.ceiling == ceiling);
        let index = known.unwrap_or(self.reports.len());
        if known.is_none() {
            self.reports.push(RuleReport {
                rule,
                ceiling,
                occurrences: Occurrences::default(),
                consequences: Vec::new(),
            });
        }
        &mut self.reports[index].occurrences
    }

    /// Drops the findings that another stands in for, and returns the severity of the worst.
    fn take_explained(
        &mut self,
        conventions: &ActiveConventions,
        options: &Options,
    ) -> Option<Severity> {
        let consequences: Vec<_> = self
            .reports
            .iter()
            .flat_map(|report| report.consequences.clone())
            .collect();
        self.reports
            .extract_if(.., |report| consequences.contains(&report.rule))
            .filter_map(|report| options.severity(report.rule, report.usual_severity(conventions)))
            .max()
    }

    /// Applies the conventions and the flags to one finding about several calls.
    pub fn resolve_one(
        rule: &'static Rule,
        ceiling: Severity,
        draft: Draft,
        options: &Options,
        protocol: Option<ProtocolId>,
    ) -> Option<Finding> {
        let mut findings = Self::default();
        findings.report_at_most(ceiling, rule, || draft);
        findings
            .resolve(&options.conventions, options, protocol)
            .pop()
    }

    /// Takes out the findings that the user is shown, the most severe first. A cause hides its
    /// consequences even when the user allows it, since they would only be noise.
    pub fn resolve(
        &mut self,
        conventions: &ActiveConventions,
        options: &Options,
        protocol: Option<ProtocolId>,
    ) -> Vec<Finding> {
        self.reports
            .retain(|report| report.rule.scope.includes(protocol));
        let explained = self.take_explained(conventions, options);
        let causes: Vec<_> = self
            .reports
            .iter()
            .filter(|report| report.usual_severity(conventions) > Some(Severity::Note))
            .map(|report| report.rule)
            .collect();

        // Of a rule that fired in several forms, only the most severe is listed.
        self.reports.sort_by_key(|report| Reverse(report.ceiling));

        let mut findings: Vec<Finding> = Vec::new();
        for report in self.reports.drain(..) {
            let rule = report.rule;
            let is_hidden = causes.iter().any(|cause| cause.hides(rule));
            let is_listed = findings.iter().any(|finding| finding.rule == rule.id);
            if is_hidden || is_listed {
                continue;
            }
            let mut usual = report.usual_severity(conventions);
            if !report.consequences.is_empty() {
                usual = usual.map(|own| explained.map_or(own, |worst| own.max(worst)));
            }
            let Some(severity) = options.severity(rule, usual) else {
                continue;
            };
            let Some(draft) = report.occurrences.first else {
                continue;
            };
            findings.push(Finding {
                rule: rule.id,
                severity,
                message: draft.message,
                event: draft.event,
                count: report.occurrences.count,
                effect: draft.effect.unwrap_or_else(|| rule.effect.to_owned()),
                fix: terms::for_protocol(draft.fix.as_deref().unwrap_or(rule.fix), protocol),
                spec: rule.spec.and_then(|spec| spec.for_protocol(protocol)),
                hurts: None,
                origin: None,
                origin_index: None,
                is_told_elsewhere: false,
                is_across_hops: false,
                at_fault: None,
                related_calls: Vec::new(),
                excerpts: draft.excerpts,
            });
        }
        findings
            .sort_by_key(|finding| (Reverse(finding.severity), finding.event.unwrap_or(u32::MAX)));
        findings
    }
}
