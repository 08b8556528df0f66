//! Runs the cases of one variant untouched, and lists their trials.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::sync::Arc;

use a2alab_capture::CaseTag;
use a2alab_chaos::report::{ChaosCall, ChaosCase};
use a2alab_chaos::{BreakableCall, Fault, ReplayedServices, Tape};
use a2alab_replay::Recorder;
use a2alab_runner::{Exit, Problem};

use super::trial::TrialSpec;
use super::untouched::UntouchedCase;
use super::{ChaosEvent, ChaosRunner, Results};
use crate::attempt::Checks;
use crate::file::{Case, Located};
use crate::report::Mismatch;
use crate::variant_run::{Variant, VariantRun};

const NO_CALLS: &str =
    "it made no call to a model, a tool or a peer through a tap, so there is nothing to break";

/// The trials of one variant, and what they need.
pub(super) struct VariantPlan<'a> {
    pub variant: Variant<'a>,
    /// Its place among the variants.
    pub index: usize,
    pub folder: PathBuf,
    tape: Tape,
    cases: Vec<PlannedCase<'a>>,
    pub trials: Vec<PlannedTrial>,
    /// The services remember earlier conversations, so each trial needs new ones.
    pub remembers: bool,
    /// Services that are up, and fit for a trial.
    pub idle_services: RefCell<Option<VariantRun<'a>>>,
    starts: Cell<usize>,
}

struct PlannedCase<'a> {
    untouched: UntouchedCase<'a>,
    calls: Vec<BreakableCall>,
    failure: Option<(String, Exit)>,
}

/// A trial, by the indexes of its case and its call.
pub(super) struct PlannedTrial {
    case: usize,
    call: usize,
    pub fault: Fault,
}

impl<'a> VariantPlan<'a> {
    /// Runs the cases untouched, and adds them to `results`.
    pub async fn make(
        runner: &ChaosRunner<'_>,
        variant: Variant<'a>,
        index: usize,
        folder: PathBuf,
        results: &RefCell<Results>,
    ) -> Result<Self, Problem> {
        let mut plan = Self {
            variant,
            index,
            folder,
            tape: Tape::new(Vec::new(), Default::default()),
            cases: Vec::new(),
            trials: Vec::new(),
            remembers: false,
            idle_services: RefCell::default(),
            starts: Cell::default(),
        };
        let mut cases = variant
            .suite
            .selected_cases(variant.matrix, runner.selection.filter);
        cases.retain(|case| {
            case.inject.is_none() && case.known_failure.is_none() && case.chaos != Some(false)
        });
        if cases.is_empty() {
            return Ok(plan);
        }
        let run = plan.record(runner, &cases).await?;
        plan.rehearse(runner, run).await?;
        if runner.interrupt.is_set() {
            return Err(Problem::interrupted());
        }
        if plan.remembers && plan.cases.iter().any(|case| case.failure.is_none()) {
            let note = "a second untouched run went otherwise than the first, as if the agent remembered it, so the services are started anew for each trial";
            runner.note(results, note.to_owned());
        }
        plan.choose_trials(runner);
        for case in &plan.cases {
            let reported = plan.report_of(case);
            (runner.on_event)(ChaosEvent::Untouched(&reported));
            let results = &mut *results.borrow_mut();
            results.report.cases.push(reported);
            results.exit = results.exit.max(
                case.failure
                    .as_ref()
                    .map_or(Exit::Passed, |(_, exit)| *exit),
            );
        }
        Ok(plan)
    }

    /// Plays each case against the real services, or their recordings, and keeps the calls.
    async fn record(
        &mut self,
        runner: &ChaosRunner<'_>,
        cases: &[&'a Located<Case>],
    ) -> Result<VariantRun<'a>, Problem> {
        let recorder = Arc::<Recorder>::default();
        let run = self.prepare(runner).await?;
        run.trial_taps.record(recorder.clone());
        start(&run).await?;
        for case in cases {
            let title = run.variant.title(&case.name);
            recorder.set_case(CaseTag {
                name: title.clone(),
                ..CaseTag::default()
            });
            run.recordings.begin_case(&title);
            let capture = self
                .folder
                .join(format!("{}.jsonl", run.suite.capture_stem(&title)));
            let (untouched, step_failures) =
                UntouchedCase::play(&run, case, Checks::All, &capture).await?;
            let mut failures = run.recordings.take_misses();
            failures.extend(step_failures);
            run.recordings.end_case(&title, failures.is_empty());
            let failure = failures.first().map(|first| {
                let text = format!(
                    "its untouched run failed: {}; its capture is {}",
                    first.described(),
                    capture.display()
                );
                (run.masked(&text), first.exit)
            });
            if failure.is_none() && !runner.keeps_all {
                _ = std::fs::remove_file(capture);
            }
            self.cases.push(PlannedCase {
                untouched,
                calls: Vec::new(),
                failure,
            });
        }
        self.tape = Tape::new(recorder.calls(), run.matching.clone());
        for case in self.cases.iter_mut().filter(|case| case.failure.is_none()) {
            case.calls = self.tape.breakable_calls(&case.untouched.title);
            if case.calls.is_empty() {
                case.failure = Some((NO_CALLS.to_owned(), Exit::Failed));
            }
        }
        Ok(run)
    }

    /// Plays each case on the replay with no fault. One that fails so would fail every trial.
    async fn rehearse(
        &mut self,
        runner: &ChaosRunner<'_>,
        run: VariantRun<'a>,
    ) -> Result<(), Problem> {
        self.switch_to_replay(&run);
        let mut doubtful = Vec::new();
        for (index, case) in self
            .cases
            .iter()
            .enumerate()
            .filter(|(_, case)| case.failure.is_none())
        {
            let again = case.untouched.repeat(&run, None).await?;
            let has_failed = again.failure.is_some() || again.new_request.is_some();
            self.remembers |= has_failed || again.has_another_shape;
            if has_failed {
                doubtful.push(index);
            }
        }
        if self.remembers {
            run.stop().await;
        } else {
            self.idle_services.replace(Some(run));
        }
        for index in doubtful {
            let run = self.start_services(runner).await?;
            let again = self.cases[index].untouched.repeat(&run, None).await?;
            let advice = |miss| {
                format!("{miss}\nIf that changes by itself, name it in `ignore`, or with --ignore")
            };
            if let Some(cause) = again.new_request.map(advice).or(again.failure) {
                let text = format!("its untouched run cannot be replayed: {cause}");
                self.cases[index].failure = Some((run.masked(&text), Exit::Failed));
            }
        }
        Ok(())
    }

    fn choose_trials(&mut self, runner: &ChaosRunner<'_>) {
        let selection = runner.selection;
        for (case, planned) in self
            .cases
            .iter()
            .enumerate()
            .filter(|(_, case)| case.failure.is_none())
        {
            for (call, breakable) in planned.calls.iter().enumerate() {
                let services = selection.services;
                let is_chosen = (services.is_empty()
                    || services.iter().any(|name| name == breakable.service()))
                    && selection
                        .call
                        .is_none_or(|number| number == breakable.number);
                let mut faults = if is_chosen {
                    breakable.faults()
                } else {
                    Vec::new()
                };
                faults.retain(|fault| {
                    selection.faults.is_empty() || selection.faults.contains(fault)
                });
                self.trials
                    .extend(
                        faults
                            .into_iter()
                            .map(|fault| PlannedTrial { case, call, fault }),
                    );
            }
        }
    }

    fn report_of(&self, case: &PlannedCase<'_>) -> ChaosCase {
        let suite = self.variant.suite;
        let call = |call: &BreakableCall| ChaosCall {
            service: call.service().to_owned(),
            call: call.number,
            caller: call.recorded.request.caller.clone().unwrap_or_default(),
            asked: call.described(),
        };
        ChaosCase {
            suite: suite.path.display().to_string(),
            line: suite.has_a_file.then_some(case.untouched.case.line),
            case: case.untouched.title.clone(),
            calls: case.calls.iter().map(call).collect(),
            failure: case.failure.as_ref().map(|(text, _)| text.clone()),
        }
    }

    pub fn spec(&self, trial: usize) -> TrialSpec<'_> {
        let PlannedTrial { case, call, fault } = self.trials[trial];
        TrialSpec {
            untouched: &self.cases[case].untouched,
            call: &self.cases[case].calls[call],
            fault,
        }
    }

    async fn prepare(&self, runner: &ChaosRunner<'_>) -> Result<VariantRun<'a>, Problem> {
        self.starts.set(self.starts.get() + 1);
        let folder = self.folder.join(format!("start-{}", self.starts.get()));
        VariantRun::prepare(
            self.variant,
            &folder,
            &runner.reach,
            true,
            &runner.interrupt,
        )
        .await
    }

    fn switch_to_replay(&self, run: &VariantRun<'_>) {
        let replayed = ReplayedServices {
            names: run.suite.leaf_services(&run.services.variables),
            keeps_sessions: false,
        };
        run.trial_taps.replay(&self.tape, &replayed);
    }

    /// Starts the services anew, with empty homes, on the replay.
    pub async fn start_services(
        &self,
        runner: &ChaosRunner<'_>,
    ) -> Result<VariantRun<'a>, Problem> {
        let run = self.prepare(runner).await?;
        self.switch_to_replay(&run);
        start(&run).await?;
        Ok(run)
    }

    pub async fn stop_services(&self) {
        if let Some(run) = self.idle_services.take() {
            run.stop().await;
        }
    }
}

/// Starts the services. If one fails, the error quotes the end of each one's output.
async fn start(run: &VariantRun<'_>) -> Result<(), Problem> {
    let failures = run.start().await;
    if failures.is_empty() {
        return Ok(());
    }
    let mut lines: Vec<_> = failures.iter().map(Mismatch::described).collect();
    for log in run.services.logs() {
        lines.extend(
            log.tail
                .lines()
                .map(|line| format!("  {} | {line}", log.service)),
        );
    }
    let help = "try the service's command by itself; it must stay in the foreground";
    Err(Problem::new(run.masked(&lines.join("\n")), help).with_exit(Exit::Unreachable))
}
