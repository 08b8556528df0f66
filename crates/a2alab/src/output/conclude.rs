//! Writes the reports of a command that has a verdict, so that each agrees with the exit code.

use std::io::Write;
use std::path::{Path, PathBuf};

use a2alab_client::whole_file;
use a2alab_report::{Concluded, Format, Judged, NoResult, View};
use a2alab_runner::{Exit, Problem, signals};

use super::{Outputs, ReportFile, earlier};
use crate::console::print_problem;

/// How much of a text report goes to standard output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TextReport {
    Whole,
    /// The command has printed its result as it went, so at most a closing line is missing.
    AlreadyPrinted,
    /// The command prints something else in its place.
    Omitted,
}

impl Outputs {
    /// Prints `problems`, writes every report, and returns the exit code that the reports give.
    ///
    /// `exit` is the code for `result`. A report that cannot be written is a problem too, which the
    /// other reports then show.
    pub fn conclude(
        &self,
        result: impl Judged,
        exit: Exit,
        problems: impl IntoIterator<Item = Problem>,
        text: TextReport,
    ) -> Exit {
        let mut writer = ReportWriter {
            report: Concluded::new(result, exit),
            files: self.files.iter().collect(),
            view: self.file_view(),
            unprinted: Vec::new(),
        };
        for problem in problems {
            writer.add(problem);
        }
        writer.write_files();
        let printed = writer.print(self, text);
        writer.add_if_failed(printed);
        if let Some(path) = &self.step_summary {
            let appended = append_summary(path, &writer.report);
            writer.add_if_failed(appended);
        }
        writer.print_problems();
        writer.report.exit()
    }
}

/// A report, and the files that must follow it if it changes.
struct ReportWriter<'a, T> {
    report: Concluded<T>,
    files: Vec<&'a ReportFile>,
    view: View,
    unprinted: Vec<Problem>,
}

impl<T: Judged> ReportWriter<'_, T> {
    fn add(&mut self, problem: Problem) {
        self.report.add(&problem);
        self.unprinted.push(problem);
    }

    fn add_if_failed(&mut self, written: Result<(), Problem>) {
        if let Err(problem) = written {
            self.add(problem);
            self.write_files();
        }
    }

    /// Writes every file. If any fails, the others are written again to say so.
    fn write_files(&mut self) {
        let mut failures = Vec::new();
        for file in std::mem::take(&mut self.files) {
            // A pipe may block, and what went into it cannot be taken back.
            let is_replaceable = !whole_file::is_stream(&file.path);
            let _delay = is_replaceable.then(signals::delay_exit);
            match write_report(file, &self.report, self.view) {
                Ok(()) if is_replaceable => self.files.push(file),
                Ok(()) => {}
                Err(problem) => failures.push(problem),
            }
        }
        if failures.is_empty() {
            return;
        }
        for problem in failures {
            self.add(problem);
        }
        self.write_files();
    }

    fn print(&mut self, outputs: &Outputs, text: TextReport) -> Result<(), Problem> {
        let mut console = outputs.report_console();
        let view = console.view(outputs.verbose);
        if outputs.stdout != Format::Text {
            console.write(&self.report.render(outputs.stdout, view));
        } else if text != TextReport::Omitted {
            if text == TextReport::Whole {
                console.write(&self.report.result().text(view));
            }
            self.print_problems();
            console.write(&self.report.closing_line());
        }
        console.finish()
    }

    fn print_problems(&mut self) {
        for problem in self.unprinted.drain(..) {
            print_problem(&problem);
        }
    }
}

/// Writes the report of a `command` that `problem` stopped before it had a result. Returns what
/// could not be written.
pub fn report_no_result<'a>(
    command: &str,
    problem: &Problem,
    files: impl IntoIterator<Item = &'a ReportFile>,
    step_summary: Option<&Path>,
) -> Vec<Problem> {
    let mut report = Concluded::new(NoResult::of(command), problem.exit);
    report.add(problem);
    let mut failures = Vec::new();
    for file in files {
        failures.extend(write_report(file, &report, PLAIN_VIEW).err());
    }
    if let Some(path) = step_summary {
        failures.extend(append_summary(path, &report).err());
    }
    failures
}

const PLAIN_VIEW: View = View {
    columns: None,
    verbose: false,
};

fn write_report(
    file: &ReportFile,
    report: &Concluded<impl Judged>,
    view: View,
) -> Result<(), Problem> {
    if file.format == Format::Json && report.result().is_blank() {
        earlier::keep_load_result(&file.path)?;
    }
    file.write(report.render(file.format, view))
}

/// The file that GitHub Actions shows on the run's page, if there is one.
pub fn step_summary() -> Option<PathBuf> {
    let path = std::env::var_os("GITHUB_STEP_SUMMARY")?;
    (!path.is_empty()).then(|| path.into())
}

/// Appends the report in Markdown. If that fails, the summary is left as earlier steps wrote it.
fn append_summary(path: &Path, report: &Concluded<impl Judged>) -> Result<(), Problem> {
    let markdown = report.render(Format::Markdown, PLAIN_VIEW);
    let append = || {
        let mut file = std::fs::File::options()
            .create(true)
            .append(true)
            .open(path)?;
        let length = file.metadata()?.len();
        writeln!(file, "{markdown}").inspect_err(|_| _ = file.set_len(length))
    };
    append().map_err(|error| Problem::cannot_write(path, &error))
}
