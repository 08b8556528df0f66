//! Makes a span of each run, with the names of OpenTelemetry's semantic conventions.

use std::collections::HashSet;
use std::time::Duration;

use a2alab_capture::mask::Mask;
use a2alab_check::report::{Finding, ProtocolName, Run, Severity};
use a2alab_check::rules::Rule;
use a2alab_wire::event::StopReason;
use a2alab_wire::protocols::{ProtocolId, Role};
use a2alab_wire::state::State;
use jiff::Timestamp;
use serde_json::{Value as Json, json};
use url::Url;

use crate::attributes::Attributes;
use crate::ids::SpanIds;
use crate::proto::{self, Span, Value};
use crate::{content, ids};

/// The name of a service that no tap has named.
const UNNAMED_SERVICE: &str = "agent";
/// The most names of tools that a span lists.
const MAX_TOOLS: usize = 32;

/// The case of a suite that made some calls.
#[derive(Clone, Copy)]
pub struct SuiteCase<'a> {
    pub title: &'a str,
    /// Hides the secrets of the suite.
    pub mask: &'a Mask,
}

/// A span, and the service that was called.
pub struct ServiceSpan {
    pub service: String,
    pub span: Span,
}

/// Makes the spans of `runs`, whose parents are indexes into them.
pub fn of_runs(runs: &[Run], with_content: bool, case: Option<SuiteCase<'_>>) -> Vec<ServiceSpan> {
    let now = Timestamp::now();
    let mask = case.map(|case| case.mask.clone()).unwrap_or_default();
    let callers: HashSet<_> = runs.iter().filter_map(|run| run.parent).collect();
    let mut spans = Vec::new();
    for (index, (run, ids)) in runs.iter().zip(ids::of_runs(runs, now)).enumerate() {
        let mut call = CallSpan {
            run,
            reply: run.details.place.map_or(run, |place| &runs[place.reply]),
            with_content,
            mask: &mask,
            attributes: Attributes::new(&mask),
        };
        call.attributes
            .text("a2alab.case", case.map(|case| case.title));
        // Viewers add up the tokens of a trace, and a caller's are those of its models again.
        if !callers.contains(&index) {
            call.add_usage();
        }
        spans.push(call.finish(ids, now));
    }
    spans
}

/// The span of one call, while it is built.
struct CallSpan<'a> {
    run: &'a Run,
    /// The run that shows how its turn ended.
    reply: &'a Run,
    with_content: bool,
    mask: &'a Mask,
    attributes: Attributes<'a>,
}

impl<'a> CallSpan<'a> {
    fn finish(mut self, ids: SpanIds, now: Timestamp) -> ServiceSpan {
        let run = self.run;
        let name = match run.protocol {
            Some(ProtocolName::Other(protocol)) => match protocol.role() {
                Role::Model => self.add_model(protocol),
                Role::Tool => self.add_tool_server(),
                Role::Agent => self.add_agent(),
                Role::Unknown => self.http_method().to_owned(),
            },
            Some(ProtocolName::A2a(_)) | None => self.add_agent(),
        };
        self.add_http();
        self.add_measures();
        if self.with_content {
            content::add(run, self.reply, &mut self.attributes);
        }
        let status = self.add_error();
        let (start, end) = self.add_times(now);
        let events = run.findings.iter().map(|found| self.event(found, end));
        let events = events.collect();
        let parent = ids.parent.map(|id| id.to_be_bytes().to_vec());
        ServiceSpan {
            service: self.attributes.short(self.service()),
            span: Span {
                trace_id: ids.trace.to_be_bytes().to_vec(),
                span_id: ids.span.to_be_bytes().to_vec(),
                parent_span_id: parent.unwrap_or_default(),
                name: self.attributes.short(name.trim_end()),
                kind: proto::SPAN_KIND_CLIENT,
                start_time_unix_nano: start,
                end_time_unix_nano: end,
                attributes: self.attributes.list,
                events,
                status,
            },
        }
    }

    fn service(&self) -> &'a str {
        self.run.service.as_deref().unwrap_or(UNNAMED_SERVICE)
    }

    fn http_method(&self) -> &'a str {
        let summary = self.run.details.summary.as_deref();
        summary.map_or("HTTP", |call| &call.head.method)
    }

    /// Adds the attributes of a call to a model, and returns the span's name.
    fn add_model(&mut self, protocol: ProtocolId) -> String {
        let (operation, provider) = match protocol.id().split('-').next() {
            Some("gemini") => ("generate_content", Some("gcp.gemini")),
            provider => ("chat", provider),
        };
        let run = self.run;
        let model = run
            .request
            .as_ref()
            .and_then(|asked| asked.model.as_deref());
        let reason = content::finish_reason(run);
        let first_chunk = run.metrics.first_event.filter(|_| run.events > 1);
        let attributes = &mut self.attributes;
        attributes.text("gen_ai.operation.name", operation);
        attributes.text("gen_ai.provider.name", provider);
        attributes.text("gen_ai.request.model", model);
        attributes.texts("gen_ai.response.finish_reasons", reason.as_deref());
        attributes.seconds("gen_ai.response.time_to_first_chunk", first_chunk);
        format!("{operation} {}", model.unwrap_or_default())
    }

    /// Adds the attributes of a call to a tool server, and returns the span's name.
    fn add_tool_server(&mut self) -> String {
        let asked = self.run.request.as_deref();
        let Some((asked, method)) = asked.and_then(|asked| Some((asked, asked.method.as_deref()?)))
        else {
            return self.http_method().to_owned();
        };
        let tool = asked.tool_call.as_ref().map(|call| call.name.as_str());
        let id = asked.rpc_id.as_ref().map(json_text);
        let attributes = &mut self.attributes;
        attributes.text("mcp.method.name", method);
        attributes.text("jsonrpc.request.id", id.as_deref());
        attributes.text("gen_ai.operation.name", tool.and(Some("execute_tool")));
        attributes.text("gen_ai.tool.name", tool);
        format!("{method} {}", tool.unwrap_or_default())
    }

    /// Adds the attributes of a call to an agent, and returns the span's name.
    fn add_agent(&mut self) -> String {
        let run = self.run;
        let operation = run
            .details
            .summary
            .as_ref()
            .and_then(|call| call.operation());
        let method = operation.map(|operation| operation.name());
        let attributes = &mut self.attributes;
        if run.details.is_message {
            attributes.text("gen_ai.operation.name", "invoke_agent");
            attributes.text("gen_ai.agent.name", run.service.as_deref());
        }
        if let Some(ProtocolName::A2a(version)) = run.protocol {
            attributes.text("a2a.protocol.version", version.to_string().as_str());
        }
        attributes.text("gen_ai.conversation.id", run.context_id.as_deref());
        attributes.text("a2a.method.name", method);
        attributes.text("a2a.task.id", run.task_id.as_deref());
        attributes.text("a2a.task.state", self.reply.state.as_deref());
        match method {
            Some(method) => method.to_owned(),
            None if run.details.is_message => format!("invoke_agent {}", self.service()),
            None => self.http_method().to_owned(),
        }
    }

    fn add_usage(&mut self) {
        if let Some(usage) = self.run.usage {
            let attributes = &mut self.attributes;
            attributes.integer("gen_ai.usage.input_tokens", usage.input_tokens);
            attributes.integer("gen_ai.usage.output_tokens", usage.output_tokens);
        }
    }

    /// Adds the host, but no path or query, since those may hold a key.
    fn add_http(&mut self) {
        let attributes = &mut self.attributes;
        if let Some(call) = &self.run.details.summary {
            attributes.text("http.request.method", call.head.method.as_str());
            if let Ok(url) = Url::parse(&call.head.origin) {
                attributes.text("server.address", url.host_str());
                attributes.integer("server.port", url.port_or_known_default());
            }
        }
        attributes.integer("http.response.status_code", self.run.http_status);
    }

    /// Adds what a2alab measures, and no convention names.
    fn add_measures(&mut self) {
        let run = self.run;
        let link = run.link.map(|link| json_text(&json!(link)));
        let tools = run.tools.iter().take(MAX_TOOLS).map(String::as_str);
        let attributes = &mut self.attributes;
        attributes.text("a2alab.link", link.as_deref());
        attributes.texts("a2alab.tools", tools);
        attributes.seconds("a2alab.self_time", run.self_time);
        attributes.seconds("a2alab.first_content", run.metrics.first_content);
        attributes.seconds("a2alab.longest_gap", run.metrics.longest_gap);
    }

    /// Adds `error.type` if the call failed, and returns the span's status.
    fn add_error(&mut self) -> Option<proto::Status> {
        let error_type = error_type(self.run).or_else(|| error_type(self.reply))?;
        self.attributes.text("error.type", error_type.as_str());
        let failure = self.run.error.as_ref().filter(|_| self.with_content);
        let message = failure.map_or(&error_type, |failure| &failure.message);
        Some(proto::Status {
            message: self.attributes.short(message),
            code: proto::STATUS_CODE_ERROR,
        })
    }

    /// Returns the start and the end in nanoseconds. A file with no clock times is taken to begin
    /// `now`, and gets an attribute that says so.
    fn add_times(&mut self, now: Timestamp) -> (u64, u64) {
        let run = self.run;
        let summary = run.details.summary.as_deref();
        let started = summary.and_then(|call| call.started);
        if started.is_none() {
            self.attributes
                .add("a2alab.start_unknown", Value::Flag(true));
        }
        let ended = summary.and_then(|call| call.ended);
        let measured = started.zip(ended);
        let measured = measured.and_then(|(start, end)| end.duration_since(start).try_into().ok());
        let duration: Option<Duration> = run.details.place.map(|place| place.duration).or(measured);
        let duration = duration.or(run.metrics.total.map(|total| total.0));
        let nanoseconds = u64::try_from(duration.unwrap_or_default().as_nanos());
        let start = u64::try_from(started.unwrap_or(now).as_nanosecond()).unwrap_or_default();
        (start, start.saturating_add(nanoseconds.unwrap_or(u64::MAX)))
    }

    fn event(&self, finding: &Finding, time: u64) -> proto::Event {
        let summary = Rule::find(finding.rule).ok().map(|rule| rule.summary());
        let mut attributes = Attributes::new(self.mask);
        attributes.text("a2alab.finding.rule", finding.rule);
        attributes.text(
            "a2alab.finding.severity",
            finding.severity.to_string().as_str(),
        );
        attributes.text("a2alab.finding.summary", summary);
        attributes.text("a2alab.finding.origin", finding.origin.as_deref());
        attributes.integer("a2alab.finding.event", finding.event);
        attributes.integer("a2alab.finding.count", Some(finding.count));
        // These may quote a prompt or an answer.
        if self.with_content {
            attributes.text("a2alab.finding.message", finding.message.as_str());
            attributes.text("a2alab.finding.fix", finding.fix.as_str());
        }
        proto::Event {
            time_unix_nano: time,
            name: finding.rule.to_owned(),
            attributes: attributes.list,
        }
    }
}

/// Names the way in which a call failed, in a word that holds none of its text.
fn error_type(run: &Run) -> Option<String> {
    let state = run.state.as_deref().map(State::from_name);
    let is_tool_call = run
        .request
        .as_ref()
        .is_some_and(|asked| asked.tool_call.is_some());
    let mut findings = run.findings.iter();
    Some(match (&run.error, run.http_status, run.stop_reason) {
        // Nobody waits for a standing stream, so being left is how it ends.
        (Some(failure), ..) if !run.details.is_standing => json_text(&json!(failure.kind)),
        (_, Some(status @ 400..), _) if !run.details.is_standing => status.to_string(),
        (.., Some(StopReason::Error)) if is_tool_call => "tool_error".to_owned(),
        (.., Some(StopReason::Error)) => "error".to_owned(),
        _ if let Some(state) = state.filter(|state| state.is_failure()) => state.name().to_owned(),
        _ => {
            let error = findings.find(|finding| finding.severity == Severity::Error)?;
            error.rule.to_owned()
        }
    })
}

/// Returns a string without its quotation marks, and any other value as JSON.
fn json_text(value: &Json) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}
