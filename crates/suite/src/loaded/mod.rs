//! Loads a suite file, and checks every name in it before anything is started.

mod files;
mod recordings;
mod taps;
mod validate;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use a2alab_check::Options;
use a2alab_check::conventions::ActiveConventions;
use a2alab_check::rules::Rule;
use a2alab_runner::{Problem, file};

use crate::file::{Case, CaseStep, Located, LocatedName, Suite};
use crate::matrix::{self, MatrixVariant};
use crate::variables::{Variables, names_in};

const MANUAL: &str = "docs/suites.md";

/// The command line's settings, which apply to every suite.
pub struct SuiteOverrides<'a> {
    /// Variables that replace the suite's own.
    pub vars: &'a [(String, String)],
    /// The rule options, to which the suite's `allow` and `deny` are added.
    pub options: Options,
    /// Whether the command line names conventions. If so, the suite's own are not used.
    pub has_conventions: bool,
    /// Shows the user a remark that does not fail the suite.
    pub note: fn(&str),
}

/// A suite that has been read from its file and validated.
pub struct LoadedSuite {
    pub(crate) note: fn(&str),
    pub(crate) path: PathBuf,
    pub(crate) has_a_file: bool,
    /// A variable of the command line has taken the place of one of the matrix.
    pub has_a_narrowed_matrix: bool,
    /// The suite's folder, which its relative paths start from.
    pub(crate) folder: PathBuf,
    pub(crate) file: Suite,
    pub(crate) options: Options,
    /// The text of the file, from which errors and failures quote lines.
    source: String,
}

impl LoadedSuite {
    /// Reads a suite, and checks all that can be checked before a service starts.
    pub fn read(path: &Path, overrides: &SuiteOverrides<'_>) -> Result<Self, Problem> {
        Self::parse(file::text(path)?, path, overrides)
    }

    /// Makes a suite of a text that a2alab has written itself. `name` is what reports call it.
    pub fn of_text(
        source: String,
        name: &str,
        overrides: &SuiteOverrides<'_>,
    ) -> Result<Self, Problem> {
        Ok(Self {
            path: name.into(),
            has_a_file: false,
            ..Self::parse(source, Path::new("the generated suite"), overrides)?
        })
    }

    fn parse(source: String, path: &Path, overrides: &SuiteOverrides<'_>) -> Result<Self, Problem> {
        let mut file: Suite = file::parse_yaml(&source, path, MANUAL)?;
        let mut has_a_narrowed_matrix = false;
        for (name, value) in overrides.vars {
            file.vars.insert(name.clone(), value.clone());
            has_a_narrowed_matrix |= file.matrix.vars.shift_remove(name).is_some();
        }
        for case in &mut file.cases {
            expand_single_turn(case);
        }
        let absolute =
            std::path::absolute(path).map_err(|error| Problem::cannot_read(path, &error))?;
        let folder = absolute.parent().unwrap_or(&absolute).to_owned();
        let mut suite = Self {
            note: overrides.note,
            path: path.to_owned(),
            has_a_file: true,
            has_a_narrowed_matrix,
            folder,
            file,
            options: Options::default(),
            source,
        };
        suite.validate()?;
        suite.options = suite.rule_options(overrides)?;
        Ok(suite)
    }

    /// Lists every name that stands between `${` and `}` in the file.
    pub fn used_variables(&self) -> impl Iterator<Item = &str> {
        names_in(&self.source)
    }

    /// Lists the combinations of the matrix. A suite with no matrix has one.
    pub fn variants(&self) -> Vec<MatrixVariant> {
        matrix::expand(&self.file.matrix)
    }

    /// Lists the cases of a variant whose title contains one of the words of `filter`, if it has any.
    pub fn selected_cases(
        &self,
        variant: &MatrixVariant,
        filter: &[String],
    ) -> Vec<&Located<Case>> {
        let matches_filter = |case: &&Located<Case>| {
            let title = variant.title(&case.name).to_lowercase();
            filter.is_empty()
                || filter
                    .iter()
                    .any(|word| title.contains(&word.to_lowercase()))
        };
        self.file.cases.iter().filter(matches_filter).collect()
    }

    /// Names the capture files of a case. The name is readable, unique, and the same in every run.
    pub(crate) fn capture_stem(&self, title: &str) -> String {
        let suite_name = self.path.file_stem().unwrap_or_default();
        let title = format!("{} {title}", suite_name.to_string_lossy());
        let mut checksum = flate2::Crc::new();
        checksum.update(title.as_bytes());
        format!("{:.80}-{:08x}", file::slug(&title), checksum.sum())
    }

    /// Returns the text of a line of the file, counting from 1.
    pub(crate) fn source_line(&self, number: u32) -> &str {
        let index = (number as usize).saturating_sub(1);
        self.source.lines().nth(index).unwrap_or_default()
    }

    /// Describes a mistake in the file, and quotes its line with credentials masked.
    pub(crate) fn error_at(&self, line: u32, message: impl Display) -> Problem {
        let shown = a2alab_check::masked(self.source_line(line));
        Problem::new(
            format_args!("{}:{line}: {message}\n  | {shown}", self.path.display()),
            format_args!("{MANUAL} describes the format"),
        )
    }

    pub(crate) fn find_rule(&self, name: &LocatedName) -> Result<&'static Rule, Problem> {
        Rule::find(name).map_err(|error| self.error_at(name.line, error))
    }

    /// Returns a variant's variables, except those of the services, which have no ports yet.
    pub(crate) fn variables(&self, variant: &MatrixVariant) -> Variables {
        let executable = std::env::current_exe().unwrap_or("a2alab".into());
        let mut variables = Variables::default();
        variables.set("dir", self.folder.display());
        variables.set("a2alab", executable.display());
        for (name, value) in &self.file.vars {
            variables.set(name, value);
        }
        for (name, value) in &variant.vars {
            variables.set(name, value);
        }
        variables
    }

    /// Adds the suite's `conventions`, `allow` and `deny` to the command line's options.
    fn rule_options(&self, overrides: &SuiteOverrides<'_>) -> Result<Options, Problem> {
        let mut options = overrides.options.clone();
        let mut conventions = Vec::new();
        for name in &self.file.conventions.0 {
            conventions.push(a2alab_runner::conventions(name, &self.folder)?);
        }
        if !conventions.is_empty() && !overrides.has_conventions {
            options.conventions = ActiveConventions::exactly(conventions);
        }
        for name in &self.file.allow.0 {
            options.allow.push(self.find_rule(name)?);
        }
        for name in &self.file.deny.0 {
            if name.value == "warnings" {
                options.deny_warnings = true;
            } else {
                options.deny.push(self.find_rule(name)?);
            }
        }
        Ok(options)
    }
}

/// Turns the `send` and `expect` of a single-turn case into its only step.
fn expand_single_turn(Located { value: case, line }: &mut Located<Case>) {
    if case.steps.is_empty() && case.send.is_some() {
        let step = CaseStep {
            send: case.send.take(),
            expect: case.expect.take(),
            ..CaseStep::default()
        };
        case.steps.push(Located {
            value: step,
            line: *line,
        });
    }
}
