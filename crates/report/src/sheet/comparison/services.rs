//! Shows which service takes longer or does more in B, as a table and as a sentence.

use a2alab_check::compare::{
    Comparison, CountChange, CountVerdict, OwnTimeChange, ServiceChange, TimeSample, TimingVerdict,
};
use a2alab_check::seconds;

use crate::sheet::model::{Cell, Sentence, Table, Tone};

pub(super) fn table(comparison: &Comparison) -> Table {
    let row = |change: &ServiceChange| {
        vec![
            Cell::untrusted(&change.service),
            count_cell(change.calls),
            count_cell(change.calls_made),
            time_cell(change.own_time),
            count_cell(change.tokens),
        ]
    };
    let header = ["Service", "Calls", "Calls made", "Own time", "Tokens"];
    Table::new(&header, comparison.services.iter().map(row))
}

fn count_cell(count: CountChange) -> Cell {
    let tone = match count.change {
        CountVerdict::More => Tone::Warning,
        CountVerdict::Fewer => Tone::Plain,
        CountVerdict::Same | CountVerdict::Unknown => Tone::Quiet,
    };
    Cell::number(counts(count)).with_tone(tone)
}

fn time_cell(time: OwnTimeChange) -> Cell {
    Cell::number(times(time)).with_tone(time.change.into())
}

/// Such as "2 → 5". It is empty if neither side has the count.
fn counts(count: CountChange) -> String {
    let shown = |count: Option<u64>| count.map_or("unknown".to_owned(), |count| count.to_string());
    match (count.a, count.b) {
        (None, None) => String::new(),
        (a, b) => format!("{} → {}", shown(a), shown(b)),
    }
}

fn times(time: OwnTimeChange) -> String {
    let shown = |sample: Option<TimeSample>| {
        sample.map_or("none".to_owned(), |sample| seconds(sample.median.0))
    };
    format!("{} → {}", shown(time.a), shown(time.b))
}

/// Says which services take longer or do more in B, or why that is not known.
pub(super) fn sentence(comparison: &Comparison) -> Option<Sentence> {
    let services = &comparison.services;
    if services.first()?.calls.change == CountVerdict::Unknown {
        let text = "The services are not judged: some calls could belong to several requests";
        return Some(Sentence::new(Tone::Quiet, text));
    }
    let increases: Vec<_> = services.iter().filter_map(increase).collect();
    if increases.is_empty() {
        let text = "No service takes longer or makes more calls";
        return Some(Sentence::new(Tone::Quiet, text));
    }
    Some(Sentence::new(Tone::Warning, "By service:").quoting(&increases.join("; ")))
}

pub(super) fn has_increase(comparison: &Comparison) -> bool {
    let mut services = comparison.services.iter();
    services.any(|change| increase(change).is_some())
}

/// Such as "tools takes longer (0.20 s → 2.00 s)".
fn increase(change: &ServiceChange) -> Option<String> {
    let mut parts = Vec::new();
    if change.own_time.change == TimingVerdict::Slower {
        parts.push(format!("takes longer ({})", times(change.own_time)));
    }
    for (count, words) in [
        (change.calls, "gets more calls"),
        (change.calls_made, "makes more calls"),
        (change.tokens, "uses more tokens"),
    ] {
        if count.change == CountVerdict::More {
            parts.push(format!("{words} ({})", counts(count)));
        }
    }
    (!parts.is_empty()).then(|| format!("{} {}", change.service, parts.join(" and ")))
}
