//! Renders the result of one run: the answer, the metrics and the findings.

use a2alab_check::report::Run;
use a2alab_check::{count_of, safe, seconds};
use a2alab_wire::protocols::Protocol;

use super::artifacts::write_artifacts;
use super::quote::write_quote;
use super::request::write_request;
use super::{finding, trace};
use crate::macros::put;
use crate::run_list::RunEntry;
use crate::sheet::TracePicture;
use crate::style::{BOLD, DIM, ERROR, PLAIN, WARNING};
use crate::view::View;
use crate::{facts, style};

/// The width of the column that names each client.
const CLIENT_NAME_WIDTH: usize = 16;

/// Renders all that follows a run's timeline, down to the line that says whether it passed.
pub fn verdict(run: &Run, view: View) -> String {
    entry_verdict(&RunEntry::alone(run), view)
}

/// Renders the same with the calls that the run caused, and their findings.
pub fn entry_verdict(entry: &RunEntry<'_>, view: View) -> String {
    let run = entry.run;
    let mut out = String::new();
    if !run.source_notes.is_empty() {
        put!(out);
    }
    for note in &run.source_notes {
        put!(
            out,
            "{DIM}File: {}{DIM:#}",
            view.hanging(note, "File: ".len())
        );
    }
    if let Some(asked) = &run.request {
        write_request(asked, view, &mut out);
    }
    // An error page has no answer or timings worth a heading.
    let is_success = run
        .http_status
        .is_none_or(|status| (200..300).contains(&status));
    if is_success && run.events > 0 {
        if view.verbose {
            write_artifacts(&run.details.timeline, view, &mut out);
            if let Some(note) = facts::cut_timeline(run) {
                put!(out, "\n{DIM}{note}{DIM:#}");
            }
        }
        write_answer(run, view, &mut out);
        write_metrics(run, &mut out);
    } else if let Some(Protocol::Other(_)) = run.spoken()
        && let Some(status) = run.http_status
    {
        write_status(status, run, &mut out);
    }
    write_clients(run, view, &mut out);
    if let Some(trace) = &entry.trace {
        put!(out, "\n{BOLD}Calls{BOLD:#}");
        out += &trace::draw(&TracePicture::of(trace, view.verbose), view);
    }
    for (finding, run) in entry.findings(view.verbose) {
        put!(out);
        out += &finding::render(finding, run, view);
    }
    write_conclusion(entry, &mut out);
    out
}

/// Says how the reply ended: a task's last state, or a model's stop reason and token counts.
pub(super) fn ending_facts(run: &Run) -> Vec<String> {
    let mut ending = Vec::new();
    if let Some(reason) = facts::stop_reason(run) {
        ending.push(format!("stop reason: {reason}"));
    } else if let Some(state) = &run.state {
        ending.push(safe::start(state, 30));
    }
    if let Some(tokens) = facts::token_counts(run) {
        ending.push(tokens);
    }
    ending
}

fn write_answer(run: &Run, view: View, out: &mut String) {
    let (title, text) = facts::shown_text(run);
    let mut facts = ending_facts(run);
    facts.retain(|fact| !title.ends_with(fact));
    facts.push(count_of(text.chars().count(), "character"));
    if run.details.has_attachment {
        facts.push("with data or files".to_owned());
    }
    put!(
        out,
        "\n{BOLD}{title}{BOLD:#}  {DIM}{}{DIM:#}",
        facts.join(", ")
    );
    if text.trim().is_empty() {
        put!(out, "  {DIM}(no text){DIM:#}");
    } else {
        write_quote(text, view, out);
    }
    if let Some(message) = &run.status_message
        && message.trim() != run.answer.trim()
    {
        put!(out, "\n{BOLD}Status message{BOLD:#}");
        write_quote(message, view, out);
    }
    if view.verbose {
        for (kind, text) in &run.details.non_answer {
            put!(
                out,
                "\n{BOLD}Kept out of the answer{BOLD:#}  {DIM}{kind}{DIM:#}"
            );
            write_quote(text, view, out);
        }
    }
}

/// Writes all that is known of a call with no reply to read.
fn write_status(status: u16, run: &Run, out: &mut String) {
    let total = run.metrics.total.map(|total| seconds(total.0));
    put!(
        out,
        "\n{BOLD}HTTP {status}{BOLD:#}  {DIM}{}{DIM:#}",
        total.unwrap_or_default()
    );
}

fn write_clients(run: &Run, view: View, out: &mut String) {
    let clients = run.clients.as_deref().unwrap_or_default();
    if !clients.is_empty() {
        put!(out, "\n{BOLD}What each client shows{BOLD:#}");
    }
    for client in clients {
        let summary = run.shown_by(client);
        let mut line = summary.as_deref().unwrap_or("other text").to_owned();
        if client.hides_question {
            line += &format!("; {WARNING}{}{WARNING:#}", facts::HIDDEN_QUESTION);
        }
        if let Some(error) = &client.error {
            line += &format!("; {ERROR}it fails{ERROR:#}, because {}", safe::line(error));
        }
        let line = view.hanging(&line, CLIENT_NAME_WIDTH + 3);
        put!(out, "  {:CLIENT_NAME_WIDTH$} {line}", client.client);
        if summary.is_none() {
            write_quote(&client.text, view, out);
        }
    }
}

fn write_metrics(run: &Run, out: &mut String) {
    let timings: Vec<_> = facts::known_timings(run).collect();
    if timings.is_empty() {
        let note = "unknown: this file keeps no times, as `a2alab trace --save` does";
        put!(out, "\n{BOLD}Metrics{BOLD:#}  {DIM}{note}{DIM:#}");
    } else {
        put!(out, "\n{BOLD}Metrics{BOLD:#}");
    }
    for timing in timings {
        let style = if timing.is_slow() { WARNING } else { PLAIN };
        let value = seconds(timing.value);
        let mut line = format!("  {:14} {style}{value:>8}{style:#}", timing.name);
        if let Some(verdict) = timing.verdict() {
            let style = if timing.is_slow() { WARNING } else { DIM };
            line += &format!("   {style}{verdict}{style:#}");
        }
        put!(out, "{line}");
    }
    if !run.tools.is_empty() {
        let tools = safe::start(&run.tools.join(", "), 200);
        put!(out, "  {:14} {tools}", "tools");
    }
}

fn write_conclusion(entry: &RunEntry<'_>, out: &mut String) {
    let run = entry.run;
    let style = style::of_success(entry.passed());
    let mut line = format!(
        "{style}{}{style:#}: {}",
        entry.outcome().name(),
        entry.tally()
    );
    if !run.conventions.is_empty() {
        let conventions = safe::line(&run.conventions.join(" and "));
        line += &format!(", under {conventions} conventions");
    }
    line.push('.');
    if let Some((first, _)) = entry.findings(false).first() {
        line += &format!(" {DIM}More: a2alab explain {}{DIM:#}", first.rule);
    }
    put!(out, "\n{line}");
}
