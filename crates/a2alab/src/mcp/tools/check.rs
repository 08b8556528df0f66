//! The `check_capture` tool.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use a2alab_check::calls::judge_saved;
use a2alab_check::report::Run;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Problem, saved};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mcp::context::ToolContext;
use crate::mcp::tool::ToolDefinition;

/// Judges saved A2A traffic, and sends nothing. It reads an a2alab capture, a folder of them from
/// `a2alab proxy --save`, the output of `curl -N`, or a HAR file.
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
    /// One for each exchange: those that failed, then those with other findings, then the rest.
    runs: Vec<JudgedRun>,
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
        for file in &saved::files_in(&self.path)? {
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
        let mut runs: Vec<_> = runs.into_iter().map(JudgedRun::from).collect();
        runs.sort_by_key(|judged| (judged.passed, judged.run.findings.is_empty()));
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
            runs,
        })
    }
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
