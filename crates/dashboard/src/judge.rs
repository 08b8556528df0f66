//! Judges the finished exchanges together, as `check` does with a folder of them.

use std::collections::HashMap;
use std::sync::Arc;

use a2alab_check::Options;
use a2alab_check::calls::{Extent, SavedCall, find_in_saved};
use a2alab_check::report::Run;
use a2alab_check::traces::{Trace, TraceJudge};

use crate::call_tree::CallTree;
use crate::id::Id;
use crate::state::{DashboardData, DashboardState};
use crate::verdict::Verdict;

/// Remembers what it last judged, so that a stream that only grows costs nothing.
#[derive(Default)]
pub(crate) struct JointJudge {
    judged: Vec<(Id, Arc<Run>)>,
    /// The tree that each run is in. One that has not changed keeps its allocation.
    trees: HashMap<Id, Arc<CallTree>>,
}

/// The finished exchanges, taken out of the state so that judging them blocks no stream.
#[derive(Default)]
struct FinishedCalls {
    runs: Vec<(Id, Arc<Run>)>,
    /// The place of each of `runs` in its file.
    places: Vec<SavedCall>,
}

impl JointJudge {
    /// Judges again if an exchange has ended or gone. Each one whose verdict or tree changes gets a
    /// new version.
    pub fn refresh(&mut self, state: &DashboardState) {
        if state.read(|data| self.is_current(data)) {
            return;
        }
        let (calls, extent) = state.read(|data| (FinishedCalls::of(data), extent_of(data)));
        let ids: Vec<_> = calls.runs.iter().map(|(id, _)| *id).collect();
        let runs = calls.judge(extent, &state.options);
        self.trees = self.trees_of(&runs, &ids);
        let verdict_of = |(index, run): (usize, &Run)| {
            Verdict::of(run, |other| (other != index).then(|| ids[other]))
        };
        let verdicts: Vec<_> = runs.iter().enumerate().map(verdict_of).collect();
        self.judged = calls.runs;
        state.update(|data| self.store(verdicts, data));
    }

    fn is_current(&self, data: &DashboardData) -> bool {
        let finished = data.exchanges.iter().filter_map(|(id, exchange)| {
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

    fn store(&self, verdicts: Vec<Verdict>, data: &mut DashboardData) {
        for ((id, run), verdict) in self.judged.iter().zip(verdicts) {
            // It may have been closed or read again in the meantime.
            if let Some(exchange) = data.exchanges.get_mut(id)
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
    fn of(data: &DashboardData) -> Self {
        let mut live_calls = HashMap::new();
        let mut calls = Self::default();
        for (id, exchange) in &data.exchanges {
            let (source, number) = exchange.place.clone().unwrap_or_else(|| {
                let count = live_calls.entry(&exchange.label).or_insert(0);
                *count += 1;
                (exchange.label.as_str().into(), *count)
            });
            if let Some(finished) = &exchange.finished {
                calls.runs.push((*id, finished.run.clone()));
                calls.places.push(SavedCall {
                    source,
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

fn extent_of(data: &DashboardData) -> Extent {
    if data.folders.is_empty() {
        Extent::Selection
    } else {
        Extent::Whole
    }
}
