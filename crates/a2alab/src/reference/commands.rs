//! Writes the page of commands and flags. A flag that several commands have is described once.

use std::fmt::Write;

use clap::{Arg, Command};
use indexmap::{IndexMap, IndexSet};

use super::sentence;

const INTRODUCTION: &str = "\
    # Commands and flags\n\n\
    `a2alab COMMAND --help` says more of each, and has examples. A duration is written `500ms`, \
    `30s`, `2m` or `7d`, and a bare number is seconds. A share is `25%` or `0.25`.\n";

/// A flag that at least this many commands have is listed among the shared ones.
const SHARED_BY: usize = 3;

/// The lines of the flags, each with the names of the commands that have it.
type FlagUsers<'a> = IndexMap<String, (&'a Arg, IndexSet<&'a str>)>;

pub fn page(cli: &Command) -> String {
    let mut commands = Vec::new();
    collect(cli, &mut commands);
    let mut shared = FlagUsers::new();
    for command in &commands {
        for flag in flags(command) {
            let (_, users) = shared.entry(line(flag)).or_insert((flag, IndexSet::new()));
            users.insert(top_level_name(command));
        }
    }
    shared.retain(|_, (_, users)| users.len() >= SHARED_BY);

    let mut page = INTRODUCTION.to_owned();
    for command in commands {
        let name = command.get_bin_name().unwrap_or_default();
        let about = command.get_about().unwrap().to_string();
        writeln!(page, "\n## {name}\n\n{}", sentence(&about)).unwrap();
        let lines = flags(command).map(line);
        let own: String = lines.filter(|line| !shared.contains_key(line)).collect();
        if !own.is_empty() {
            write!(page, "\n{own}").unwrap();
        }
    }
    page + &shared_section(&shared)
}

/// Lists the flags under their headings in the help, and there by the commands that have them.
fn shared_section(shared: &FlagUsers<'_>) -> String {
    let mut headings: IndexMap<&str, IndexMap<String, String>> = IndexMap::new();
    for (line, (flag, users)) in shared {
        let heading = flag.get_help_heading().unwrap_or("General");
        let users = Vec::from_iter(users.iter().copied()).join("`, `");
        *headings
            .entry(heading)
            .or_default()
            .entry(users)
            .or_default() += line;
    }
    let mut section = "\n## Flags that several commands share\n".to_owned();
    for (heading, groups) in headings {
        writeln!(section, "\n### {heading}").unwrap();
        for (users, lines) in groups {
            write!(section, "\nOn `{users}`:\n\n{lines}").unwrap();
        }
    }
    section
}

fn collect<'a>(parent: &'a Command, commands: &mut Vec<&'a Command>) {
    for command in parent.get_subcommands() {
        if command.get_name() != "help" && !command.is_hide_set() {
            commands.push(command);
            collect(command, commands);
        }
    }
}

fn flags(command: &Command) -> impl Iterator<Item = &Arg> {
    let arguments = command.get_arguments();
    arguments.filter(|flag| !flag.is_hide_set() && !matches!(flag.get_long(), None | Some("help")))
}

/// Returns `task` for `a2alab task get`.
fn top_level_name(command: &Command) -> &str {
    command.get_bin_name().unwrap().split(' ').nth(1).unwrap()
}

fn line(flag: &Arg) -> String {
    let short = flag.get_short().map(|letter| format!("-{letter}, "));
    let help = sentence(&flag.get_help().unwrap().to_string());
    let mut line = format!("- `{}{flag}`: {help}", short.unwrap_or_default());
    if let ([default], true) = (flag.get_default_values(), flag.get_action().takes_values()) {
        write!(line, " The default is `{}`.", default.display()).unwrap();
    }
    line + "\n"
}
