//! Judges the finished exchanges together, as `check` does with a folder of them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use a2alab_check::Options;
use a2alab_check::calls::{Extent, SavedCall, find_in_saved};
use a2alab_check::report::Run;
use a2alab_check::traces::{Trace, TraceJudge};

use crate::call_tree::CallTree;
use crate::exchange::StoredExchange;
use crate::id::Id;
use crate::verdict::Verdict;

type Exchanges = BTreeMap<Id, StoredExchange>;

/// Remembers what it last judged, so that a stream that only grows costs nothing.
#[derive(Default)]
pub(crate) struct JointJudge {
    judged: Vec<(Id, Arc<Run>)>,
    /// The tree that each run is in. One that has not changed keeps its allocation.
    trees: HashMap<Id, Arc<CallTree>>,
}

/// The finished exchanges, taken out of the state so that judging them blocks no stream.
#[derive(Default)]
pub(crate) struct FinishedCalls {
    runs: Vec<(Id, Arc<Run>)>,
    /// The place of each of `runs` in its file.
    places: Vec<SavedCall>,
}

impl JointJudge {
    /// Returns the finished exchanges, if one has ended or gone since they were last judged.
    pub fn calls_to_judge(&self, exchanges: &Exchanges) -> Option<FinishedCalls> {
        (!self.is_current(exchanges)).then(|| FinishedCalls::of(exchanges))
    }

    /// Returns the verdict of each of `calls`.
    pub fn judge(
        &mut self,
        calls: FinishedCalls,
        extent: Extent,
        options: &Arc<Options>,
    ) -> Vec<Verdict> {
        let ids: Vec<_> = calls.runs.iter().map(|(id, _)| *id).collect();
        let runs = calls.judge(extent, options);
        self.trees = self.trees_of(&runs, &ids);
        let verdict_of = |(index, run): (usize, &Run)| {
            Verdict::of(run, |other| (other != index).then(|| ids[other]))
        };
        self.judged = calls.runs;
        runs.iter().enumerate().map(verdict_of).collect()
    }

    fn is_current(&self, exchanges: &Exchanges) -> bool {
        let finished = exchanges.iter().filter_map(|(id, exchange)| {
            let run = &exchange.finished.as_ref()?.run;
            Some((*id, Arc::as_ptr(run)))
        });
        finished.eq(self.judged.iter().map(|(id, run)| (*id, Arc::as_ptr(run))))
    }

    fn trees_of(&self, runs: &[Run], ids: &[Id]) -> HashMap<Id, Arc<CallTree>> {
        let mut trees = HashMap::new();
        for trace in Trace::all(runs) {
            let tree = CallTree::of(&trace, ids);
            let tree = match self.trees.get(&tree.root().id) {
                Some(known) if **known == tree => known.clone(),
                _ => Arc::new(tree),
            };
            for call in &tree.calls {
                trees.insert(call.id, tree.clone());
                trees.insert(call.reply, tree.clone());
            }
        }
        trees
    }

    /// Gives a new version to each exchange whose verdict or tree has changed.
    pub fn store(&self, verdicts: Vec<Verdict>, exchanges: &mut Exchanges) {
        for ((id, run), verdict) in self.judged.iter().zip(verdicts) {
            // It may have been closed or read again in the meantime.
            if let Some(exchange) = exchanges.get_mut(id)
                && let Some(finished) = &mut exchange.finished
                && Arc::ptr_eq(&finished.run, run)
            {
                let tree = self.trees.get(id);
                let is_same_tree = finished.tree.as_ref().map(Arc::as_ptr) == tree.map(Arc::as_ptr);
                if finished.verdict != verdict || !is_same_tree {
                    finished.verdict = verdict;
                    finished.tree = tree.cloned();
                    exchange.version += 1;
                }
            }
        }
    }
}

impl FinishedCalls {
    fn of(exchanges: &Exchanges) -> Self {
        let mut live_calls = HashMap::new();
        let mut calls = Self::default();
        for (id, exchange) in exchanges {
            let number = exchange.place.map_or_else(
                || {
                    let count = live_calls.entry(&exchange.label).or_insert(0);
                    *count += 1;
                    *count
                },
                |place| place.number,
            );
            if let Some(finished) = &exchange.finished {
                calls.runs.push((*id, finished.run.clone()));
                calls.places.push(SavedCall {
                    source: exchange.label.as_str().into(),
                    number,
                    summary: finished.run.details.summary.clone(),
                });
            }
        }
        calls
    }

    /// Returns copies of the runs, with what they show together.
    fn judge(&self, extent: Extent, options: &Arc<Options>) -> Vec<Run> {
        let mut runs: Vec<_> = self.runs.iter().map(|(_, run)| Run::clone(run)).collect();
        for (index, finding) in find_in_saved(&self.places, extent, options) {
            runs[index].add_finding(finding);
        }
        TraceJudge::new(options.clone()).judge(&mut runs);
        runs
    }
}
