//! Where reports go, and in which formats.

mod conclude;
mod earlier;

use std::io::Cursor;
use std::path::PathBuf;

use a2alab_client::whole_file::{self, Access};
use a2alab_report::{Format, Printable, Versioned, View};
use a2alab_runner::Problem;
pub use conclude::{TextReport, report_no_result, step_summary};

use crate::console::Console;

/// One value of `-o`: a format for standard output, or a file to write.
#[derive(Clone, Debug)]
pub enum Destination {
    Stdout(Format),
    File(ReportFile),
}

/// A file that `-o` names, and the format of its extension.
#[derive(Clone, Debug)]
pub struct ReportFile {
    pub path: PathBuf,
    pub format: Format,
}

impl ReportFile {
    /// Replaces the file with `text`, whole or not at all.
    fn write(&self, mut text: String) -> Result<(), Problem> {
        if self.format == Format::Text {
            text = a2alab_report::text::plain(&text);
        }
        whole_file::replace(&self.path, Cursor::new(text), Access::Usual)
            .map_err(|error| Problem::cannot_write(&self.path, &error))
    }
}

/// All the places that a report is written to.
#[derive(Debug)]
pub struct Outputs {
    pub stdout: Format,
    files: Vec<ReportFile>,
    /// A file to which the report is appended in Markdown.
    pub step_summary: Option<PathBuf>,
    pub verbose: bool,
}

impl Outputs {
    pub fn new(destinations: Vec<Destination>, verbose: bool) -> Result<Self, Problem> {
        let mut stdout = None;
        let mut files = Vec::new();
        for destination in destinations {
            match destination {
                Destination::Stdout(format) => {
                    if stdout.is_some_and(|earlier| earlier != format) {
                        return Err(Problem::new(
                            "only one format can go to standard output",
                            "give the others as file names",
                        ));
                    }
                    stdout = Some(format);
                }
                Destination::File(file) => files.push(file),
            }
        }
        Ok(Self {
            stdout: stdout.unwrap_or(Format::Text),
            files,
            step_summary: None,
            verbose,
        })
    }

    /// Fails if a format is asked for that is not among those that the command has.
    pub fn only(self, offered: &[Format]) -> Result<Self, Problem> {
        let Some(other) = self.formats().find(|format| !offered.contains(format)) else {
            return Ok(self);
        };
        let names: Vec<_> = offered.iter().map(|format| format.name()).collect();
        let message = format!("this command has no {} output", other.name());
        Err(Problem::new(
            message,
            format_args!("use {}", names.join(" or ")),
        ))
    }

    fn formats(&self) -> impl Iterator<Item = Format> {
        self.files
            .iter()
            .map(|file| file.format)
            .chain([self.stdout])
    }

    /// Whether any output shows single events, which then have to be kept.
    pub fn shows_events(&self) -> bool {
        self.verbose
            || self
                .formats()
                .any(|format| matches!(format, Format::Markdown | Format::Html))
    }

    pub fn writes_files(&self) -> bool {
        !self.files.is_empty()
    }

    /// Writes a result that has no verdict to every output, even if one fails.
    pub fn write(&self, document: &Versioned<impl Printable>) -> Result<(), Problem> {
        let mut console = self.report_console();
        console.write(&document.render(self.stdout, console.view(self.verbose)));
        self.write_files(document).and(console.finish())
    }

    /// Writes every output except text on standard output, for a command that prints that as it
    /// goes.
    pub fn write_all_but_text(&self, document: &Versioned<impl Printable>) -> Result<(), Problem> {
        if self.stdout == Format::Text {
            self.write_files(document)
        } else {
            self.write(document)
        }
    }

    /// Writes JSON to standard output, unless a file is named. No text is shortened.
    pub fn export(mut self, document: &Versioned<impl Printable>) -> Result<(), Problem> {
        self.verbose = true;
        if self.writes_files() {
            return self.write_all_but_text(document);
        }
        self.stdout = Format::Json;
        self.write(document)
    }

    /// Writes every file, even if one fails, and returns the first failure.
    fn write_files(&self, document: &Versioned<impl Printable>) -> Result<(), Problem> {
        let mut result = Ok(());
        for file in &self.files {
            let written = file.write(document.render(file.format, self.file_view()));
            result = result.and(written);
        }
        result
    }

    fn file_view(&self) -> View {
        View {
            columns: None,
            verbose: self.verbose,
        }
    }

    fn report_console(&self) -> Console {
        if self.stdout == Format::Text {
            Console::stdout()
        } else {
            Console::plain_stdout()
        }
    }

    /// The console for what a command prints as it goes. That is part of a text report, and beside
    /// any other format it is progress, which belongs on standard error.
    pub fn progress_console(&self) -> Console {
        if self.stdout == Format::Text {
            Console::stdout()
        } else {
            Console::stderr()
        }
    }
}
