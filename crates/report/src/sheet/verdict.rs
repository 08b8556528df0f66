//! The opening of a comparison: is B worse, and why.

use a2alab_check::compare::{Change, Comparison, TimingChange};

use super::{Line, Tone};

pub(super) fn headline(comparisons: &[Comparison], is_complete: bool) -> Line {
    let has_slipped = |comparison: &Comparison| {
        !comparison.introduced.is_empty()
            || comparison
                .timings
                .iter()
                .any(|timing| timing.change == Change::Slower)
    };
    if comparisons.iter().any(|comparison| comparison.worse) {
        Line::new(Tone::Bad, "B is worse than A")
    } else if !is_complete
        || comparisons
            .iter()
            .any(|comparison| comparison.a.error.is_some())
    {
        Line::new(Tone::Warning, "The comparison is incomplete")
    } else {
        Line::new(
            if comparisons.iter().any(has_slipped) {
                Tone::Warning
            } else {
                Tone::Good
            },
            "B is not worse than A",
        )
    }
}

/// What changed, the bad news first.
pub fn reasons(comparison: &Comparison) -> Vec<Line> {
    let Comparison {
        sides: [old, new],
        a,
        b,
        ..
    } = comparison;
    let mut lines = Vec::new();
    for (name, run) in [("A", a), ("B", b)] {
        lines.extend(run.error.iter().map(|failure| {
            Line::new(Tone::Bad, format!("{name} did not finish:")).quoting(&failure.message)
        }));
    }
    if let Some(other) = b
        .message
        .as_ref()
        .filter(|other| a.message.as_ref().is_some_and(|own| own != *other))
    {
        lines.push(Line::new(Tone::Warning, "B was asked something else:").quoting(other));
    }
    for fired in comparison
        .introduced
        .iter()
        .filter_map(|rule| new.fired(rule))
    {
        let finding = &fired.finding;
        let share = if new.runs > 1 {
            format!(" in {} of {} runs", fired.runs, new.runs)
        } else {
            String::new()
        };
        lines.push(
            Line::new(
                finding.severity.into(),
                format!("Introduced {} {}{share}:", finding.severity, finding.rule),
            )
            .quoting(&finding.message),
        );
    }
    let changed = |change| {
        comparison
            .timings
            .iter()
            .filter(move |timing| timing.change == change)
            .filter_map(timing)
    };
    lines.extend(changed(Change::Slower));
    let fixed = comparison.fixed.iter().filter_map(|rule| old.fired(rule));
    lines.extend(fixed.map(|fired| {
        Line::new(
            Tone::Good,
            format!("Fixed {} {}", fired.finding.severity, fired.finding.rule),
        )
    }));
    lines.extend(changed(Change::Faster));

    let lasting = new
        .findings
        .iter()
        .map(|fired| fired.finding.rule)
        .filter(|rule| old.fired(rule).is_some() && !comparison.introduced.contains(rule));
    let lasting: Vec<_> = lasting.collect();
    if !lasting.is_empty() {
        lines.push(Line::new(
            Tone::Warning,
            format!("On both sides: {}", lasting.join(", ")),
        ));
    }
    for unchecked in comparison
        .timings
        .iter()
        .filter(|timing| timing.is_unchecked())
    {
        lines.push(Line::new(
            Tone::Warning,
            format!(
                "The limit on {} is not checked: a side has no such time",
                unchecked.metric.name()
            ),
        ));
    }
    lines.push(Line::new(
        Tone::Quiet,
        if comparison.same_answer {
            "The answers are the same"
        } else {
            "The answers differ, which alone is not worse"
        },
    ));
    if new.runs.min(old.runs) < 3
        && comparison
            .timings
            .iter()
            .any(|timing| matches!(timing.change, Change::Slower | Change::Faster))
    {
        lines.push(Line::new(
            Tone::Quiet,
            "Too few runs to tell a timing from noise: --repeat 5 on live agents can",
        ));
    }
    lines
}

pub fn timing(timing: &TimingChange) -> Option<Line> {
    let tone = match timing.change {
        _ if timing.breaks_limit => Tone::Bad,
        Change::Slower => Tone::Warning,
        _ => Tone::Good,
    };
    Some(Line::new(tone, timing.described()?))
}
