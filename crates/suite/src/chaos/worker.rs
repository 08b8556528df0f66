//! Runs the trials of one variant, on one or more copies of its services.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::PathBuf;

use a2alab_chaos::Fault;
use a2alab_chaos::report::Level;
use a2alab_runner::Problem;
use futures_util::future::try_join_all;

use super::plan::VariantPlan;
use super::trial::PlayedTrial;
use super::untouched::new_attempt;
use super::{ChaosEvent, ChaosRunner, Results, result, stalls};
use crate::attempt::Checks;
use crate::variant_run::VariantRun;

/// How many stalls are waited out at once. More could use up an agent's connections.
const MAX_STALLS_AT_ONCE: usize = 8;

/// Takes trials from the queue, and runs them on services of its own.
struct Worker<'a, 'variant> {
    runner: &'a ChaosRunner<'a>,
    plan: &'a VariantPlan<'variant>,
    /// Each item is the indexes of the trials to run at once.
    queue: &'a RefCell<VecDeque<Vec<usize>>>,
    results: &'a RefCell<Results>,
}

pub(super) async fn run_trials(
    runner: &ChaosRunner<'_>,
    plan: &VariantPlan<'_>,
    results: &RefCell<Results>,
) -> Result<(), Problem> {
    let can_overlap = |trial: &usize| {
        let spec = plan.spec(*trial);
        let restarts = spec
            .untouched
            .case
            .steps
            .iter()
            .any(|step| step.restart.is_some());
        spec.fault == Fault::Stall && !plan.remembers && !restarts
    };
    let (stalls, others): (Vec<_>, Vec<_>) = (0..plan.trials.len()).partition(can_overlap);
    let mut queue: VecDeque<_> = others.into_iter().map(|trial| vec![trial]).collect();
    let copies = copies(runner, plan, results).min(queue.len() + 1);
    for batch in stalls.chunks(MAX_STALLS_AT_ONCE) {
        // Stalls leave the services in need of a restart, so they go last unless others can go on.
        let place = if copies > 1 { 0 } else { queue.len() };
        queue.insert(place, batch.to_vec());
    }
    let worker = Worker {
        runner,
        plan,
        queue: &RefCell::new(queue),
        results,
    };
    try_join_all((0..copies).map(|_| worker.run())).await?;
    plan.stop_services().await;
    Ok(())
}

/// Returns how many copies of the services may run at once.
fn copies(runner: &ChaosRunner<'_>, plan: &VariantPlan<'_>, results: &RefCell<Results>) -> usize {
    let suite = plan.variant.suite;
    let variables = suite.variables(plan.variant.matrix);
    let can_be_copied = suite.agent_service(&variables).is_some()
        && suite
            .file
            .services
            .values()
            .all(|service| service.port.is_none());
    if runner.jobs > 1 && !can_be_copied {
        let note = "--jobs has no effect, since the agent or another service has a fixed address";
        runner.note(results, note.to_owned());
    }
    if can_be_copied { runner.jobs } else { 1 }
}

impl Worker<'_, '_> {
    async fn run(&self) -> Result<(), Problem> {
        let mut services = self.plan.idle_services.take();
        while let Some(trials) = self.next_trials() {
            let run = match services.take() {
                Some(run) => run,
                None => self.plan.start_services(self.runner).await?,
            };
            let needs_a_restart = match trials[..] {
                [trial] => self.run_one(&run, trial).await?,
                _ => self.run_stalls(&run, &trials).await?,
            };
            if !needs_a_restart && !self.plan.remembers {
                services = Some(run);
            }
        }
        if let Some(run) = services {
            run.stop().await;
        }
        Ok(())
    }

    fn next_trials(&self) -> Option<Vec<usize>> {
        let next = self.queue.borrow_mut().pop_front();
        next.filter(|_| !self.runner.interrupt.is_set())
    }

    /// Returns whether the services need a restart.
    async fn run_one(&self, run: &VariantRun<'_>, trial: usize) -> Result<bool, Problem> {
        let spec = self.plan.spec(trial);
        let mut attempt = new_attempt(
            run,
            spec.untouched.case,
            &self.capture_of(trial),
            true,
            Checks::None,
            Some(spec.turn()),
        )?;
        let played = spec.play(run, &mut attempt, self.plan.remembers).await?;
        attempt.finish()?;
        self.report(run, trial, &played);
        Ok(played.needs_a_restart)
    }

    /// Returns whether the services need a restart.
    async fn run_stalls(&self, run: &VariantRun<'_>, trials: &[usize]) -> Result<bool, Problem> {
        let specs: Vec<_> = trials
            .iter()
            .map(|trial| (self.plan.spec(*trial), self.capture_of(*trial)))
            .collect();
        let mut needs_a_restart = false;
        for (trial, played) in trials.iter().zip(stalls::play_together(run, &specs).await?) {
            needs_a_restart |= played.as_ref().is_none_or(|played| played.needs_a_restart);
            match played {
                Some(played) => self.report(run, *trial, &played),
                None => {
                    _ = std::fs::remove_file(self.capture_of(*trial));
                    self.queue.borrow_mut().push_back(vec![*trial]);
                }
            }
        }
        Ok(needs_a_restart)
    }

    fn capture_of(&self, trial: usize) -> PathBuf {
        let spec = self.plan.spec(trial);
        let stem = self.plan.variant.suite.capture_stem(&spec.untouched.title);
        let name = format!(
            "{stem}.{}-{}.{}.jsonl",
            spec.call.service(),
            spec.call.number,
            spec.fault
        );
        self.plan.folder.join(name)
    }

    fn report(&self, run: &VariantRun<'_>, index: usize, played: &PlayedTrial) {
        // A trial that Ctrl-C has cut short shows nothing.
        if self.runner.interrupt.is_set() {
            return;
        }
        let mut trial = result::of_trial(run, self.plan.spec(index), played);
        trial.command = (self.runner.command_for)(&trial);
        let capture = self.capture_of(index);
        if self.runner.keeps_all || trial.level >= Level::Warning {
            trial.capture = Some(capture.display().to_string());
        } else {
            _ = std::fs::remove_file(capture);
        }
        let results = &mut *self.results.borrow_mut();
        (self.runner.on_event)(ChaosEvent::Tried {
            trial: &trial,
            done: results.places.len() + 1,
            total: results.total,
        });
        results.places.push((self.plan.index, index));
        results.report.trials.push(trial);
    }
}
