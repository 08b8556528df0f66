//! Splits saved traffic into its exchanges.

use std::path::Path;
use std::sync::Arc;

use a2alab_capture::Record;
use a2alab_check::Options;
use a2alab_runner::{Problem, saved};

use super::chaos::read_report;
use crate::exchange::{ExchangeOrigin, Finished, StoredExchange};
use crate::state::StoredReport;

/// What could be read of one file.
#[derive(Default)]
pub(crate) struct SavedExchanges {
    pub exchanges: Vec<StoredExchange>,
    /// A report of `chaos`, if the file is one and holds no traffic.
    pub report: Option<StoredReport>,
    /// What stopped the reading, as `check` would say it.
    pub problem: Option<Problem>,
}

impl From<Problem> for SavedExchanges {
    fn from(problem: Problem) -> Self {
        Self {
            problem: Some(problem),
            ..Self::default()
        }
    }
}

/// Reads and checks the traffic in `bytes`, which are the content of the file `name`.
pub(crate) fn read_exchanges(
    bytes: &[u8],
    name: &Path,
    origin: ExchangeOrigin,
    options: &Arc<Options>,
) -> SavedExchanges {
    match read_report(bytes, name) {
        Some(Ok(report)) => {
            return SavedExchanges {
                report: Some(report),
                ..SavedExchanges::default()
            };
        }
        Some(Err(problem)) => return problem.into(),
        None => {}
    }
    let mut card = None;
    let mut unfinished = Vec::new();
    let mut finished = Vec::new();
    let (runs, problem) = saved::judge_with_callback(bytes, name, options, |record| match record {
        Record::Card(_) => card = Some(record.clone()),
        Record::End(_) => {
            unfinished.push(record.clone());
            let records = card.iter().cloned().chain(unfinished.drain(..));
            finished.push(records.collect());
        }
        _ => unfinished.push(record.clone()),
    });

    let mut exchanges = Vec::new();
    for (run, records) in runs.into_iter().zip(finished) {
        let label = name.to_string_lossy().into_owned();
        let mut exchange = StoredExchange::new(label, origin, run.message.as_deref(), records);
        exchange.is_inner =
            run.caller.is_some() || (run.service.is_some() && !run.is_to_an_agent());
        exchange.source_notes.clone_from(&run.source_notes);
        exchange.finished = Some(Finished::new(run));
        exchanges.push(exchange);
    }
    SavedExchanges {
        exchanges,
        report: None,
        problem,
    }
}
