//! Gathers the requests on one side of a comparison, as `compare` does with a file.

use a2alab_check::compare::ComparedRequest;
use a2alab_check::playback::Playback;
use a2alab_runner::Problem;

use crate::exchange::StoredExchange;
use crate::id::Id;
use crate::state::{DashboardData, DashboardState};

/// What the page has chosen as A or as B.
#[derive(Clone, Copy)]
pub(crate) enum ComparedSide {
    /// A run, with the calls that it caused.
    Run(Id),
    File(Id),
}

impl ComparedSide {
    /// Judges its finished exchanges afresh, with their timelines.
    pub(super) fn requests(self, state: &DashboardState) -> Result<Vec<ComparedRequest>, Problem> {
        let saved: Vec<_> = state.read(|data| {
            let exchanges = data.exchanges.iter();
            let own = exchanges.filter(|(id, exchange)| {
                exchange.finished.is_some() && self.holds(data, **id, exchange)
            });
            own.map(|(_, exchange)| (exchange.records.clone(), exchange.source_notes.clone()))
                .collect()
        });
        if saved.is_empty() {
            return Err(Problem::new(
                "one side is no longer open, or has not finished",
                "choose another",
            ));
        }
        let runs = saved.into_iter().map(|(records, source_notes)| {
            let mut run = Playback::new(records, &state.options).run().clone();
            run.source_notes = source_notes;
            run
        });
        Ok(ComparedRequest::all(runs.collect(), &state.options))
    }

    fn holds(self, data: &DashboardData, id: Id, exchange: &StoredExchange) -> bool {
        match self {
            Self::File(file) => exchange.place.is_some_and(|place| place.file == file),
            Self::Run(run) => {
                let finished = data
                    .exchanges
                    .get(&run)
                    .and_then(|root| root.finished.as_ref());
                let tree = finished.and_then(|finished| finished.tree.as_ref());
                id == run
                    || tree
                        .is_some_and(|tree| tree.root().id == run && tree.position_of(id).is_some())
            }
        }
    }
}
