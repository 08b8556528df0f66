//! The proxy's log. Calls overlap, so each line starts with the time and its call's number.

use std::collections::BTreeMap;
use std::path::Path;

use a2alab_capture::Request;
use a2alab_check::report::{Finding, Run};
use a2alab_check::{count_of, masked, safe, seconds};
use a2alab_proxy::UnrecordedRequest;
use a2alab_wire::a2a::request::Call;
use a2alab_wire::protocols::Protocol;
use unicode_width::UnicodeWidthStr;

use crate::style::{ACCENT, BOLD, DIM, ERROR, GOOD, HEADING, WARNING};
use crate::{View, put, style};

/// The columns of the time, the number and the arrow.
const MARGIN: usize = 16;

#[derive(Default)]
pub struct Totals {
    /// By outcome.
    calls: BTreeMap<&'static str, u64>,
    /// In how many calls each rule fired.
    pub rules: BTreeMap<&'static str, u64>,
    pub unsaved: u64,
}

impl Totals {
    pub fn add(&mut self, run: &Run) {
        *self.calls.entry(run.outcome()).or_default() += 1;
        run.findings
            .iter()
            .for_each(|finding| *self.rules.entry(finding.rule).or_default() += 1);
    }
}

fn margin(number: Option<u64>, arrow: char) -> String {
    let time = jiff::ZonedDateTime::now().strftime("%H:%M:%S");
    let number = number
        .map(|number| format!("#{number}"))
        .unwrap_or_default();
    format!("{DIM}{time}{DIM:#} {ACCENT}{number:>4} {arrow}{ACCENT:#} ")
}

pub fn visit(
    UnrecordedRequest {
        method,
        path,
        status,
    }: &UnrecordedRequest,
    view: View,
) -> String {
    let line = safe::start(
        &masked(&format!("{method} {path}")),
        view.width() - MARGIN - 5,
    );
    format!("{}{DIM}{line}  {status}{DIM:#}\n", margin(None, ' '))
}

pub fn request(number: u64, request: &Request, view: View) -> String {
    let body = serde_json::from_str(&request.body).unwrap_or_default();
    let path = url::Url::parse(&request.url)
        .map(|url| url.path().to_owned())
        .unwrap_or_default();
    let route = safe::start(&format!("{} {path}", request.method), 40);
    let (name, subject, speech) = match (
        a2alab_wire::protocols::named_by(request),
        Call::read(&request.method, &path, &body),
    ) {
        (Some(speech @ Protocol::Other(dialect)), _) => {
            (route, dialect.prompt(&body), speech.to_string())
        }
        (_, Some(call)) => (
            call.operation.name().to_owned(),
            call.prompt().or(call.ids.task),
            call.protocol.to_string(),
        ),
        (_, None) => (
            route,
            body["method"].as_str().map(str::to_owned),
            "no A2A call".to_owned(),
        ),
    };
    let room = view
        .width()
        .saturating_sub(MARGIN + name.width() + speech.len() + 6)
        .max(12);
    let subject = subject
        .map(|text| format!(" \"{}\"", safe::start(&masked(&text), room)))
        .unwrap_or_default();
    format!(
        "{}{BOLD}{name}{BOLD:#}{subject}  {DIM}{speech}{DIM:#}\n",
        margin(Some(number), '>')
    )
}

/// A finding on one line.
pub fn headline(number: u64, finding: &Finding) -> String {
    let (style, message) = (style::of(finding.severity), safe::line(&finding.message));
    let place = finding
        .event
        .map(|event| format!(" {DIM}(event {event}){DIM:#}"))
        .unwrap_or_default();
    format!(
        "{}{style}{}[{}]{style:#}: {message}{place}\n",
        margin(Some(number), ' '),
        finding.severity,
        finding.rule
    )
}

/// How a call went, and then the findings that are to be `explained` in full.
pub fn reply(
    number: u64,
    run: &Run,
    explained: &[&Finding],
    saved: Option<&Path>,
    view: View,
) -> String {
    let style = match run.outcome() {
        "passed" => GOOD,
        "failed" => ERROR,
        _ => WARNING,
    };
    let times = [
        ("first content ", run.metrics.first_content),
        ("total ", run.metrics.total),
    ];
    let facts = [
        run.error
            .as_ref()
            .map(|failure| safe::line(failure.message.trim_start_matches("interrupted "))),
        run.http_status
            .filter(|status| *status != 200)
            .map(|status| format!("HTTP {status}")),
        (!run.findings.is_empty()).then(|| run.tally()),
        run.state.as_ref().map(|state| safe::start(state, 30)),
        (run.events > 0).then(|| count_of(run.events, "event")),
    ];
    let times = times.map(|(name, time)| Some(format!("{name}{}", seconds(time?.0))));
    let facts: Vec<_> = facts.into_iter().chain(times).flatten().collect();
    let mut out = format!(
        "{}{style}{}{style:#}  {}\n",
        margin(Some(number), '<'),
        run.outcome(),
        facts.join(", ")
    );
    if let Some(path) = saved {
        put!(
            out,
            "{:MARGIN$}{DIM}{}{DIM:#}",
            "",
            safe::line(&path.to_string_lossy())
        );
    }
    if view.verbose && run.http_status.is_some() && (run.events > 0 || !explained.is_empty()) {
        put!(out, "{}", super::verdict(run, view));
    } else if !explained.is_empty() {
        explained
            .iter()
            .for_each(|finding| out.extend(["\n", &super::finding(finding, run, view)]));
        put!(out);
    }
    out
}

pub fn totals(
    Totals {
        calls,
        rules,
        unsaved,
    }: &Totals,
) -> String {
    let outcomes = calls
        .iter()
        .rev()
        .map(|(outcome, count)| format!("{count} {outcome}"));
    let unsaved = (*unsaved > 0).then(|| format!("{unsaved} not saved in full"));
    let mut out = match outcomes.chain(unsaved).collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => return "\nNo calls came.\n".to_owned(),
        all => format!(
            "\n{HEADING}{}{HEADING:#}: {all}\n",
            count_of(calls.values().sum::<u64>(), "call")
        ),
    };
    rules
        .iter()
        .for_each(|(rule, count)| put!(out, "  {rule:26} in {}", count_of(*count, "call")));
    out
}
