//! The overview: a summary of every run, and every conversation.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::chat::ChatView;
use super::labels::{FileSummary, Files};
use super::problem::ProblemView;
use crate::exchange::{ExchangeOrigin, StoredExchange};
use crate::id::Id;
use crate::state::{DashboardData, Demo};
use crate::verdict::RunVerdict;

/// Everything that the page lists.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Overview {
    revision: u64,
    runs: Vec<RunSummary>,
    files: Vec<FileSummary>,
    reports: Vec<ReportSummary>,
    chats: Vec<ChatView>,
    /// Those that are followed.
    folders: Vec<String>,
    troubles: Vec<ProblemView>,
    demo: Option<Demo>,
    now_ms: i64,
}

/// What came of a file that the page sent.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Opened")]
pub(crate) struct OpenedFile {
    pub runs: Vec<Id>,
    /// Null unless the file is a report of `chaos`.
    pub report: Option<Id>,
    pub trouble: Option<ProblemView>,
}

/// A report of `chaos`.
#[derive(Serialize, JsonSchema)]
struct ReportSummary {
    id: Id,
    label: String,
    passed: bool,
    tally: String,
}

#[derive(Serialize, JsonSchema)]
struct RunSummary {
    id: Id,
    version: u64,
    label: String,
    file: Option<Id>,
    origin: ExchangeOrigin,
    message: Option<String>,
    /// Since 1970.
    started_ms: Option<i64>,
    /// Null while it is under way.
    outcome: Option<RunVerdict>,
    service: Option<String>,
    /// The run that caused it.
    parent: Option<Id>,
    /// A tap saw a service make it, or it is no message to an agent.
    is_inner: bool,
    /// Null unless it began a trace.
    trace: Option<TraceSummary>,
}

#[derive(Serialize, JsonSchema)]
struct TraceSummary {
    /// How many the run caused.
    calls: usize,
    /// Those that were called.
    services: BTreeSet<String>,
    outcome: RunVerdict,
}

impl Overview {
    pub fn of(data: &DashboardData) -> Self {
        let files = Files::of(data);
        let runs = data
            .exchanges
            .iter()
            .map(|(id, exchange)| RunSummary::of(*id, exchange, &files));
        let reports = data.reports.iter().map(|(id, stored)| ReportSummary {
            id: *id,
            label: stored.label.clone(),
            passed: stored.report.passed,
            tally: stored.report.tally(),
        });
        let chats = data.chats.iter().map(|(id, chat)| ChatView::of(*id, chat));
        let folders = data.folders.iter().map(|path| path.display().to_string());
        Self {
            revision: data.revision,
            runs: runs.collect(),
            files: files.0.into_values().collect(),
            reports: reports.collect(),
            chats: chats.collect(),
            folders: folders.collect(),
            troubles: data.path_problems.values().map(ProblemView::of).collect(),
            demo: data.demo,
            now_ms: jiff::Timestamp::now().as_millisecond(),
        }
    }
}

impl RunSummary {
    fn of(id: Id, exchange: &StoredExchange, files: &Files) -> Self {
        let finished = exchange.finished.as_ref();
        let tree = finished.and_then(|finished| finished.tree.as_ref());
        let own_tree = tree.filter(|tree| tree.root().id == id);
        let shown = |verdict: &RunVerdict| {
            if exchange.is_canceled {
                verdict.clone().after_cancel()
            } else {
                verdict.clone()
            }
        };
        Self {
            id,
            version: exchange.version,
            label: files.label_of(exchange),
            file: exchange.place.map(|place| place.file),
            origin: exchange.origin,
            message: exchange.message.clone(),
            started_ms: exchange.started().map(|time| time.as_millisecond()),
            outcome: finished.map(|finished| shown(&finished.verdict.brief)),
            service: exchange.service().map(str::to_owned),
            parent: finished.and_then(|finished| finished.verdict.parent),
            is_inner: exchange.is_inner,
            trace: own_tree.map(|tree| TraceSummary {
                calls: tree.calls.len() - 1,
                services: tree.calls.iter().map(|call| call.service.clone()).collect(),
                outcome: shown(&tree.verdict),
            }),
        }
    }
}
