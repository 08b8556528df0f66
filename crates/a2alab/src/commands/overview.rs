//! Lays out the first page of help, since clap cannot put subcommands under headings.

use clap::Command;

const GROUPS: [(&str, &[&str]); 5] = [
    (
        "Debug",
        &[
            "demo", "trace", "check", "compare", "explain", "proxy", "ui",
        ],
    ),
    ("Test", &["init", "test", "chaos", "card", "probe", "load"]),
    (
        "Talk to an agent",
        &["status", "send", "chat", "task", "history", "approval"],
    ),
    (
        "Stand in for an agent or a model",
        &["mock", "mock-llm", "serve"],
    ),
    ("Set up your tools", &["mcp", "completion"]),
];

const CLOSING: &str = "\
Start here:
  a2alab demo                  See a healthy and a faulty agent; needs no set-up
  a2alab trace 8000 \"Hello\"    Watch your own agent on localhost:8000
  a2alab COMMAND --help        Read a command's flags and examples

Exit codes:
  0 passed, 1 an error was found, 2 wrong usage or unreadable input,
  3 unreachable, 4 credentials refused, 5 timed out, 130 interrupted";

/// Gives `cli` a help page that lists its commands in groups.
pub fn with_overview(cli: Command) -> Command {
    let heading = *cli.get_styles().get_header();
    let literal = *cli.get_styles().get_literal();
    let mut page = "{about}\n\n{usage-heading} {usage}\n\n".to_owned();
    for (title, names) in GROUPS {
        page += &format!("{heading}{title}:{heading:#}\n");
        for command in names.iter().filter_map(|name| cli.find_subcommand(name)) {
            let name = command.get_name();
            let about = command.get_about().cloned().unwrap_or_default();
            page += &format!("  {literal}{name:<12}{literal:#}{about}\n");
        }
        page += "\n";
    }
    cli.help_template(format!(
        "{page}{heading}Options:{heading:#}\n{{options}}\n\n{CLOSING}\n"
    ))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::commands::Cli;

    #[test]
    fn every_command_is_in_a_group() {
        for name in Cli::command().get_subcommands().map(Command::get_name) {
            assert!(
                GROUPS.iter().any(|(_, names)| names.contains(&name)),
                "{name}"
            );
        }
    }
}
