//! The `check_capture` tool.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use a2alab_check::calls::judge_saved;
use a2alab_check::report::Run;
use a2alab_check::traces::Trace;
use a2alab_report::sheet::TracePicture;
use a2alab_report::{View, text};
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Problem, saved};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mcp::context::ToolContext;
use crate::mcp::tool::ToolDefinition;

/// A narrow tree has short bars, which say little to an LLM.
const TREE_VIEW: View = View {
    columns: Some(60),
    verbose: false,
};

/// Judges saved A2A traffic, and sends nothing. It reads an a2alab capture, a folder of them from
/// `a2alab proxy --save`, the output of `curl -N`, or a HAR file. Calls that passed taps are joined
/// into traces, and each finding names the service in which its fault began.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckCapture {
    /// A file or a folder.
    path: PathBuf,
}

/// The verdicts on saved traffic.
#[derive(Serialize, JsonSchema)]
pub struct CheckOutput {
    /// Every run passed, and every file could be read.
    passed: bool,
    total_runs: usize,
    failed_runs: usize,
    /// Why files of the folder were not read to their end.
    unreadable: Vec<String>,
    /// One for each request that caused calls, if it or any of them failed.
    failed_traces: Vec<FailedTrace>,
    /// One for each exchange: those that failed, then those with other findings, then the rest. A
    /// run's `parent` is an index into this list, and always comes before it.
    runs: Vec<JudgedRun>,
}

/// A request with the calls that it caused.
#[derive(Serialize, JsonSchema)]
struct FailedTrace {
    /// The index in `runs` of the request.
    run: usize,
    /// A line for each call, with its service, outcome, time and findings.
    tree: String,
}

/// A run with its verdict and the evidence for its findings.
#[derive(Serialize, JsonSchema)]
pub struct JudgedRun {
    /// No finding is an error, and the exchange ran its course.
    passed: bool,
    #[serde(flatten)]
    run: Run,
    /// What the agent sent, around each fault.
    evidence: Vec<FindingEvidence>,
}

#[derive(Serialize, JsonSchema)]
struct FindingEvidence {
    rule: &'static str,
    text: String,
}

impl ToolDefinition for CheckCapture {
    const NAME: &str = "check_capture";
    const TITLE: &str = "Check saved A2A traffic";
    const IS_READ_ONLY: bool = true;
    type Output = CheckOutput;

    async fn run(
        self,
        context: &ToolContext,
        interrupt: &Interrupt,
    ) -> Result<CheckOutput, Problem> {
        let mut runs = Vec::new();
        let mut problems = Vec::new();
        for file in &saved::judgeable_files(&self.path)? {
            if interrupt.is_set() {
                break;
            }
            let (read, problem) = judge_untrusted_path(file, context);
            runs.extend(read);
            problems.extend(problem);
        }
        if runs.is_empty() {
            let empty = || {
                Problem::new(
                    format_args!("{} is empty", self.path.display()),
                    "record a call first",
                )
            };
            return Err(problems.into_iter().next().unwrap_or_else(empty));
        }
        let extent = saved::extent_of(&[self.path]);
        judge_saved(&mut runs, extent, &Arc::new(context.options.clone()));
        let places = places_of(&runs);
        let failed_traces = failed_traces(&runs, &places);
        let runs = reordered(runs, &places);
        let failed_runs = runs.iter().filter(|judged| !judged.passed).count();
        let unreadable: Vec<_> = problems
            .into_iter()
            .map(|problem| problem.message)
            .collect();
        let passed = failed_runs == 0 && unreadable.is_empty();
        Ok(CheckOutput {
            passed,
            total_runs: runs.len(),
            failed_runs,
            unreadable,
            failed_traces,
            runs,
        })
    }
}

/// Returns the place of each run in the result. A long list is cut at its end, so the worst come
/// first, each after the calls that led to it.
fn places_of(runs: &[Run]) -> Vec<usize> {
    let rank = |run: &Run| (run.passed(), run.findings.is_empty());
    let ancestors = |index: usize| std::iter::successors(runs[index].parent, |up| runs[*up].parent);
    let mut ranks: Vec<_> = runs.iter().map(rank).collect();
    for (index, run) in runs.iter().enumerate() {
        for ancestor in ancestors(index) {
            ranks[ancestor] = ranks[ancestor].min(rank(run));
        }
    }
    let mut order: Vec<_> = (0..runs.len()).collect();
    order.sort_by_cached_key(|index| {
        let root = ancestors(*index).last().unwrap_or(*index);
        (ranks[*index], root, ancestors(*index).count())
    });
    let mut places = vec![0; runs.len()];
    for (place, index) in order.into_iter().enumerate() {
        places[index] = place;
    }
    places
}

fn failed_traces(runs: &[Run], places: &[usize]) -> Vec<FailedTrace> {
    let draw = |trace: &Trace<'_>| FailedTrace {
        run: places[trace.rows[0].index],
        tree: text::plain(&text::trace::draw(
            &TracePicture::of(trace, false),
            TREE_VIEW,
        )),
    };
    let traces = Trace::all(runs);
    let failed = traces.iter().filter(|trace| !trace.passed());
    failed.map(draw).collect()
}

/// Moves each run to its place, and points its `parent` at the parent's.
fn reordered(runs: Vec<Run>, places: &[usize]) -> Vec<JudgedRun> {
    let mut placed: Vec<_> = places.iter().zip(runs).collect();
    placed.sort_by_key(|(place, _)| **place);
    let judged = placed.into_iter().map(|(_, mut run)| {
        run.parent = run.parent.map(|parent| places[parent]);
        JudgedRun::from(run)
    });
    judged.collect()
}

/// Judges a file that the LLM named. That name is untrusted, so standard input and devices are
/// refused, and nothing is quoted from a file that is not traffic.
pub fn judge_untrusted_path(path: &Path, context: &ToolContext) -> (Vec<Run>, Option<Problem>) {
    if path == "-" || path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        let problem = Problem::new(
            format_args!("{} is not a regular file", path.display()),
            "name a capture",
        );
        return (Vec::new(), Some(problem));
    }
    let (runs, problem) = saved::judge(path, &Arc::new(context.options.clone()));
    (runs, problem.map(Problem::without_file_contents))
}

impl From<Run> for JudgedRun {
    fn from(run: Run) -> Self {
        let evidence = run.findings.iter().filter_map(|finding| {
            Some(FindingEvidence {
                rule: finding.rule,
                text: finding.excerpts.first()?.text.clone(),
            })
        });
        Self {
            passed: run.passed(),
            evidence: evidence.collect(),
            run,
        }
    }
}
