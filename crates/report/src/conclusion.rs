//! Joins a result with its command's exit code, so that no format can pass where the command fails.

use a2alab_check::safe;
use a2alab_runner::{Exit, Problem};
use schemars::JsonSchema;
use serde::Serialize;

use crate::format::Format;
use crate::judged::Judged;
use crate::macros::put;
use crate::sheet::Sheet;
use crate::style::{ERROR, HELP};
use crate::view::View;
use crate::{html, json, junit, markdown, sarif, sheet};

/// A result that has a verdict, with how its command ends.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Concluded<T> {
    #[serde(flatten)]
    result: T,
    /// The command's exit code. It is left out if it is 0.
    #[serde(rename = "exit_code", skip_serializing_if = "is_passed")]
    #[serde(serialize_with = "serialize_exit")]
    #[schemars(with = "u8")]
    exit: Exit,
    /// What failed the command apart from the results above. It is left out if nothing did.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<ReportedProblem>,
}

/// An error that fails a command, such as an input that cannot be read.
#[derive(Debug, Serialize, JsonSchema)]
struct ReportedProblem {
    message: String,
    /// The next step.
    help: String,
}

fn is_passed(exit: &Exit) -> bool {
    *exit == Exit::Passed
}

fn serialize_exit<S: serde::Serializer>(exit: &Exit, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u8(*exit as u8)
}

impl<T: Judged> Concluded<T> {
    pub fn new(result: T, exit: Exit) -> Self {
        Self {
            result,
            exit,
            problems: Vec::new(),
        }
    }

    /// Adds a problem, which fails the command.
    pub fn add(&mut self, problem: &Problem) {
        // A report travels further than a terminal, so it quotes no file that was not understood.
        let message = problem.message_without_contents.as_ref();
        self.problems.push(ReportedProblem {
            message: a2alab_check::masked(message.unwrap_or(&problem.message)),
            help: problem.help.clone(),
        });
        self.exit = self.exit.max(problem.exit);
        self.result.mark_failed();
    }

    pub fn exit(&self) -> Exit {
        self.exit
    }

    pub fn result(&self) -> &T {
        &self.result
    }

    /// Renders the report. A result that has no such `format` is rendered as text.
    pub fn render(&self, format: Format, view: View) -> String {
        match format {
            Format::Text => self.text(view),
            Format::Json => json::to_string(self),
            Format::Markdown => markdown::render(&self.sheet()),
            Format::Html => html::render(&self.sheet()),
            Format::Junit => {
                let cases = self.result.junit_cases();
                let errors = self.errors(junit::has_failure(&cases));
                junit::document(cases, &errors)
            }
            Format::Sarif => {
                let mut log = self.result.sarif_log();
                log.errors.extend(self.errors(log.has_failure()));
                sarif::document(log, self.exit)
            }
        }
    }

    /// The last line of the text, if the result's own last line would mislead.
    pub fn closing_line(&self) -> String {
        if self.errors(self.result.has_failure()).is_empty() {
            return String::new();
        }
        format!("\n{ERROR}failed{ERROR:#}: {}\n", self.described_exit())
    }

    fn text(&self, view: View) -> String {
        let mut out = self.result.text(view);
        for problem in &self.problems {
            put!(
                out,
                "\n{ERROR}error{ERROR:#}: {}",
                safe::block(&problem.message)
            );
            put!(out, "{HELP}help{HELP:#}: {}", safe::line(&problem.help));
        }
        out + &self.closing_line()
    }

    fn sheet(&self) -> Sheet<'_> {
        let mut sheet = self.result.sheet();
        let errors = self.errors(sheet.has_failure());
        sheet::add_errors(&mut sheet, &errors, &self.described_exit());
        sheet
    }

    /// The errors that a format must add to the result: the problems, or else the exit code itself
    /// if the format `shows_failure` nowhere.
    fn errors(&self, shows_failure: bool) -> Vec<String> {
        if self.problems.is_empty() && self.exit != Exit::Passed && !shows_failure {
            return vec![self.described_exit()];
        }
        let describe = |problem: &ReportedProblem| format!("{}; {}", problem.message, problem.help);
        self.problems.iter().map(describe).collect()
    }

    fn described_exit(&self) -> String {
        format!("{} (exit code {})", self.exit.meaning(), self.exit as u8)
    }
}
