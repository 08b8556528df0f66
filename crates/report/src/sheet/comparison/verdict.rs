//! Words the opening of a comparison: whether B is worse, and why.

use a2alab_check::compare::{Comparison, TimingVerdict};

use super::services;
use crate::sheet::model::{Sentence, Tone};

pub(super) fn headline(comparisons: &[Comparison], is_complete: bool) -> Sentence {
    if comparisons.iter().any(|comparison| comparison.worse) {
        return Sentence::new(Tone::Bad, "B is worse than A");
    }
    if !is_complete
        || comparisons
            .iter()
            .any(|comparison| comparison.a.error.is_some())
    {
        return Sentence::new(Tone::Warning, "The comparison is incomplete");
    }
    let has_minor_regression = comparisons.iter().any(|comparison| {
        !comparison.introduced.is_empty()
            || has_timing(comparison, TimingVerdict::Slower)
            || services::has_increase(comparison)
    });
    let tone = if has_minor_regression {
        Tone::Warning
    } else {
        Tone::Good
    };
    Sentence::new(tone, "B is not worse than A")
}

/// Lists what changed from A to B, with the bad news first.
pub(crate) fn reasons(comparison: &Comparison) -> Vec<Sentence> {
    let mut reasons = Vec::new();
    add_mismatched_runs(comparison, &mut reasons);
    add_introduced(comparison, &mut reasons);
    if let Some(shortfall) = &comparison.shortfall {
        reasons.push(Sentence::new(
            Tone::Bad,
            format!("B falls short: {shortfall}"),
        ));
    }
    add_timings(comparison, TimingVerdict::Slower, &mut reasons);
    reasons.extend(services::sentence(comparison));
    add_fixed(comparison, &mut reasons);
    add_timings(comparison, TimingVerdict::Faster, &mut reasons);
    add_on_both_sides(comparison, &mut reasons);
    add_caveats(comparison, &mut reasons);
    reasons
}

/// Adds what makes the runs hard to compare: one did not finish, or they had different messages.
fn add_mismatched_runs(comparison: &Comparison, reasons: &mut Vec<Sentence>) {
    let Comparison { a, b, .. } = comparison;
    for (name, run) in [("A", a), ("B", b)] {
        if let Some(failure) = &run.error {
            let text = format!("{name} did not finish:");
            reasons.push(Sentence::new(Tone::Bad, text).quoting(&failure.message));
        }
    }
    if let Some(message_a) = &a.message
        && let Some(message_b) = &b.message
        && message_a != message_b
    {
        reasons
            .push(Sentence::new(Tone::Warning, "B was asked something else:").quoting(message_b));
    }
}

fn add_introduced(comparison: &Comparison, reasons: &mut Vec<Sentence>) {
    let [_, side_b] = &comparison.sides;
    for rule in &comparison.introduced {
        let Some(fired) = side_b.fired(rule) else {
            continue;
        };
        let finding = &fired.finding;
        let mut text = format!("Introduced {} {}", finding.severity, finding.rule);
        if side_b.runs > 1 {
            text += &format!(" in {} of {} runs", fired.runs, side_b.runs);
        }
        reasons.push(Sentence::new(finding.severity.into(), text + ":").quoting(&finding.message));
    }
}

fn add_fixed(comparison: &Comparison, reasons: &mut Vec<Sentence>) {
    let [side_a, _] = &comparison.sides;
    for fired in comparison
        .fixed
        .iter()
        .filter_map(|rule| side_a.fired(rule))
    {
        let text = format!("Fixed {} {}", fired.finding.severity, fired.finding.rule);
        reasons.push(Sentence::new(Tone::Good, text));
    }
}

fn add_timings(comparison: &Comparison, change: TimingVerdict, reasons: &mut Vec<Sentence>) {
    for timing in &comparison.timings {
        if timing.change == change
            && let Some(text) = timing.described()
        {
            reasons.push(Sentence::new(super::tables::timing_tone(timing), text));
        }
    }
}

fn add_on_both_sides(comparison: &Comparison, reasons: &mut Vec<Sentence>) {
    let [side_a, side_b] = &comparison.sides;
    let rules: Vec<_> = side_b
        .findings
        .iter()
        .map(|fired| fired.finding.rule)
        .filter(|rule| side_a.fired(rule).is_some() && !comparison.introduced.contains(rule))
        .collect();
    if !rules.is_empty() {
        let text = format!("On both sides: {}", rules.join(", "));
        reasons.push(Sentence::new(Tone::Warning, text));
    }
}

/// Adds what the verdict does not rest on: unchecked limits, the answers, and noisy timings.
fn add_caveats(comparison: &Comparison, reasons: &mut Vec<Sentence>) {
    for timing in &comparison.timings {
        if timing.is_unchecked() {
            let metric = timing.metric.name();
            let text = format!("The limit on {metric} is not checked: a side has no such time");
            reasons.push(Sentence::new(Tone::Warning, text));
        }
    }

    if has_timing(comparison, TimingVerdict::Incomparable) {
        let text = "B did not give a whole answer, so its shorter times are no gain";
        reasons.push(Sentence::new(Tone::Quiet, text));
    }

    if comparison.same_answer {
        reasons.push(Sentence::new(Tone::Quiet, "The answers are the same"));
    } else if comparison.shortfall.is_none() {
        let text = "The answers differ, which alone is not worse";
        reasons.push(Sentence::new(Tone::Quiet, text));
    }

    let has_few_runs = comparison.sides.iter().any(|side| side.runs < 3);
    let timings_differ = has_timing(comparison, TimingVerdict::Slower)
        || has_timing(comparison, TimingVerdict::Faster);
    if has_few_runs && timings_differ {
        let text =
            "Too few runs to tell a timing from noise: compare --repeat 5 on live agents can";
        reasons.push(Sentence::new(Tone::Quiet, text));
    } else if has_few_runs && services::has_increase(comparison) {
        let text = "Too few runs to tell a service's change from noise: five of each side can";
        reasons.push(Sentence::new(Tone::Quiet, text));
    }
}

fn has_timing(comparison: &Comparison, change: TimingVerdict) -> bool {
    comparison
        .timings
        .iter()
        .any(|timing| timing.change == change)
}
