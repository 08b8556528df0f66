//! Builds the sheet of one load result.

use a2alab_check::count_of;
use a2alab_check::rules::Rule;
use a2alab_check::rules::content::cross_talk;
use a2alab_load::LoadResult;
use a2alab_load::result::RuleCount;

use super::units::{number, time};
use super::{charts, tables};
use crate::sheet::model::{Section, Sentence, Sheet, SheetBlock, SheetPage, Tone};

pub(crate) fn of_load(result: &LoadResult) -> Sheet<'_> {
    let mut sections = vec![
        Section::table("Stages", tables::stages(result)),
        Section::table("Times", tables::times(&result.counts)),
        Section::table("Failed streams", tables::errors(&result.counts)),
        Section::table("Findings", tables::findings(&result.found)),
        Section::new("Over time", SheetBlock::Charts(charts::of_result(result))),
    ];
    sections.extend(result.found.findings.iter().filter_map(excerpt_section));
    let title = match result.interval_seconds {
        1 => "Each second".to_owned(),
        seconds => format!("Each {seconds} seconds"),
    };
    sections.push(Section::table(&title, tables::seconds(&result.seconds)).into_detail());
    sections.retain(|section| !section.is_empty());

    let subject = match result.protocol.and_then(|name| name.over(result.binding)) {
        Some(protocol) => format!("{} ({protocol}): {}", result.source, result.plan),
        None => format!("{}: {}", result.source, result.plan),
    };
    let page = SheetPage {
        message: None,
        verdict: verdict(result),
        reasons: reasons(result),
        sections,
    };
    Sheet {
        title: "a2alab load",
        subject,
        errors: Vec::new(),
        overview: None,
        pages: vec![page],
    }
}

fn excerpt_section(fired: &RuleCount) -> Option<Section<'_>> {
    let excerpt = fired.excerpt.as_ref()?;
    // A result from a file may name any rule, and titles are not escaped.
    let rule = Rule::find(&fired.rule).map_or("A finding", |rule| rule.id);
    let mut title = format!("{rule} in stream {}", fired.stream);
    if let Some(event) = fired.event {
        title += &format!(", event {event}");
    }
    Some(Section::new(title, SheetBlock::Quote(excerpt)))
}

fn verdict(result: &LoadResult) -> Sentence {
    let word = if result.passed {
        "Passed"
    } else if result.interrupted {
        "Interrupted"
    } else if result.is_cut_by_own_limit() || !result.shards.missing.is_empty() {
        "Incomplete"
    } else {
        "Failed"
    };
    let streams = result.counts.streams;
    let mut text = format!(
        "{word}: of {}, {} completed, {} failed",
        count_of(streams.started, "stream"),
        streams.completed,
        streams.failed
    );
    if streams.aborted > 0 {
        text += &format!(", {} aborted by a2alab", streams.aborted);
    }
    match cause_of_failure(result) {
        Some(cause) => Sentence::new(Tone::Bad, text + "; the cause:").quoting(&cause),
        None => Sentence::new(Tone::of_success(result.passed), text),
    }
}

/// Names what failed a load that was sent whole: the commonest fault, or else a threshold.
fn cause_of_failure(result: &LoadResult) -> Option<String> {
    if result.passed || !result.is_whole_load() {
        return None;
    }
    let commonest = result.counts.errors.iter().max_by_key(|(_, count)| **count);
    let fault =
        commonest.map(|(cause, count)| format!("{cause}, in {}", count_of(*count, "stream")));
    let broken = result.thresholds.iter().find(|threshold| !threshold.passed);
    match broken {
        Some(threshold) if !result.has_unexcused_failures() => {
            Some(format!("{threshold}, but it was {}", threshold.outcome()))
        }
        _ => Some(fault.unwrap_or_else(|| "no stream completed".to_owned())),
    }
}

fn reasons(result: &LoadResult) -> Vec<Sentence> {
    let mut reasons = vec![throughput(result)];
    reasons.extend(no_good_stream(result));
    if result.found.gave_up {
        let text = "The agent stopped answering, so the rest of the load was not sent";
        reasons.push(Sentence::new(Tone::Bad, text));
    }
    reasons.extend(nonces(result));
    reasons.extend(shards(result));
    reasons.extend(agent_limit(result));
    for limit in &result.found.own_limits {
        let tone = if limit.cut_the_load() {
            Tone::Bad
        } else {
            Tone::Warning
        };
        let text = format!("{} ({} in all); {}", limit.message, limit.count, limit.help);
        reasons.push(Sentence::new(tone, "Our own limit, not the agent's fault:").quoting(&text));
    }
    for threshold in &result.thresholds {
        let word = if threshold.passed { "Held:" } else { "Broken:" };
        let text = format!("{threshold}; measured {}", threshold.outcome());
        reasons.push(Sentence::new(Tone::of_success(threshold.passed), word).quoting(&text));
    }
    for failure in &result.found.failures {
        let text = format!("{}; {}", failure.message, failure.help);
        reasons.push(Sentence::new(Tone::Warning, "Streams broke off:").quoting(&text));
    }
    reasons
}

fn throughput(result: &LoadResult) -> Sentence {
    let text = format!(
        "{} in {}, with up to {} open: {} streams and {} events a second",
        count_of(result.counts.events, "event"),
        time(Some(result.duration_ms)),
        result.counts.streams.peak,
        number(result.streams_per_second),
        number(result.events_per_second)
    );
    Sentence::new(Tone::Plain, text)
}

/// Says so if the run shows nothing of the agent at work.
fn no_good_stream(result: &LoadResult) -> Option<Sentence> {
    if result.has_a_good_stream() {
        return None;
    }
    let text = if result.counts.streams.aborted > 0 && !result.interrupted {
        "No stream completed, so no answer was checked; --grace gives open streams longer"
    } else if result.counts.events > 0 {
        "No stream completed without a fault"
    } else {
        "No stream completed, so no answer was checked"
    };
    Some(Sentence::new(Tone::Bad, text))
}

/// Says how many answers could show cross-talk, if the messages had a nonce.
fn nonces(result: &LoadResult) -> Option<Sentence> {
    let coverage = result.coverage.as_ref()?;
    let findings = &result.found.findings;
    if coverage.nonces_sent == 0
        || findings
            .iter()
            .any(|fired| fired.rule == cross_talk::RULE.id)
    {
        return None;
    }
    if coverage.lacks_nonces() {
        let text = "No answer repeats its nonce, so cross-talk in the text was not checked; \
                    ask the agent to repeat {{nonce}}";
        return Some(Sentence::new(Tone::Warning, text));
    }
    let text = format!(
        "{} of {} streams repeat their own nonce",
        coverage.nonces_repeated, coverage.nonces_sent
    );
    Some(Sentence::new(Tone::Quiet, text))
}

/// Says which shards the result lacks or holds, if the load was split.
fn shards(result: &LoadResult) -> Option<Sentence> {
    let shards = &result.shards;
    let sentence = |tone, label: &str, numbers: &[u64]| {
        let numbers: Vec<_> = numbers.iter().map(u64::to_string).collect();
        let text = format!(
            "Of {} shards, {label}: {}",
            shards.count,
            numbers.join(", ")
        );
        Sentence::new(tone, text)
    };
    if !shards.missing.is_empty() {
        Some(sentence(Tone::Bad, "these are missing", &shards.missing))
    } else if shards.count > 1 {
        Some(sentence(Tone::Quiet, "this holds", &shards.present))
    } else {
        None
    }
}

/// Says at which stage the agent stopped keeping up, or that it never did.
fn agent_limit(result: &LoadResult) -> Option<Sentence> {
    let Some(limit) = &result.agent_limit else {
        let has_stages = result.stages.len() > 1;
        return has_stages.then(|| Sentence::new(Tone::Quiet, "No stage shows the agent's limit"));
    };
    let gave_way = format!("gave way at {}, where {}", limit.gave_way_at, limit.reason);
    let text = match &limit.kept_up_with {
        Some(load) => format!("it kept up with {load}, and {gave_way}"),
        None => format!("it {gave_way}"),
    };
    Some(Sentence::new(Tone::Warning, "The agent's limit:").quoting(&text))
}
