//! Renders the proxy's log. Calls overlap, so each line starts with a time and a call number.

use std::collections::BTreeMap;
use std::path::Path;

use a2alab_capture::Request;
use a2alab_check::report::{Finding, Run, RunOutcome};
use a2alab_check::{count_of, masked, safe, seconds};
use a2alab_proxy::UnrecordedRequest;
use a2alab_wire::a2a::request::ParsedRequest;
use a2alab_wire::protocols::Protocol;
use unicode_width::UnicodeWidthStr;

use super::finding;
use super::run::{ending_facts, verdict};
use crate::macros::put;
use crate::run_list::RunEntry;
use crate::sheet::TracePicture;
use crate::style::{ACCENT, BOLD, DIM, ERROR, GOOD, HEADING, WARNING};
use crate::view::View;
use crate::{facts, style};

/// The width of the time, the number and the arrow.
const MARGIN: usize = 16;

/// The counts that the proxy prints when it stops.
#[derive(Default)]
pub struct ProxyTotals {
    /// How many calls had each outcome.
    calls: BTreeMap<&'static str, u64>,
    /// In how many calls each rule fired.
    pub rules: BTreeMap<&'static str, u64>,
    /// How many calls could not be saved in full.
    pub unsaved: u64,
}

impl ProxyTotals {
    pub fn add(&mut self, run: &Run) {
        *self.calls.entry(run.outcome().name()).or_default() += 1;
        for finding in &run.findings {
            self.add_finding(finding);
        }
    }

    pub fn add_finding(&mut self, finding: &Finding) {
        *self.rules.entry(finding.rule).or_default() += 1;
    }
}

fn margin(number: Option<u64>, arrow: char) -> String {
    let time = jiff::ZonedDateTime::now().strftime("%H:%M:%S");
    let number = number
        .map(|number| format!("#{number}"))
        .unwrap_or_default();
    format!("{DIM}{time}{DIM:#} {ACCENT}{number:>4} {arrow}{ACCENT:#} ")
}

/// Renders the line of a request that was forwarded but not recorded.
pub fn unrecorded_request(request: &UnrecordedRequest, view: View) -> String {
    let service = service_label(&request.service);
    let route = masked(&format!("{service}{} {}", request.method, request.path));
    let route = safe::start(&route, view.width() - MARGIN - 5);
    format!(
        "{}{DIM}{route}  {}{DIM:#}\n",
        margin(None, ' '),
        request.status
    )
}

/// Renders the line that opens call `number`.
pub fn request(number: u64, request: &Request, view: View) -> String {
    let RequestSummary {
        name,
        subject,
        protocol,
    } = RequestSummary::of(request);
    let name = service_label(&request.service) + &name;
    let mut line = format!("{}{BOLD}{name}{BOLD:#}", margin(Some(number), '>'));
    if let Some(subject) = subject {
        let taken = MARGIN + name.width() + protocol.len() + 6;
        let room = view.width().saturating_sub(taken).max(12);
        line += &format!(" \"{}\"", safe::start(&masked(&subject), room));
    }
    put!(line, "  {DIM}{protocol}{DIM:#}");
    line
}

/// What the log says of a request.
struct RequestSummary {
    /// The A2A operation, or else the HTTP method and path.
    name: String,
    /// The user's message, a summary of the request, the task's id, or the unknown JSON-RPC method.
    /// It is untrusted.
    subject: Option<String>,
    protocol: String,
}

impl RequestSummary {
    fn of(request: &Request) -> Self {
        let body = serde_json::from_str(&request.body).unwrap_or_default();
        let path = url::Url::parse(&request.url)
            .map(|url| url.path().to_owned())
            .unwrap_or_default();
        let route = safe::start(&format!("{} {path}", request.method), 40);
        if let Some(protocol @ Protocol::Other(dialect)) = a2alab_wire::protocols::named_by(request)
        {
            let summary = || Some(facts::request_summary(&dialect.read_request(&path, &body)?));
            return Self {
                name: route,
                subject: dialect.prompt(&body).or_else(summary),
                protocol: protocol.to_string(),
            };
        }
        match ParsedRequest::read(&request.method, &path, &body) {
            Some(call) => Self {
                name: call.operation.name().to_owned(),
                subject: call.prompt().or(call.ids.task),
                protocol: call.protocol.to_string(),
            },
            None => Self {
                name: route,
                subject: body["method"].as_str().map(str::to_owned),
                protocol: "no A2A call".to_owned(),
            },
        }
    }
}

/// Renders a finding of call `number` on one line.
pub fn headline(number: u64, finding: &Finding) -> String {
    let style = style::of_severity(finding.severity);
    let mut line = format!(
        "{}{style}{}[{}]{style:#}: {}",
        margin(Some(number), ' '),
        finding.severity,
        finding.rule,
        safe::line(&finding.message)
    );
    if let Some(event) = finding.event {
        line += &format!(" {DIM}(event {event}){DIM:#}");
    }
    if let Some(call) = finding.related_calls.last() {
        line += &format!(" {DIM}(see #{}){DIM:#}", call.number);
    }
    line + "\n"
}

/// Renders the notes of a finding, to go under its [`headline`].
pub fn explanation(finding: &Finding, view: View) -> String {
    finding::notes(finding, MARGIN - 1, view)
}

/// Renders the line that closes call `number`, then the `explained` findings in full.
pub fn reply(
    number: u64,
    run: &Run,
    explained: &[&Finding],
    saved: Option<&Path>,
    view: View,
) -> String {
    let mut out = margin(Some(number), '<');
    put!(out, "{}{}", service_label(&run.service), outcome_line(run));
    if let Some(path) = saved {
        let path = safe::line(&path.to_string_lossy());
        put!(out, "{:MARGIN$}{DIM}{path}{DIM:#}", "");
    }
    if view.verbose && run.http_status.is_some() && (run.events > 0 || !explained.is_empty()) {
        put!(out, "{}", verdict(run, view));
    } else if !explained.is_empty() {
        for finding in explained {
            put!(out);
            out += &finding::render(finding, run, view);
        }
        put!(out);
    }
    out
}

/// Renders a trace once its calls are over, then the `explained` findings in full.
pub fn trace(
    number: u64,
    entry: &RunEntry<'_>,
    explained: &[(&Finding, &Run)],
    view: View,
) -> String {
    let style = style::of_success(entry.passed());
    let mut out = margin(Some(number), '=');
    put!(
        out,
        "{style}{}{style:#}: {}",
        entry.outcome().name(),
        entry.tally()
    );
    if let Some(trace) = &entry.trace {
        out += &super::trace::draw(&TracePicture::of(trace, view.verbose), view);
    }
    for (finding, run) in explained {
        put!(out);
        out += &finding::render(finding, run, view);
    }
    out + "\n"
}

/// Says whether a call passed, and how it ended.
pub(super) fn outcome_line(run: &Run) -> String {
    let outcome = run.outcome().name();
    let style = match run.outcome() {
        RunOutcome::Passed => GOOD,
        RunOutcome::Failed => ERROR,
        RunOutcome::Interrupted => WARNING,
    };
    format!("{style}{outcome}{style:#}  {}", reply_facts(run).join(", "))
}

/// Returns a service's name and the gap after it, or nothing if it has no name.
fn service_label(service: &Option<String>) -> String {
    let label = service.as_ref().map(|name| safe::line(name) + "  ");
    label.unwrap_or_default()
}

fn reply_facts(run: &Run) -> Vec<String> {
    let mut facts = Vec::from_iter(crate::facts::injected(run));
    if let Some(failure) = &run.error {
        facts.push(safe::line(
            failure.message.trim_start_matches("interrupted "),
        ));
    }
    if let Some(status) = run.http_status
        && status != 200
    {
        facts.push(format!("HTTP {status}"));
    }
    if !run.findings.is_empty() {
        facts.push(run.tally());
    }
    facts.extend(ending_facts(run));
    if run.events > 0 {
        facts.push(count_of(run.events, "event"));
    }
    if let Some(time) = run.metrics.first_content {
        facts.push(format!("first content {}", seconds(time.0)));
    }
    if let Some(time) = run.metrics.total {
        facts.push(format!("total {}", seconds(time.0)));
    }
    facts
}

/// Renders the summary that ends the log.
pub fn totals(totals: &ProxyTotals) -> String {
    let mut counts = Vec::new();
    for (outcome, count) in totals.calls.iter().rev() {
        counts.push(format!("{count} {outcome}"));
    }
    if totals.unsaved > 0 {
        counts.push(format!("{} not saved in full", totals.unsaved));
    }
    if counts.is_empty() {
        return "\nNo calls came.\n".to_owned();
    }
    let calls = count_of(totals.calls.values().sum::<u64>(), "call");
    let mut out = format!("\n{HEADING}{calls}{HEADING:#}: {}\n", counts.join(", "));
    for (rule, count) in &totals.rules {
        put!(out, "  {rule:26} in {}", count_of(*count, "call"));
    }
    out
}
