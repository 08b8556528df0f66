//! What each call of a trace says in a picture, in every format.

use std::time::Duration;

use a2alab_check::report::{ProtocolName, Run, Severity};
use a2alab_check::traces::{Trace, TraceRow};
use a2alab_check::{count_of, safe};
use a2alab_wire::event::StopReason;

use super::model::Tone;
use crate::facts;

/// The most columns of a name or an outcome, which an agent may have chosen.
const NAME_WIDTH: usize = 24;

/// A trace, ready to be drawn. Its texts are safe to print.
#[derive(Debug)]
pub struct TracePicture {
    pub lines: Vec<TraceLine>,
    pub span: Duration,
    /// How many handshakes, polls and the like are left out.
    pub left_out: usize,
}

/// One call of a picture.
#[derive(Debug)]
pub struct TraceLine {
    /// The index of its run.
    pub index: usize,
    pub depth: usize,
    pub service: String,
    /// Such as "A2A", "chat" or "MCP".
    pub protocol: &'static str,
    /// How it ended, or which tool it ran.
    pub outcome: String,
    pub offset: Duration,
    pub duration: Duration,
    /// Such as "412→64".
    pub tokens: Option<String>,
    /// Its findings, and what else stands out.
    pub marks: Vec<(Tone, String)>,
}

impl TracePicture {
    /// Without `shows_all`, calls that only keep a protocol going are left out, unless they matter.
    pub fn of(trace: &Trace<'_>, shows_all: bool) -> Self {
        let mut lines = Vec::new();
        for (position, row) in trace.rows.iter().enumerate() {
            let line = TraceLine::of(row);
            let next = trace.rows.get(position + 1);
            let has_calls = next.is_some_and(|next| next.depth > row.depth);
            let matters = row.does_work || row.run.is_plain_http() || !line.marks.is_empty();
            if shows_all || matters || has_calls {
                lines.push(line);
            }
        }
        Self {
            left_out: trace.rows.len() - lines.len(),
            span: trace.span,
            lines,
        }
    }

    /// Says what is left out, if anything is.
    pub fn footnote(&self) -> Option<String> {
        let calls = count_of(self.left_out, "call");
        (self.left_out > 0).then(|| format!("Not shown: {calls} for handshakes, lists and polls."))
    }

    /// Returns where a line's bar begins and how long it is, each as a share of the whole.
    pub fn bar_of(&self, line: &TraceLine) -> (f64, f64) {
        let span = self.span.max(Duration::from_micros(1));
        let start = line.offset.div_duration_f64(span).min(1.0);
        (start, line.duration.div_duration_f64(span).min(1.0 - start))
    }
}

impl TraceLine {
    fn of(row: &TraceRow<'_>) -> Self {
        let usage = row.run.usage;
        let tokens = usage.and_then(|usage| usage.input_tokens.zip(usage.output_tokens));
        Self {
            index: row.index,
            depth: row.depth,
            service: safe::start(row.service(), NAME_WIDTH),
            protocol: protocol_of(row.run),
            outcome: safe::start(&outcome_of(row.reply), NAME_WIDTH),
            offset: row.offset,
            duration: row.duration,
            tokens: tokens.map(|(input, output)| format!("{input}→{output}")),
            marks: marks_of(row),
        }
    }
}

fn protocol_of(run: &Run) -> &'static str {
    match run.protocol {
        Some(ProtocolName::Other(protocol)) if protocol.is_a_model_api() => {
            protocol.id().rsplit('-').next().unwrap_or_default()
        }
        Some(ProtocolName::Other(protocol)) => protocol.title(),
        Some(ProtocolName::A2a(_)) | None => "A2A",
    }
}

fn outcome_of(run: &Run) -> String {
    let asked = run.request.as_deref();
    let tool = asked.and_then(|asked| asked.tool_call.as_ref());
    let method = asked.and_then(|asked| asked.method.as_ref());
    match (run.http_status, run.stop_reason) {
        (None, _) => "no reply".to_owned(),
        (Some(status @ 300..), _) => format!("HTTP {status}"),
        (_, Some(StopReason::Error)) if let Some(tool) = tool => format!("{} failed", tool.name),
        _ if let Some(name) = tool.map(|tool| &tool.name).or(method) => name.clone(),
        (_, Some(StopReason::ToolCalls)) if run.tool_calls.len() > 1 => {
            count_of(run.tool_calls.len(), "tool call")
        }
        (_, Some(StopReason::ToolCalls)) => "tool call".to_owned(),
        _ if let Some(reason) = facts::stop_reason(run) => reason.to_string(),
        _ if let Some(state) = &run.state => state.clone(),
        _ if asked.is_some() => "no end".to_owned(),
        _ if run.details.is_message => "message".to_owned(),
        (Some(status), _) => format!("HTTP {status}"),
    }
}

fn marks_of(row: &TraceRow<'_>) -> Vec<(Tone, String)> {
    let mut marks = Vec::new();
    if row.attempt > 1 {
        marks.push((Tone::Quiet, format!("try {}", row.attempt)));
    }
    if let Some(injected) = facts::injected(row.run) {
        marks.push((Tone::Warning, injected));
    }
    for finding in row.findings() {
        if finding.severity > Severity::Note {
            let title = format!("{}[{}]", finding.severity, finding.rule);
            marks.push((finding.severity.into(), title));
        }
    }
    if let Some(share) = row.share_of_wait {
        marks.push((Tone::Plain, format!("{:.0}% of the wait", share * 100.0)));
    }
    if row.is_origin {
        marks.push((Tone::Bad, "◄ began here".to_owned()));
    }
    marks
}
