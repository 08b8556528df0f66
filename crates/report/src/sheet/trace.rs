//! Builds the sections that a trace adds to the page of its first call.

use a2alab_check::report::Run;
use a2alab_check::traces::Trace;

use super::model::{Cell, Section, SheetBlock, Table};
use super::trace_picture::TracePicture;
use crate::facts;

pub(super) fn picture<'a>(trace: &Trace<'a>) -> Section<'a> {
    Section::new("Calls", SheetBlock::Trace(TracePicture::of(trace, false)))
}

/// Builds the table of what each inner call was asked and what it said.
pub(super) fn texts<'a>(trace: &Trace<'a>) -> Section<'a> {
    let calls = trace.rows.iter().skip(1).filter(|row| row.does_work);
    let rows = calls.map(|row| {
        let asked = row.run.request.as_deref();
        let system = asked.and_then(|asked| asked.system.as_deref());
        vec![
            Cell::untrusted(row.service()),
            Cell::untrusted(&asked.map(facts::request_summary).unwrap_or_default()),
            Cell::untrusted(system.unwrap_or_default()),
            Cell::untrusted(latest_input(row.run)),
            Cell::untrusted(&reply_of(row.reply)),
        ]
    });
    let header = [
        "Service",
        "Request",
        "System prompt",
        "Last message",
        "Reply",
    ];
    Section::table("What each call asked and got", Table::new(&header, rows)).into_detail()
}

fn latest_input(run: &Run) -> &str {
    let last = run.request.as_ref().and_then(|asked| asked.messages.last());
    let text = last.map(|message| &message.text).or(run.message.as_ref());
    text.map_or("", String::as_str)
}

fn reply_of(run: &Run) -> String {
    if !run.answer.is_empty() {
        return run.answer.clone();
    }
    let calls = run.tool_calls.iter();
    let calls: Vec<_> = calls
        .map(|call| format!("{} {}", call.name, call.arguments))
        .collect();
    run.status_message.clone().unwrap_or(calls.join(", "))
}
