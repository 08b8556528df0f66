//! A suite that has been read, with every name in it checked before anything is started.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use a2alab_check::Options;
use a2alab_check::conventions::ActiveConventions;
use a2alab_check::rules::Rule;
use a2alab_probe::Probe;
use a2alab_runner::{Problem, file};
use a2alab_wire::a2a::{A2aVariant, Binding, Version};
use a2alab_wire::state::State;

use super::file::{Action, At, Case, Named, Service, Step, Suite, Text};
use super::variables::Variables;

const MANUAL: &str = "docs/suites.md";
const MAX_VARIANTS: usize = 1000;

/// What the command line adds to every suite.
pub struct Overrides<'a> {
    /// Variables that replace the suite's own.
    pub vars: &'a [(String, String)],
    /// The suite's `allow` and `deny` are added to these.
    pub options: Options,
    /// Conventions were named, so the suite's own are not used.
    pub has_conventions: bool,
    /// Tells the user something that does not fail the suite.
    pub note: fn(&str),
}

pub struct Plan {
    pub(crate) note: fn(&str),
    pub path: PathBuf,
    /// The suite's folder, which its paths start from.
    pub folder: PathBuf,
    pub suite: Suite,
    pub options: Options,
    source: String,
}

/// One combination of the matrix.
#[derive(Clone, Default)]
pub struct Variant {
    pub version: Option<Version>,
    pub binding: Option<Binding>,
    pub vars: Vec<(String, String)>,
}

impl Variant {
    /// `None` if there is no matrix.
    pub fn label(&self) -> Option<String> {
        let protocol = self
            .version
            .iter()
            .map(ToString::to_string)
            .chain(self.binding.map(|it| it.to_string()));
        let words: Vec<_> = protocol
            .chain(
                self.vars
                    .iter()
                    .map(|(name, value)| format!("{name}={value}")),
            )
            .collect();
        (!words.is_empty()).then(|| words.join(", "))
    }
}

impl Plan {
    /// Reads a suite, and checks all that can be checked before a service starts.
    pub fn read(path: &Path, given: &Overrides<'_>) -> Result<Self, Problem> {
        let vars = given.vars;
        let source = file::text(path)?;
        let mut suite: Suite = file::parse_yaml(&source, path, MANUAL)?;
        suite.vars.extend(vars.iter().cloned());
        suite
            .matrix
            .vars
            .retain(|name, _| vars.iter().all(|(given, _)| given != name));
        for At { value: case, line } in &mut suite.cases {
            if case.steps.is_empty() && case.send.is_some() {
                let step = Step {
                    send: case.send.take(),
                    expect: case.expect.take(),
                    ..Step::default()
                };
                case.steps.push(At {
                    value: step,
                    line: *line,
                });
            }
        }
        let absolute =
            std::path::absolute(path).map_err(|error| Problem::cannot_read(path, &error))?;
        let folder = absolute.parent().unwrap_or(&absolute).to_owned();
        let mut plan = Self {
            note: given.note,
            path: path.to_owned(),
            folder,
            suite,
            options: Options::default(),
            source,
        };
        plan.check()?;
        plan.options = plan.read_options(given)?;
        Ok(plan)
    }

    /// The names between `${` and `}`.
    pub fn used_variables(&self) -> impl Iterator<Item = &str> {
        self.source
            .split("${")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once('}')?.0.trim()))
    }

    pub fn line(&self, number: u32) -> &str {
        self.source
            .lines()
            .nth((number as usize).saturating_sub(1))
            .unwrap_or_default()
    }

    pub fn mistake(&self, line: u32, message: impl Display) -> Problem {
        let shown = a2alab_check::masked(self.line(line));
        Problem::new(
            format_args!("{}:{line}: {message}\n  | {shown}", self.path.display()),
            format_args!("{MANUAL} describes the format"),
        )
    }

    pub fn rule(&self, name: &Named) -> Result<&'static Rule, Problem> {
        Rule::find(name).map_err(|error| self.mistake(name.line, error))
    }

    pub fn variants(&self) -> Vec<Variant> {
        let (matrix, mut all) = (&self.suite.matrix, vec![Variant::default()]);
        let mut multiply = |count: usize, set: &dyn Fn(&mut Variant, usize)| {
            let with = |(mut variant, index)| {
                set(&mut variant, index);
                variant
            };
            if count > 0 {
                all = all
                    .iter()
                    .flat_map(|it| (0..count).map(move |index| (it.clone(), index)))
                    .map(with)
                    .take(MAX_VARIANTS + 1)
                    .collect();
            }
        };
        multiply(matrix.versions.len(), &|variant, index| {
            variant.version = Some(matrix.versions[index])
        });
        multiply(matrix.bindings.len(), &|variant, index| {
            variant.binding = Some(matrix.bindings[index])
        });
        for (name, values) in &matrix.vars {
            multiply(values.len(), &|variant, index| {
                variant.vars.push((name.clone(), values[index].clone()))
            });
        }
        all.retain(|it| {
            it.version
                .zip(it.binding)
                .is_none_or(|(version, binding)| A2aVariant { version, binding }.is_spoken())
        });
        all
    }

    /// All but those of the services.
    pub fn variables(&self, variant: &Variant) -> Variables {
        let mut variables = Variables::default();
        variables.set("dir", self.folder.display());
        variables.set(
            "a2alab",
            std::env::current_exe().unwrap_or("a2alab".into()).display(),
        );
        let given = self
            .suite
            .vars
            .iter()
            .chain(variant.vars.iter().map(|(name, value)| (name, value)));
        given.for_each(|(name, value)| variables.set(name, value));
        variables
    }

    fn read_options(&self, given: &Overrides<'_>) -> Result<Options, Problem> {
        let Suite {
            conventions,
            allow,
            deny,
            ..
        } = &self.suite;
        let mut options = given.options.clone();
        let conventions = conventions
            .0
            .iter()
            .map(|name| a2alab_runner::conventions(name, &self.folder))
            .collect::<Result<Vec<_>, _>>()?;
        if !conventions.is_empty() && !given.has_conventions {
            options.conventions = ActiveConventions::exactly(conventions);
        }
        for name in &allow.0 {
            options.allow.push(self.rule(name)?);
        }
        for name in &deny.0 {
            match name.as_str() {
                "warnings" => options.deny_warnings = true,
                _ => options.deny.push(self.rule(name)?),
            }
        }
        Ok(options)
    }

    fn check(&self) -> Result<(), Problem> {
        let (
            Suite {
                services,
                cases,
                agent,
                token,
                ..
            },
            variants,
        ) = (&self.suite, self.variants());
        let whole = |message: &str, help: &str| {
            Err(Problem::new(
                format_args!("{} {message}", self.path.display()),
                help,
            ))
        };
        if cases.is_empty() {
            return whole(
                "has no cases",
                "add one under `cases:`; `a2alab init` writes a suite to start from",
            );
        } else if agent.is_none() && services.is_empty() {
            return whole(
                "names no agent",
                "give `agent:` an address, or start one under `services:`",
            );
        } else if !(1..=MAX_VARIANTS).contains(&variants.len()) {
            return whole(
                "needs a matrix of 1 to 1,000 variants",
                "gRPC goes only with version 1.0",
            );
        }
        let mut variables = self.variables(&variants[0]);
        services.keys().for_each(|name| {
            ["url", "port", "home"]
                .into_iter()
                .for_each(|it| variables.set(format!("{name}.{it}"), ""))
        });
        let (mut texts, mut names) = (Vec::from_iter(agent.iter().chain(token)), HashSet::new());
        for (name, service) in services {
            self.check_service(name, service)?;
            texts.extend(
                service
                    .command
                    .iter()
                    .flatten()
                    .chain(service.env.values())
                    .chain(&service.cwd),
            );
        }
        for case in cases {
            if !names.insert(&case.name) {
                return Err(self.mistake(case.line, "an earlier case has this name"));
            }
            self.check_case(case, &mut texts)?;
        }
        texts.into_iter().try_for_each(|text| {
            variables
                .fill(text)
                .map(drop)
                .map_err(|why| self.mistake(text.line, why))
        })
    }

    fn check_service(&self, name: &str, service: &At<Service>) -> Result<(), Problem> {
        let kinds = [
            service.command.is_some(),
            service.mock.is_some(),
            service.mock_llm.is_some(),
        ];
        let has_command_details = !service.env.is_empty()
            || service.cwd.is_some()
            || service.ready.http.is_some()
            || service.ready.log.is_some();
        let mistake = match () {
            () if name.is_empty()
                || !name
                    .chars()
                    .all(|it| it.is_alphanumeric() || "-_".contains(it)) =>
            {
                "a service's name has only letters, digits, - and _"
            }
            () if kinds.iter().filter(|is| **is).count() != 1 => {
                "a service has exactly one of command, mock and mock_llm"
            }
            () if service.command.as_ref().is_some_and(Vec::is_empty) => {
                "a command needs a program"
            }
            () if has_command_details && service.command.is_none() => {
                "env, cwd and ready go with command"
            }
            () => return Ok(()),
        };
        Err(self.mistake(service.line, mistake))
    }

    fn check_case<'a>(&self, case: &'a At<Case>, texts: &mut Vec<&'a Text>) -> Result<(), Problem> {
        if case.steps.is_empty() || case.send.is_some() || case.expect.is_some() {
            return Err(self.mistake(
                case.line,
                "a case has either `send` and `expect`, or `steps`",
            ));
        }
        let service = |name: &Named| {
            self.suite.services.get(&name.value).ok_or_else(|| {
                self.mistake(
                    name.line,
                    format_args!("there is no service \"{}\"", name.value),
                )
            })
        };
        for step in &case.steps {
            match step.action().map_err(|why| self.mistake(step.line, why))? {
                Action::Restart(name) => _ = service(name)?,
                Action::Received(received) if service(&received.service)?.command.is_some() => {
                    return Err(self.mistake(
                        received.service.line,
                        "only a mock knows what it has received",
                    ));
                }
                Action::Received(received) => {
                    texts.extend(received.contains.0.iter().chain(&received.absent.0))
                }
                _ => {}
            }
            for name in step.probe.0.iter().filter(|name| name.value != "all") {
                Probe::find(name).map_err(|why| self.mistake(name.line, why))?;
            }
            let expect = step.expect.as_ref();
            if let Some(state) = expect
                .and_then(|it| it.state.as_ref())
                .filter(|it| State::from_name(it).name() != it.value)
            {
                return Err(self.mistake(
                    state.line,
                    "this is no state: use completed, input-required, failed, canceled and so on",
                ));
            }
            case.allow
                .0
                .iter()
                .chain(expect.iter().flat_map(|it| &it.findings.0))
                .try_for_each(|name| self.rule(name).map(drop))?;
            texts.extend(
                step.send
                    .iter()
                    .chain(&step.prompt)
                    .chain(&step.files.0)
                    .chain(expect.into_iter().flat_map(|it| it.texts())),
            );
        }
        Ok(())
    }
}
