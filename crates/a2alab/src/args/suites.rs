//! Flags that choose the cases of suites, and the reading of those suites.

use std::path::{Path, PathBuf};

use a2alab_runner::{FilePlan, Problem};
use a2alab_suite::{LoadedSuite, SuiteOverrides};
use clap::Args;

use super::{InvalidValue, RuleArgs};
use crate::console::note;

pub const DEFAULT_SUITE: &str = "a2alab.yaml";
/// In a folder, the suites are the files whose names end like this.
const SUITE_ENDINGS: [&str; 3] = [DEFAULT_SUITE, ".suite.yaml", ".suite.yml"];

#[derive(Args)]
pub struct SuiteArgs {
    /// Run only the cases whose name or variant contains this (repeatable)
    #[arg(long, value_name = "TEXT")]
    pub filter: Vec<String>,

    /// Set one of the suite's variables (repeatable)
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    var: Vec<(String, String)>,
}

impl SuiteArgs {
    /// Returns whether no case or variant is left out. A `--var` may stand in for a part of a matrix.
    pub fn takes_every_case(&self, suite: &LoadedSuite) -> bool {
        self.filter.is_empty() && !suite.has_a_narrowed_matrix
    }

    pub fn overrides(&self, rules: &RuleArgs) -> Result<SuiteOverrides<'_>, Problem> {
        Ok(SuiteOverrides {
            vars: &self.var,
            options: rules.options()?,
            has_conventions: rules.names_conventions(),
            note,
        })
    }

    /// Reads the suites at `paths`, and adds the files that they use to `files`.
    pub fn read(
        &self,
        paths: &[PathBuf],
        rules: &RuleArgs,
        files: &FilePlan,
    ) -> Result<Vec<LoadedSuite>, Problem> {
        let overrides = self.overrides(rules)?;
        let mut suites = Vec::new();
        for given in paths {
            for path in suites_in(given)? {
                files.reads(&path);
                let suite = LoadedSuite::read(&path, &overrides)?;
                suite.plan_inputs(files);
                suites.push(suite);
            }
        }
        for (name, _) in &self.var {
            require_used(name, &suites)?;
        }
        Ok(suites)
    }
}

fn variable(text: &str) -> Result<(String, String), InvalidValue> {
    let Some((name, value)) = text.split_once('=') else {
        return Err(InvalidValue::new("give NAME=VALUE"));
    };
    Ok((name.to_owned(), value.to_owned()))
}

/// Fails if no suite uses the variable `name`. A misspelt `--var` would otherwise leave the default
/// in force, and test the wrong thing.
fn require_used(name: &str, suites: &[LoadedSuite]) -> Result<(), Problem> {
    let used = || suites.iter().flat_map(LoadedSuite::used_variables);
    if used().any(|variable| variable == name) {
        return Ok(());
    }
    let help = match a2alab_check::closest(name, used()) {
        Some(closest) => format!("did you mean `{closest}`?"),
        None => "leave that --var out".to_owned(),
    };
    Err(Problem::new(
        format_args!("no suite uses ${{{name}}}"),
        help,
    ))
}

/// Lists the suites in a folder, sorted by name. Any other path is returned as it is.
fn suites_in(path: &Path) -> Result<Vec<PathBuf>, Problem> {
    let Ok(entries) = path.read_dir() else {
        if path == Path::new(DEFAULT_SUITE) && !path.exists() {
            return Err(Problem::new(
                format_args!("there is no {DEFAULT_SUITE} here"),
                "`a2alab init` writes one; or name a suite",
            ));
        }
        return Ok(vec![path.to_owned()]);
    };
    let is_suite = |path: &PathBuf| {
        SUITE_ENDINGS
            .iter()
            .any(|ending| path.to_string_lossy().ends_with(ending))
    };
    let mut found: Vec<_> = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(is_suite)
        .collect();
    found.sort();
    if found.is_empty() {
        return Err(Problem::new(
            format_args!("{} holds no suite", path.display()),
            "name the files, or end their names in .suite.yaml",
        ));
    }
    Ok(found)
}
