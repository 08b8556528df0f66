//! The `explain` command.

use a2alab_check::rules::{Rule, RulePages};
use a2alab_report::{json, rule_pages};
use a2alab_runner::{Exit, Problem};
use clap::{Args, ValueEnum};

use crate::console::Console;

/// Show a rule's page, or list the rules
#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  a2alab explain
  a2alab explain duplicate-answer")]
pub struct ExplainCommand {
    /// A rule's id, as a finding shows it
    #[arg(value_parser = Rule::find_any)]
    rule: Option<&'static Rule>,

    /// The format; markdown and json give every page in full
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: PageFormat,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum PageFormat {
    #[default]
    Text,
    Markdown,
    Json,
}

impl ExplainCommand {
    pub fn run(self) -> Result<Exit, Problem> {
        let mut console = Console::stdout();
        let view = console.view(false);
        let page = match (self.output, self.rule) {
            (PageFormat::Text, Some(rule)) => rule_pages::text_page(rule, view),
            (PageFormat::Text, None) => rule_pages::text_list(view),
            (PageFormat::Markdown, Some(rule)) => rule_pages::markdown_page(rule),
            (PageFormat::Markdown, None) => rule_pages::markdown_reference(),
            (PageFormat::Json, Some(rule)) => json::to_string(&RulePages::of(&[rule])),
            (PageFormat::Json, None) => {
                json::to_string(&RulePages::of(&Vec::from_iter(Rule::every())))
            }
        };
        console.write(&page);
        console.finish().map(|()| Exit::Passed)
    }
}
