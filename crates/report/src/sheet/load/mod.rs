//! A load result as a sheet.

mod charts;
mod comparison;
mod tables;

use a2alab_check::count_of;
use a2alab_load::LoadResult;
use a2alab_load::result::{AgentLimit, Streams};
pub use charts::Chart;
pub use comparison::of_compared_loads;

use super::{Body, Line, Page, Section, Sheet, Tone};

pub fn of_load(result: &LoadResult) -> Sheet<'_> {
    let mut sections = vec![
        Section::new("Stages", Body::Table(tables::stages(result))),
        Section::new("Times", Body::Table(tables::times(&result.counts))),
        Section::new(
            "Failed streams",
            Body::Table(tables::errors(&result.counts)),
        ),
        Section::new("Findings", Body::Table(tables::findings(&result.found))),
        Section::new("Over time", Body::Charts(charts::of_result(result))),
    ];
    sections.extend(result.found.findings.iter().filter_map(|fired| {
        let event = fired
            .event
            .map(|event| format!(", event {event}"))
            .unwrap_or_default();
        let title = format!(
            "{} in stream {}{event}",
            known_rule(&fired.rule),
            fired.stream
        );
        Some(Section::new(title, Body::Quote(fired.excerpt.as_ref()?)))
    }));
    sections
        .push(Section::new("Each second", Body::Table(tables::seconds(&result.seconds))).detail());
    sections.retain(|section| !section.is_empty());
    let speech = result
        .protocol
        .and_then(|name| name.over(result.binding))
        .map(|speech| format!(" ({speech})"))
        .unwrap_or_default();
    Sheet {
        title: "a2alab load",
        subject: format!("{}{speech}: {}", result.source, result.plan),
        troubles: Vec::new(),
        overview: None,
        pages: vec![Page {
            message: None,
            verdict: verdict(result),
            reasons: reasons(result),
            sections,
        }],
    }
}

/// A stored result may name any rule, and titles are not escaped.
fn known_rule(id: &str) -> &'static str {
    a2alab_check::rules::Rule::find(id).map_or("A finding", |rule| rule.id)
}

fn verdict(result: &LoadResult) -> Line {
    let Streams {
        started,
        completed,
        failed,
        aborted,
        ..
    } = result.counts.streams;
    let (tone, word) = match result.passed {
        true => (Tone::Good, "Passed"),
        false if result.interrupted => (Tone::Bad, "Interrupted"),
        false if result.is_cut_by_own_limit() || !result.shards.missing.is_empty() => {
            (Tone::Bad, "Incomplete")
        }
        false => (Tone::Bad, "Failed"),
    };
    let aborted = if aborted > 0 {
        format!(", {aborted} aborted by a2alab")
    } else {
        String::new()
    };
    Line::new(
        tone,
        format!(
            "{word}: of {}, {completed} completed, {failed} failed{aborted}",
            count_of(started, "stream")
        ),
    )
}

fn reasons(result: &LoadResult) -> Vec<Line> {
    let LoadResult {
        counts,
        found,
        shards,
        ..
    } = result;
    let mut lines = vec![Line::new(
        Tone::Plain,
        format!(
            "{} in {}, with up to {} open: {} streams and {} events a second",
            count_of(counts.events, "event"),
            time(Some(result.duration_ms)),
            counts.streams.peak,
            number(result.streams_per_second),
            number(result.events_per_second)
        ),
    )];
    if counts.streams.failed_percent().is_none() {
        lines.push(Line::new(
            Tone::Warning,
            "No stream ran to its end, so none was judged whole; --grace gives them longer",
        ));
    }
    let listed = |shards: &[u64]| {
        shards
            .iter()
            .map(u64::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    };
    if !shards.missing.is_empty() {
        lines.push(Line::new(
            Tone::Bad,
            format!(
                "Of {} shards, these are missing: {}",
                shards.count,
                listed(&shards.missing)
            ),
        ));
    } else if shards.count > 1 {
        lines.push(Line::new(
            Tone::Quiet,
            format!(
                "Of {} shards, this holds: {}",
                shards.count,
                listed(&shards.present)
            ),
        ));
    }
    lines.extend(match &result.agent_limit {
        Some(AgentLimit {
            kept_up_with,
            gave_way_at,
            reason,
        }) => {
            let kept = kept_up_with
                .as_ref()
                .map(|load| format!("kept up with {load}, and "))
                .unwrap_or_default();
            Some(
                Line::new(Tone::Warning, "The agent's limit:").quoting(&format!(
                    "it {kept}gave way at {gave_way_at}, where {reason}"
                )),
            )
        }
        None => result
            .stages
            .get(1)
            .map(|_| Line::new(Tone::Quiet, "No stage shows the agent's limit")),
    });
    for reached in &found.own_limits {
        let tone = if reached.cut_the_load() {
            Tone::Bad
        } else {
            Tone::Warning
        };
        let text = format!(
            "{} ({} in all); {}",
            reached.message, reached.count, reached.help
        );
        lines.push(Line::new(tone, "Our own limit, not the agent's fault:").quoting(&text));
    }
    for threshold in &result.thresholds {
        let (tone, word) = if threshold.passed {
            (Tone::Good, "Held:")
        } else {
            (Tone::Bad, "Broken:")
        };
        lines.push(
            Line::new(tone, word)
                .quoting(&format!("{threshold}; measured {}", threshold.outcome())),
        );
    }
    let failures = found
        .failures
        .iter()
        .map(|it| format!("{}; {}", it.message, it.help));
    lines
        .extend(failures.map(|text| Line::new(Tone::Warning, "Streams broke off:").quoting(&text)));
    lines
}

fn time(millis: Option<f64>) -> String {
    match millis {
        None => "-".to_owned(),
        Some(millis) if millis < 1000.0 => format!("{} ms", number(Some(millis))),
        Some(millis) => format!("{:.2} s", millis / 1e3),
    }
}

fn number(value: Option<f64>) -> String {
    value.map_or("-".to_owned(), |value| {
        format!("{value:.*}", usize::from(value < 100.0))
    })
}
