//! Where reports go, and in which formats.

use std::path::{Path, PathBuf};

use a2alab_report::{Format, Renderable, View};
use a2alab_runner::Problem;

use crate::console::Console;

/// One value of `-o`: a format for standard output, or a file to write.
#[derive(Clone, Debug)]
pub enum Destination {
    Stdout(Format),
    File(PathBuf, Format),
}

/// All the places that a report is written to.
#[derive(Debug)]
pub struct Outputs {
    pub stdout: Format,
    files: Vec<(PathBuf, Format)>,
    pub verbose: bool,
}

impl Outputs {
    /// Checks the destinations. It fails now, before any message is paid for, if a file has no
    /// folder or would overwrite one of the `protected` files.
    pub fn new<'a>(
        destinations: Vec<Destination>,
        verbose: bool,
        protected: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Self, Problem> {
        let protected: Vec<_> = protected.into_iter().filter_map(canonical_path).collect();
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
                Destination::File(path, format) => {
                    let canonical = canonical_path(&path).ok_or_else(|| {
                        Problem::cannot_write(&path, &std::io::ErrorKind::NotFound.into())
                    })?;
                    if protected.contains(&canonical) {
                        return Err(Problem::new(
                            format_args!("the report would overwrite {}", path.display()),
                            "give -o another file name",
                        ));
                    }
                    files.push((path, format));
                }
            }
        }
        Ok(Self {
            stdout: stdout.unwrap_or(Format::Text),
            files,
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
            .map(|(_, format)| *format)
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

    /// Writes every output, even if one fails.
    pub fn write(&self, document: &impl Renderable) -> Result<(), Problem> {
        let mut console = if self.stdout == Format::Text {
            Console::stdout()
        } else {
            Console::plain_stdout()
        };
        console.write(&document.render(self.stdout, console.view(self.verbose)));
        self.write_files(document).and(console.finish())
    }

    /// Writes every output except text on standard output, for a command that prints that as it
    /// goes.
    pub fn write_all_but_text(&self, document: &impl Renderable) -> Result<(), Problem> {
        if self.stdout == Format::Text {
            self.write_files(document)
        } else {
            self.write(document)
        }
    }

    /// Writes JSON to standard output, unless a file is named.
    pub fn export(mut self, document: &impl Renderable) -> Result<(), Problem> {
        if self.writes_files() {
            return self.write_all_but_text(document);
        }
        self.stdout = Format::Json;
        self.write(document)
    }

    /// Writes every file, even if one fails, and returns the first failure.
    pub fn write_files(&self, document: &impl Renderable) -> Result<(), Problem> {
        let view = View {
            columns: None,
            verbose: self.verbose,
        };
        let mut result = Ok(());
        for (path, format) in &self.files {
            let mut text = document.render(*format, view);
            if *format == Format::Text {
                text = a2alab_report::text::plain(&text);
            }
            let written =
                std::fs::write(path, text).map_err(|error| Problem::cannot_write(path, &error));
            result = result.and(written);
        }
        result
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

pub fn is_same_file(a: &Path, b: &Path) -> bool {
    canonical_path(a).is_some_and(|a| Some(a) == canonical_path(b))
}

/// The canonical path of a file that need not exist yet, or `None` if its folder does not exist.
fn canonical_path(path: &Path) -> Option<PathBuf> {
    if let Ok(existing) = path.canonicalize() {
        return Some(existing);
    }
    let absolute = std::path::absolute(path).ok()?;
    let folder = absolute.parent()?.canonicalize().ok()?;
    Some(folder.join(path.file_name()?))
}
