//! What one run came to: the answer, the metrics and the findings.

use a2alab_check::report::Run;
use a2alab_check::{count_of, safe, seconds};

use super::{accumulation, finding};
use crate::style::{BOLD, DIM, ERROR, GOOD, PLAIN, WARNING};
use crate::{View, put};

/// Of a longer text, only the two ends are shown unless the view is verbose.
const LONGEST_TEXT: usize = 4000;

pub fn verdict(run: &Run, view: View) -> String {
    let mut out = String::new();
    // An error page has no answer or timings worth a heading.
    let is_reply = run
        .http_status
        .is_none_or(|status| (200..300).contains(&status))
        && run.events > 0;
    if is_reply {
        if view.verbose {
            accumulation::tables(&run.details.entries, view, &mut out);
        }
        answer(run, view, &mut out);
        metrics(run, &mut out);
    }
    clients(run, view, &mut out);
    run.findings
        .iter()
        .for_each(|finding| out.extend(["\n", &finding::render(finding, run, view)]));
    conclusion(run, &mut out);
    out
}

fn answer(run: &Run, view: View, out: &mut String) {
    let mut facts: Vec<_> = run
        .state
        .iter()
        .map(|state| safe::start(state, 30))
        .collect();
    facts.push(count_of(run.answer.chars().count(), "character"));
    facts.extend(
        run.details
            .has_attachment
            .then(|| "with data or files".to_owned()),
    );
    put!(
        out,
        "\n{BOLD}Answer{BOLD:#}  {DIM}{}{DIM:#}",
        facts.join(", ")
    );
    if run.answer.trim().is_empty() {
        put!(out, "  {DIM}(no text){DIM:#}");
    } else {
        quote(&run.answer, view, out);
    }
    if let Some(message) = run
        .status_message
        .as_ref()
        .filter(|message| message.trim() != run.answer.trim())
    {
        put!(out, "\n{BOLD}Status message{BOLD:#}");
        quote(message, view, out);
    }
    for (kind, text) in run.details.asides.iter().filter(|_| view.verbose) {
        put!(
            out,
            "\n{BOLD}Kept out of the answer{BOLD:#}  {DIM}{kind}{DIM:#}"
        );
        quote(text, view, out);
    }
}

/// Behind a bar, so that an agent's text cannot pass for ours.
pub fn quote(text: &str, view: View, out: &mut String) {
    let lines = |text: &str, out: &mut String| {
        view.wrap(&safe::block(text), 4)
            .iter()
            .for_each(|line| put!(out, "  {DIM}│{DIM:#} {line}"));
    };
    let text = text.trim_end_matches('\n');
    if text.len() <= LONGEST_TEXT || view.verbose {
        return lines(text, out);
    }
    let (head, tail) = (
        text.floor_char_boundary(LONGEST_TEXT * 3 / 4),
        text.ceil_char_boundary(text.len() - LONGEST_TEXT / 8),
    );
    lines(&text[..head], out);
    put!(
        out,
        "  {DIM}… {} more; --verbose shows them{DIM:#}",
        count_of(text[head..tail].chars().count(), "character")
    );
    lines(&text[tail..], out);
}

fn clients(run: &Run, view: View, out: &mut String) {
    if run.clients.as_ref().is_some_and(|views| !views.is_empty()) {
        put!(out, "\n{BOLD}What each client shows{BOLD:#}");
    }
    for client in run.clients.iter().flatten() {
        let shows = run.shown_by(client);
        let raises = client
            .error
            .as_ref()
            .map(|error| format!("; {ERROR}it raises{ERROR:#}, because {}", safe::line(error)));
        put!(
            out,
            "  {:16} {}{}",
            client.client,
            shows.unwrap_or("other text"),
            raises.unwrap_or_default()
        );
        if shows.is_none() {
            quote(&client.text, view, out);
        }
    }
}

fn metrics(run: &Run, out: &mut String) {
    let rows: Vec<_> = run
        .timings()
        .into_iter()
        .filter_map(|timing| Some((timing.name, timing.value?, timing.good)))
        .collect();
    if rows.is_empty() {
        put!(
            out,
            "\n{BOLD}Metrics{BOLD:#}  {DIM}unknown: this file keeps no times, as `a2alab trace --save` does{DIM:#}"
        );
    } else {
        put!(out, "\n{BOLD}Metrics{BOLD:#}");
    }
    for (name, value, good) in rows {
        let style = if good.is_some_and(|limit| value > limit) {
            WARNING
        } else {
            PLAIN
        };
        let good = good
            .map(|limit| format!("   {DIM}good: under {}{DIM:#}", seconds(limit)))
            .unwrap_or_default();
        put!(
            out,
            "  {name:14} {style}{:>8}{style:#}{good}",
            seconds(value)
        );
    }
    if !run.tools.is_empty() {
        put!(
            out,
            "  {:14} {}",
            "tools",
            safe::start(&run.tools.join(", "), 200)
        );
    }
}

fn conclusion(run: &Run, out: &mut String) {
    let style = if run.passed() { GOOD } else { ERROR };
    let mut line = format!("{style}{}{style:#}: {}", run.outcome(), run.tally());
    if run.http_status.is_none_or(|status| status < 300) {
        line += &format!(" in {}", count_of(run.events, "event"));
    }
    if !run.conventions.is_empty() {
        line += &format!(
            ", under {} conventions",
            safe::line(&run.conventions.join(" and "))
        );
    }
    let more = run
        .findings
        .first()
        .map(|finding| format!(" {DIM}More: a2alab explain {}{DIM:#}", finding.rule));
    put!(out, "\n{line}.{}", more.unwrap_or_default());
}
