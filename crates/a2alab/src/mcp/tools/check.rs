use std::path::{Path, PathBuf};
use std::sync::Arc;

use a2alab_check::report::Run;
use a2alab_runner::signals::Interrupt;
use a2alab_runner::{Problem, saved};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mcp::Desk;
use crate::mcp::tool::Job;

/// Judges saved A2A traffic, and sends nothing. It reads an a2alab capture, a folder of them from
/// `a2alab proxy --save`, the output of `curl -N`, or a HAR file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    /// A file or a folder.
    path: PathBuf,
}

#[derive(Serialize, JsonSchema)]
pub struct Checked {
    /// Every run passed, and every file could be read.
    passed: bool,
    total_runs: usize,
    failed_runs: usize,
    /// Why files of the folder were not read to their end.
    unreadable: Vec<String>,
    /// One for each exchange: those that failed, then those with other findings, then the rest.
    runs: Vec<Judged>,
}

#[derive(Serialize, JsonSchema)]
pub struct Judged {
    /// No finding is an error, and the exchange ran its course.
    passed: bool,
    #[serde(flatten)]
    run: Run,
    /// What the agent sent, around each fault.
    evidence: Vec<Evidence>,
}

#[derive(Serialize, JsonSchema)]
struct Evidence {
    rule: &'static str,
    text: String,
}

impl Job for Check {
    const NAME: &str = "check_capture";
    const TITLE: &str = "Check saved A2A traffic";
    const IS_READ_ONLY: bool = true;
    type Output = Checked;

    async fn run(self, desk: &Desk, interrupt: &Interrupt) -> Result<Checked, Problem> {
        let (mut runs, mut problems) = (Vec::new(), Vec::new());
        for file in saved::files_in(&self.path)?
            .iter()
            .take_while(|_| !interrupt.is_set())
        {
            let (read, problem) = judge(file, desk);
            runs.extend(read.into_iter().map(Judged::from));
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
        runs.sort_by_key(|judged| (judged.passed, judged.run.findings.is_empty()));
        let failed_runs = runs.iter().filter(|judged| !judged.passed).count();
        let unreadable: Vec<_> = problems
            .into_iter()
            .map(|problem| problem.message)
            .collect();
        let passed = failed_runs == 0 && unreadable.is_empty();
        Ok(Checked {
            passed,
            total_runs: runs.len(),
            failed_runs,
            unreadable,
            runs,
        })
    }
}

/// A model names the file. So it may not be standard input or a device, and only traffic is quoted.
pub fn judge(path: &Path, desk: &Desk) -> (Vec<Run>, Option<Problem>) {
    if path == "-" || path.metadata().is_ok_and(|it| !it.is_file()) {
        let problem = Problem::new(
            format_args!("{} is not a regular file", path.display()),
            "name a capture",
        );
        return (Vec::new(), Some(problem));
    }
    let (runs, problem) = saved::judge(path, &Arc::new(desk.options.clone()));
    (runs, problem.map(Problem::without_quotes))
}

impl From<Run> for Judged {
    fn from(run: Run) -> Self {
        let evidence = run.findings.iter().filter_map(|finding| {
            Some(Evidence {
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
