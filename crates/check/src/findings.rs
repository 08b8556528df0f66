//! Collects what the rules report, and settles which of it is shown and how loudly.

use std::ops::Range;

use a2alab_wire::decoder::Event;
use a2alab_wire::json::Span;
use a2alab_wire::protocols::ProtocolId;

use crate::conventions::ActiveConventions;
use crate::options::Options;
use crate::report::{Excerpt, Finding, Refusal, Severity};
use crate::rule::{Refuses, Rule};
use crate::text::secrets::Secrets;
use crate::transcript::SourcedText;

/// Bytes kept on each side of a highlight, and the most that one covers.
const CONTEXT: usize = 160;

/// A finding as a rule words it.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    message: String,
    event: Option<u32>,
    excerpts: Vec<Excerpt>,
    effect: Option<String>,
    fix: Option<String>,
}

impl Draft {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            ..Self::default()
        }
    }

    /// Points at bytes of an event.
    pub fn at(self, event: &Event<'_>, span: Span, label: impl Into<String>) -> Self {
        self.showing(Some(Excerpt::of_event(event, span, label)))
    }

    /// Points at assembled text.
    pub fn within(
        self,
        passage: &SourcedText,
        range: Range<usize>,
        label: impl Into<String>,
    ) -> Self {
        let place = passage.place_of(range.start);
        let excerpt = Excerpt::of_text(passage.as_str(), range, label);
        self.showing(Some(Excerpt {
            event: place.map(|p| p.event),
            line: place.map(|p| p.line),
            ..excerpt
        }))
    }

    pub fn showing(mut self, excerpt: Option<Excerpt>) -> Self {
        self.event = self
            .event
            .or(excerpt.as_ref().and_then(|excerpt| excerpt.event));
        self.excerpts.extend(excerpt);
        self
    }

    pub fn because(self, cause: &str) -> Self {
        Self {
            message: format!("{} ({cause})", self.message),
            ..self
        }
    }

    pub fn in_event(self, event: Option<u32>) -> Self {
        Self { event, ..self }
    }

    /// Replaces the rule's usual account of what the user sees.
    pub fn effect(self, effect: impl Into<String>) -> Self {
        Self {
            effect: Some(effect.into()),
            ..self
        }
    }

    /// Replaces the rule's usual fix.
    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self {
            fix: Some(fix.into()),
            ..self
        }
    }
}

impl Excerpt {
    pub(crate) fn of_text(text: &str, range: Range<usize>, label: impl Into<String>) -> Self {
        let start = text.floor_char_boundary(range.start);
        let end = text.ceil_char_boundary(range.end.clamp(start, start + CONTEXT));
        let from = text.floor_char_boundary(start.saturating_sub(CONTEXT));
        let to = text.ceil_char_boundary(end + CONTEXT);
        let highlight = start - from..end - from;
        Self {
            text: text[from..to].to_owned(),
            highlight,
            label: label.into(),
            event: None,
            line: None,
            column: None,
        }
    }

    /// Shows the one line of the event on which `span` starts.
    pub(crate) fn of_event(event: &Event<'_>, span: Span, label: impl Into<String>) -> Self {
        let (before, after) = event
            .text
            .split_at(event.text.floor_char_boundary(span.range().start));
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let line = &event.text[line_start..before.len() + after.find('\n').unwrap_or(after.len())];
        let range = before.len() - line_start..span.range().end.saturating_sub(line_start);
        Self {
            event: Some(event.number),
            line: Some(
                event
                    .line
                    .saturating_add(before.matches('\n').count() as u32),
            ),
            column: Some(event.column + before[line_start..].chars().count() as u32),
            ..Self::of_text(line, range, label)
        }
    }
}

/// The first of a rule's findings and their number, for a rule that decides at the end.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    first: Option<Box<Draft>>,
    count: u32,
}

impl Tally {
    /// Only the first finding is worded, so a fault in every event costs next to nothing.
    pub fn add(&mut self, draft: impl FnOnce() -> Draft) {
        self.first.get_or_insert_with(|| Box::new(draft()));
        self.count = self.count.saturating_add(1);
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn first_event(&self) -> Option<u32> {
        self.first.as_ref()?.event
    }
}

#[derive(Clone, Debug)]
struct Fired {
    rule: &'static Rule,
    /// A milder form of the fault, which is never louder than this by default.
    ceiling: Severity,
    tally: Tally,
}

#[derive(Debug, Default)]
pub struct Findings {
    fired: Vec<Fired>,
    pub secrets: Secrets,
}

impl Findings {
    pub fn report(&mut self, rule: &'static Rule, draft: impl FnOnce() -> Draft) {
        self.report_at_most(Severity::Error, rule, draft);
    }

    pub fn report_at_most(
        &mut self,
        ceiling: Severity,
        rule: &'static Rule,
        draft: impl FnOnce() -> Draft,
    ) {
        self.tally(rule, ceiling).add(draft);
    }

    pub fn report_all(&mut self, rule: &'static Rule, held: &mut Tally) {
        if let Some(first) = held.first.take() {
            let tally = self.tally(rule, Severity::Error);
            tally.first.get_or_insert(first);
            tally.count = tally.count.saturating_add(held.count);
        }
    }

    pub fn has(&self, rule: &Rule) -> bool {
        self.fired.iter().any(|fired| fired.rule == rule)
    }

    pub fn retain(&mut self, keeps: impl Fn(&Rule) -> bool) {
        self.fired.retain(|fired| keeps(fired.rule));
    }

    /// The first finding that says why the response is no reply, whatever level the user gave it.
    pub fn refusal(&self, events: u32) -> Option<Refusal> {
        let refusing = self.fired.iter().filter(|fired| match fired.rule.refuses {
            Refuses::Never => false,
            Refuses::Always => true,
            Refuses::WithoutEvents => events == 0,
        });
        let first = refusing.min_by_key(|fired| {
            (
                !fired.rule.voids_the_body,
                fired.tally.first_event().unwrap_or(u32::MAX),
            )
        })?;
        let draft = first.tally.first.as_ref()?;
        Some(Refusal {
            message: draft.message.clone(),
            help: draft
                .fix
                .clone()
                .unwrap_or_else(|| first.rule.fix.to_owned()),
        })
    }

    /// A copy to settle early.
    pub fn so_far(&self) -> Self {
        Self {
            fired: self.fired.clone(),
            ..Self::default()
        }
    }

    fn tally(&mut self, rule: &'static Rule, ceiling: Severity) -> &mut Tally {
        let known = self
            .fired
            .iter()
            .position(|fired| std::ptr::eq(fired.rule, rule) && fired.ceiling == ceiling);
        let index = known.unwrap_or_else(|| {
            self.fired.push(Fired {
                rule,
                ceiling,
                tally: Tally::default(),
            });
            self.fired.len() - 1
        });
        &mut self.fired[index].tally
    }

    /// A cause hides its consequences even when the user allows it: they would only be noise.
    pub fn settle(
        &mut self,
        conventions: &ActiveConventions,
        options: &Options,
        protocol: Option<ProtocolId>,
    ) -> Vec<Finding> {
        self.fired
            .retain(|fired| fired.rule.scope.includes(protocol));
        let usual = |fired: &Fired| {
            conventions
                .severity(fired.rule)
                .map(|level| level.min(fired.ceiling))
        };
        let causes: Vec<_> = self
            .fired
            .iter()
            .filter(|fired| usual(fired) > Some(Severity::Note))
            .map(|fired| fired.rule)
            .collect();
        self.fired
            .sort_by_key(|fired| std::cmp::Reverse(fired.ceiling));

        let mut findings: Vec<Finding> = Vec::new();
        for fired in self.fired.drain(..) {
            let rule = fired.rule;
            let is_hidden = causes.iter().any(|cause| cause.hides(rule))
                || findings.iter().any(|f| f.rule == rule.id);
            let (Some(severity), Some(draft), false) = (
                options.severity(rule, usual(&fired)),
                fired.tally.first,
                is_hidden,
            ) else {
                continue;
            };
            findings.push(Finding {
                rule: rule.id,
                severity,
                message: draft.message,
                event: draft.event,
                count: fired.tally.count,
                effect: draft.effect.unwrap_or_else(|| rule.effect.to_owned()),
                fix: draft.fix.unwrap_or_else(|| rule.fix.to_owned()),
                spec: rule.spec.and_then(|spec| spec.for_protocol(protocol)),
                hurts: None,
                excerpts: draft.excerpts,
            });
        }
        findings.sort_by_key(|finding| {
            (
                std::cmp::Reverse(finding.severity),
                finding.event.unwrap_or(u32::MAX),
            )
        });
        findings
    }
}
