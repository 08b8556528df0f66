//! Finds the files that a command line names, in one place for every command. It refuses an output
//! that would destroy one of them, and writes the reports of a command that has no result.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use a2alab_client::whole_file;
use a2alab_report::Format;
use a2alab_runner::{FilePlan, Problem, saved};
use clap::ArgMatches;

use super::load;
use crate::console::print_problem;
use crate::output::{self, Destination, ReportFile};
use crate::workflows::compare::{capture_path, is_saved_side};

/// What a command does with the files that one of its arguments names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum FileUse {
    Read,
    /// It reads the file, or each file of the folder.
    ReadFolder,
    /// It reads the file after an `@`.
    ReadAfterAt,
    Report,
    Write,
    /// It writes the captures of the live sides into the folder.
    WriteSides,
    /// It only adds files with new names, or the command itself adds the files to the plan.
    Unplanned,
}

/// Says what `command` does with its argument `id`, or `None` if that names no file.
fn file_use(command: &str, id: &str) -> Option<FileUse> {
    Some(match (command, id) {
        ("init" | "explain", "output") => FileUse::Unplanned,
        (_, "output") => FileUse::Report,
        ("trace" | "load" | "probe", "save") | (_, "db") => FileUse::Write,
        ("compare", "save") => FileUse::WriteSides,
        (_, "save" | "save_files" | "save_baseline" | "baseline") => FileUse::Unplanned,
        (_, "files" | "paths" | "source") | ("compare", "a" | "b") => FileUse::ReadFolder,
        (_, "data") => FileUse::ReadAfterAt,
        ("card", "agent" | "url" | "verify_with") => FileUse::Read,
        (_, "file" | "messages_file" | "conventions" | "suites" | "script" | "config") => {
            FileUse::Read
        }
        (_, "cert" | "key" | "cacert") => FileUse::Read,
        _ => return None,
    })
}

/// The formats in which `command` gives a verdict. The files of any other command hold data, such
/// as an exported conversation, and a failure leaves them alone.
fn verdict_formats(command: &str) -> &'static [Format] {
    match command {
        "trace" | "check" | "compare" | "probe" | "test" | "chaos" | "card" => &Format::ALL,
        "load" => &load::FORMATS,
        "status" => &[Format::Text, Format::Json],
        _ => &[],
    }
}

/// The files of one command line.
#[derive(Default)]
pub struct CommandFiles {
    command: String,
    pub plan: FilePlan,
    /// The files that are replaced whole: reports and captures.
    replaced: Vec<PathBuf>,
    reports: Vec<ReportFile>,
}

impl CommandFiles {
    pub fn of(matches: &ArgMatches) -> Self {
        let Some((command, mut arguments)) = matches.subcommand() else {
            return Self::default();
        };
        while let Some((_, of_action)) = arguments.subcommand() {
            arguments = of_action;
        }
        let mut files = Self::new(command);
        for id in arguments.ids() {
            let Some(file_use) = file_use(command, id.as_str()) else {
                continue;
            };
            let flag = format!("--{id}");
            for value in arguments.get_raw(id.as_str()).into_iter().flatten() {
                files.add(Path::new(value), file_use, &flag, arguments);
            }
        }
        files
    }

    /// Finds the reports in a command line that does not parse. Nothing is sure then, so any other
    /// word counts as an input, and only a file that already holds a report counts as one.
    pub fn of_unparsed(words: impl Iterator<Item = OsString>) -> Self {
        let mut words = words.map(|word| word.to_string_lossy().into_owned());
        let mut files = Self::new(&words.next().unwrap_or_default());
        while let Some(word) = words.next() {
            let report = match word.as_str() {
                "-o" | "--output" => words.next(),
                _ => ["--output=", "-o=", "-o"]
                    .iter()
                    .find_map(|flag| word.strip_prefix(flag))
                    .map(str::to_owned),
            };
            if let Some(report) = report {
                files.add_report(&report);
                continue;
            }
            let value = word.split_once('=').map_or(&*word, |(_, value)| value);
            files.plan.reads(Path::new(&word));
            files.plan.reads(Path::new(value.trim_start_matches('@')));
        }
        files.reports.retain(ReportFile::holds_a_report);
        files
    }

    fn new(command: &str) -> Self {
        let plan = FilePlan::default();
        // The shell may have opened a file as standard input.
        plan.reads(Path::new("/dev/stdin"));
        Self {
            command: command.to_owned(),
            plan,
            ..Self::default()
        }
    }

    fn add(&mut self, path: &Path, file_use: FileUse, flag: &str, arguments: &ArgMatches) {
        match file_use {
            FileUse::Read => self.plan.reads(path),
            FileUse::ReadFolder => {
                for file in saved::files_in(path).unwrap_or_default() {
                    self.plan.reads(&file);
                }
            }
            FileUse::ReadAfterAt => {
                if let Some(name) = path.to_string_lossy().strip_prefix('@') {
                    self.plan.reads(Path::new(name));
                }
            }
            FileUse::Report => self.add_report(&path.to_string_lossy()),
            FileUse::Write => {
                self.plan.writes(path, flag);
                // A database makes its own folder.
                if flag == "--save" {
                    self.replaced.push(path.to_owned());
                }
            }
            FileUse::WriteSides => {
                for letter in ['a', 'b'] {
                    let side = arguments.get_one::<String>(&letter.to_string());
                    if side.is_some_and(|side| !is_saved_side(side)) {
                        self.plan.writes(&capture_path(path, letter), flag);
                    }
                }
            }
            FileUse::Unplanned => {}
        }
    }

    fn add_report(&mut self, value: &str) {
        if let Ok(Destination::File(report)) = value.parse() {
            self.plan.writes(&report.path, "-o");
            self.replaced.push(report.path.clone());
            self.reports.push(report);
        }
    }

    /// Fails now, before any message is paid for, if an output would destroy a file or cannot be
    /// written.
    pub fn check(&self) -> Result<(), Problem> {
        self.plan.check()?;
        for path in &self.replaced {
            whole_file::check_writable(path)
                .map_err(|error| Problem::cannot_write(path, &error))?;
        }
        Ok(())
    }

    /// Writes failing reports in place of the last run's, since `problem` has stopped this one.
    pub fn report_no_result(&self, problem: &Problem) {
        let is_replaceable = |report: &&ReportFile| {
            verdict_formats(&self.command).contains(&report.format)
                && self.plan.is_only_output(&report.path)
                && !whole_file::is_stream(&report.path)
                && whole_file::check_writable(&report.path).is_ok()
        };
        let step_summary =
            output::step_summary().filter(|_| matches!(self.command.as_str(), "test" | "chaos"));
        let failures = output::report_no_result(
            &format!("a2alab {}", self.command),
            problem,
            self.reports.iter().filter(is_replaceable),
            step_summary.as_deref(),
        );
        for failure in failures {
            print_problem(&failure);
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::{Arg, Command, CommandFactory, ValueHint};

    use super::*;

    fn looks_like_a_path(argument: &Arg) -> bool {
        let names = argument.get_value_names().unwrap_or_default();
        argument.get_value_hint() == ValueHint::AnyPath
            || names.iter().any(|name| {
                ["FILE", "PATH", "DIR"]
                    .iter()
                    .any(|word| name.contains(word))
            })
    }

    fn unlisted(name: &str, command: &Command) -> Vec<String> {
        let own = command
            .get_arguments()
            .filter(|argument| looks_like_a_path(argument))
            .filter(|argument| file_use(name, argument.get_id().as_str()).is_none())
            .map(|argument| format!("{name} {}", argument.get_id()));
        let of_actions = command
            .get_subcommands()
            .flat_map(|action| unlisted(name, action));
        own.chain(of_actions).collect()
    }

    #[test]
    fn every_argument_that_names_a_file_has_its_use_listed() {
        let cli = crate::commands::Cli::command();
        let missing: Vec<_> = cli
            .get_subcommands()
            .flat_map(|command| unlisted(command.get_name(), command))
            .collect();
        assert_eq!(missing, [""; 0]);
    }
}
