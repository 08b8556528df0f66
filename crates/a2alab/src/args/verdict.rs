//! Flags that change a verdict.

use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use a2alab_check::conventions::ActiveConventions;
use a2alab_check::rules::delivery::{slow_first_content, slow_total, stall};
use a2alab_check::rules::{Rule, UnknownRule};
use a2alab_check::{Limits, Options};
use a2alab_runner::{Problem, conventions};
use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Arg, Args, Command};

use super::{SizeArgs, values};

#[derive(Debug, Args)]
#[command(next_help_heading = "Rules")]
pub struct VerdictArgs {
    /// Show what the user of each client ends up with, or the error that it raises
    ///
    /// The clients are the official Python ones (0.3 and 1.x), the official JavaScript one, Google
    /// ADK and Strands as supervisors, and four common kinds of UI: one joins every text, one reads
    /// the final task, one only its artifacts, and one only the last artifact.
    #[arg(long)]
    clients: bool,

    #[command(flatten)]
    rules: RuleArgs,
}

/// The flags that configure the rules, for a command whose report has no place for `--clients`.
#[derive(Debug, Args)]
#[command(next_help_heading = "Rules")]
pub struct RuleArgs {
    /// Silence a rule (repeatable)
    #[arg(long, value_name = "RULE", value_parser = Rule::find, value_delimiter = ',')]
    allow: Vec<&'static Rule>,

    #[command(flatten)]
    judging: JudgingArgs,
}

/// Those flags without `--allow`, for a command in which that takes other names too.
#[derive(Debug, Args)]
#[command(next_help_heading = "Rules")]
pub struct JudgingArgs {
    /// Raise a rule to an error; `warnings` raises them all (repeatable)
    #[arg(long, value_name = "RULE", value_parser = DenialParser(Rule::find), hide_possible_values = true, value_delimiter = ',')]
    deny: Vec<Denial>,

    /// What the agent's artifact names and flags mean: adk, caipe, general or a YAML file
    /// (repeatable)
    ///
    /// By default, built-in conventions are chosen from the stream.
    #[arg(long, value_name = "NAME|FILE")]
    conventions: Vec<String>,

    /// Warn if no text comes for this long [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    max_first_content: Option<Duration>,

    /// Warn if no event comes for this long [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    max_gap: Option<Duration>,

    /// Warn if the reply takes longer [default: 20s, or 120s if tools ran]
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    max_total: Option<Duration>,

    #[command(flatten)]
    size: SizeArgs,
}

/// The flags that change the levels of the rules on cards.
#[derive(Debug, Args)]
#[command(next_help_heading = "Rules")]
pub struct CardRuleArgs {
    /// Silence a rule, such as card-plain-http (repeatable)
    #[arg(long, value_name = "RULE", value_parser = Rule::find_for_cards, value_delimiter = ',')]
    allow: Vec<&'static Rule>,

    /// Raise a rule to an error; `warnings` raises them all (repeatable)
    #[arg(long, value_name = "RULE", value_parser = DenialParser(Rule::find_for_cards), hide_possible_values = true, value_delimiter = ',')]
    deny: Vec<Denial>,
}

/// One value of `--deny`.
#[derive(Clone, Copy, Debug)]
enum Denial {
    Warnings,
    Rule(&'static Rule),
}

/// Parses `warnings`, or a rule that the function finds. Shell completions offer the former.
#[derive(Clone, Copy)]
struct DenialParser(fn(&str) -> Result<&'static Rule, UnknownRule>);

impl TypedValueParser for DenialParser {
    type Value = Denial;

    fn parse_ref(
        &self,
        command: &Command,
        argument: Option<&Arg>,
        value: &OsStr,
    ) -> Result<Denial, clap::Error> {
        let Self(find) = *self;
        let parse = move |text: &str| match text {
            "warnings" => Ok(Denial::Warnings),
            id => find(id).map(Denial::Rule),
        };
        parse.parse_ref(command, argument, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(std::iter::once(PossibleValue::new("warnings"))))
    }
}

/// Returns the default options, with the levels that `--allow` and `--deny` set.
fn with_levels(allow: &[&'static Rule], deny: &[Denial]) -> Options {
    let mut options = Options {
        allow: allow.to_vec(),
        ..Options::default()
    };
    for denial in deny {
        match denial {
            Denial::Warnings => options.deny_warnings = true,
            Denial::Rule(rule) => options.deny.push(rule),
        }
    }
    options
}

impl CardRuleArgs {
    pub fn options(&self) -> Options {
        with_levels(&self.allow, &self.deny)
    }
}

impl VerdictArgs {
    pub fn options(&self, keep_timeline: bool) -> Result<Options, Problem> {
        Ok(Options {
            keep_timeline,
            mirror_clients: self.clients,
            ..self.rules.options()?
        })
    }

    pub fn rules_with_given_limits(&self) -> impl Iterator<Item = &'static Rule> {
        self.rules.judging.with_given_limits()
    }
}

impl RuleArgs {
    pub fn names_conventions(&self) -> bool {
        !self.judging.conventions.is_empty()
    }

    pub fn options(&self) -> Result<Options, Problem> {
        self.judging.options(&self.allow)
    }
}

impl JudgingArgs {
    pub fn options(&self, allow: &[&'static Rule]) -> Result<Options, Problem> {
        let chosen = self
            .conventions
            .iter()
            .map(|name| conventions(name, Path::new("")))
            .collect::<Result<Vec<_>, _>>()?;
        let defaults = Limits::default();
        Ok(Options {
            conventions: if chosen.is_empty() {
                ActiveConventions::default()
            } else {
                ActiveConventions::exactly(chosen)
            },
            limits: Limits {
                first_content: self.max_first_content.unwrap_or(defaults.first_content),
                gap: self.max_gap.unwrap_or(defaults.gap),
                total: self.max_total,
                event_size: self.size.event_size(),
                ..Limits::default()
            },
            ..with_levels(allow, &self.deny)
        })
    }

    /// The timing rules whose limits were given and not left at their defaults.
    fn with_given_limits(&self) -> impl Iterator<Item = &'static Rule> {
        let limits = [
            (&slow_first_content::RULE, self.max_first_content),
            (&stall::RULE, self.max_gap),
            (&slow_total::RULE, self.max_total),
        ];
        limits
            .into_iter()
            .filter(|(_, limit)| limit.is_some())
            .map(|(rule, _)| rule)
    }
}
