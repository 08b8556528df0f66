//! Where reports go, and in which formats.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use a2alab_report::{Document, Format, View};
use a2alab_runner::Problem;

use crate::console::Console;

/// One `-o` value.
#[derive(Clone, Debug)]
pub enum Destination {
    Stdout(Format),
    File(PathBuf, Format),
}

impl FromStr for Destination {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let path = Path::new(text);
        let extension = path
            .extension()
            .and_then(|extension| extension.to_str())
            .map(str::to_ascii_lowercase);
        let by_name = Format::ALL
            .into_iter()
            .find(|format| format.name() == text)
            .map(Self::Stdout);
        let by_extension = Format::ALL
            .into_iter()
            .find(|format| Some(format.extension()) == extension.as_deref());
        by_name
            .or(by_extension.map(|format| Self::File(path.to_owned(), format)))
            .ok_or_else(|| {
                let (names, extensions) = (
                    Format::ALL.map(Format::name),
                    Format::ALL.map(Format::extension),
                );
                format!(
                    "give a format ({}) or a file name that ends in .{}",
                    names.join(", "),
                    extensions.join(", .")
                )
            })
    }
}

#[derive(Debug)]
pub struct Outputs {
    pub stdout: Format,
    files: Vec<(PathBuf, Format)>,
    pub verbose: bool,
}

impl Outputs {
    /// Fails now, before any message is paid for, on what would fail or be overwritten at the end.
    pub fn new<'a>(
        destinations: Vec<Destination>,
        verbose: bool,
        precious: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Self, Problem> {
        let precious: Vec<_> = precious.into_iter().filter_map(identity).collect();
        let (mut stdout, mut files) = (None, Vec::new());
        for destination in destinations {
            match destination {
                Destination::Stdout(format)
                    if stdout
                        .replace(format)
                        .is_some_and(|earlier| earlier != format) =>
                {
                    return Err(Problem::new(
                        "only one format can go to standard output",
                        "give the others as file names",
                    ));
                }
                Destination::Stdout(_) => {}
                Destination::File(path, format) => {
                    let own = identity(&path).ok_or_else(|| {
                        Problem::cannot_write(&path, &std::io::ErrorKind::NotFound.into())
                    })?;
                    if precious.contains(&own) {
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

    /// For a command that does not have every format.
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
    pub fn write(&self, document: &impl Document) -> Result<(), Problem> {
        let mut console = if self.stdout == Format::Text {
            Console::stdout()
        } else {
            Console::plain_stdout()
        };
        console.write(&document.render(self.stdout, console.view(self.verbose)));
        self.write_files(document).and(console.finish())
    }

    /// For a command that prints its own text as it goes.
    pub fn write_all_but_text(&self, document: &impl Document) -> Result<(), Problem> {
        if self.stdout == Format::Text {
            self.write_files(document)
        } else {
            self.write(document)
        }
    }

    /// JSON on standard output, unless a file is named.
    pub fn export(self, document: &impl Document) -> Result<(), Problem> {
        match self.writes_files() {
            true => self.write_all_but_text(document),
            false => Self {
                stdout: Format::Json,
                ..self
            }
            .write(document),
        }
    }

    pub fn write_files(&self, document: &impl Document) -> Result<(), Problem> {
        let outcomes = self.files.iter().map(|(path, format)| {
            let text = document.render(
                *format,
                View {
                    columns: None,
                    verbose: self.verbose,
                },
            );
            let text = if *format == Format::Text {
                a2alab_report::text::plain(&text)
            } else {
                text
            };
            std::fs::write(path, text).map_err(|error| Problem::cannot_write(path, &error))
        });
        outcomes.fold(Ok(()), Result::and)
    }
}

pub fn is_same_file(a: &Path, b: &Path) -> bool {
    identity(a).is_some_and(|a| Some(a) == identity(b))
}

/// The same for two paths to one file, which need not exist yet. `None` if its folder does not.
fn identity(path: &Path) -> Option<PathBuf> {
    let in_its_folder = || {
        Some(
            std::path::absolute(path)
                .ok()?
                .parent()?
                .canonicalize()
                .ok()?
                .join(path.file_name()?),
        )
    };
    path.canonicalize().ok().or_else(in_its_folder)
}
