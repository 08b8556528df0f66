//! Runs each case untouched, and then once for each call and each fault that fits it.

mod injection;
mod plan;
mod result;
mod stalls;
mod trial;
mod untouched;
mod worker;

use std::cell::RefCell;
use std::path::Path;

use a2alab_chaos::Fault;
use a2alab_chaos::report::{ChaosCase, ChaosReport, Trial};
use a2alab_http::Settings;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Exit, Problem};
pub(crate) use injection::play_with_injection;
use plan::VariantPlan;

use crate::variant_run::Variant;

/// Which trials to run. An empty list leaves out none.
#[derive(Clone, Copy, Default)]
pub struct TrialSelection<'a> {
    /// Words of the cases' titles.
    pub filter: &'a [String],
    pub faults: &'a [Fault],
    pub services: &'a [String],
    /// The number of the call among a case's calls to its service.
    pub call: Option<usize>,
}

/// How a run is getting on.
pub enum ChaosEvent<'a> {
    /// A case has run untouched.
    Untouched(&'a ChaosCase),
    /// All cases have, and there are to be this many trials.
    Planned {
        trials: usize,
    },
    Tried {
        trial: &'a Trial,
        done: usize,
        total: usize,
    },
    Note(&'a str),
}

/// Runs trials with the command line's settings.
pub struct ChaosRunner<'a> {
    /// How agents are reached. Each suite supplies its own address.
    pub reach: Settings,
    pub selection: TrialSelection<'a>,
    /// How many copies of a suite's services run trials at once.
    pub jobs: usize,
    /// Whether the captures of trials that pass are kept too.
    pub keeps_all: bool,
    /// Returns the command that runs one trial alone.
    pub command_for: &'a dyn Fn(&Trial) -> String,
    pub on_event: &'a dyn Fn(ChaosEvent<'_>),
    pub interrupt: Interrupt,
}

/// The results so far, which outlast an interrupt or an error.
#[derive(Default)]
struct Results {
    report: ChaosReport,
    /// The place of each of the report's trials in the plan.
    places: Vec<(usize, usize)>,
    total: usize,
    /// The worst exit code that an untouched run has called for.
    exit: Exit,
}

impl ChaosRunner<'_> {
    /// Runs the variants, with their logs and captures under `work`. Also returns the exit code, and
    /// the problem that cut the run short, if one did.
    pub async fn run(
        &self,
        variants: &[Variant<'_>],
        work: &Path,
    ) -> (ChaosReport, Exit, Option<Problem>) {
        let results = RefCell::<Results>::default();
        let running = self.run_all(variants, work, &results);
        let problem = self.interrupt.or_interrupted(running).await.err();
        let problem = problem.or_else(|| self.interrupt.is_set().then(Problem::interrupted));
        let Results {
            mut report,
            places,
            exit,
            ..
        } = results.into_inner();
        let mut placed: Vec<_> = places.into_iter().zip(report.trials).collect();
        placed.sort_by_key(|(place, _)| *place);
        report.trials = placed.into_iter().map(|(_, trial)| trial).collect();
        report.passed = problem.is_none() && report.holds();
        let exit = exit.max(Exit::passed_if(report.passed));
        (report, exit, problem)
    }

    async fn run_all(
        &self,
        variants: &[Variant<'_>],
        work: &Path,
        results: &RefCell<Results>,
    ) -> Result<(), Problem> {
        let mut plans = Vec::<VariantPlan<'_>>::new();
        for (index, variant) in variants.iter().enumerate() {
            // Only one variant's services run at a time, since they may have fixed ports.
            if let Some(earlier) = plans.last() {
                earlier.stop_services().await;
            }
            let folder = work.join((index + 1).to_string());
            plans.push(VariantPlan::make(self, *variant, index, folder, results).await?);
        }
        let total = plans.iter().map(|plan| plan.trials.len()).sum();
        results.borrow_mut().total = total;
        if total == 0 {
            return self.explain_no_trials(&results.borrow().report);
        }
        (self.on_event)(ChaosEvent::Planned { trials: total });
        // The last variant's services are still up.
        plans.rotate_right(1);
        for plan in &plans {
            worker::run_trials(self, plan, results).await?;
        }
        let notes = result::unneeded_acceptances(variants, &results.borrow().report.trials);
        for note in notes {
            self.note(results, note);
        }
        Ok(())
    }

    fn explain_no_trials(&self, report: &ChaosReport) -> Result<(), Problem> {
        if report.cases.iter().any(|case| case.failure.is_some()) {
            return Ok(());
        }
        let mut calls: Vec<_> = report
            .cases
            .iter()
            .flat_map(|case| &case.calls)
            .map(|call| call.label())
            .collect();
        calls.sort();
        calls.dedup();
        Err(if calls.is_empty() {
            Problem::new(
                "there is no case to try",
                "check --filter; a case with `inject`, `known_failure` or `chaos: false` is left out",
            )
        } else {
            Problem::new(
                "no trial matches --fault, --service and --call",
                format_args!(
                    "the calls are {}; not every fault fits every call",
                    calls.join(", ")
                ),
            )
        })
    }

    fn note(&self, results: &RefCell<Results>, text: String) {
        (self.on_event)(ChaosEvent::Note(&text));
        results.borrow_mut().report.notes.push(text);
    }
}
