//! Writes the page of commands and flags. A flag that several commands have is described once.

use std::fmt::Write;

use clap::{Arg, Command};
use indexmap::IndexMap;

use super::sentence;

const INTRODUCTION: &str = "\
    # Commands and flags\n\n\
    `a2alab COMMAND --help` says more of each, and has examples. A duration is written `500ms`, \
    `30s`, `2m` or `7d`, and a bare number is seconds. A share is `25%` or `0.25`.\n";

/// A flag that at least this many commands have is listed among the shared ones.
const SHARED_BY: usize = 3;

pub fn page(cli: &Command) -> String {
    let mut commands = Vec::new();
    collect(cli, &mut commands);
    let mut users: IndexMap<&str, Vec<&Arg>> = IndexMap::new();
    for flag in commands.iter().flat_map(|command| flags(command)) {
        users.entry(long_name(flag)).or_default().push(flag);
    }
    // Of the wordings of a flag, the one that most commands have is the shared one.
    let shared: IndexMap<&str, &Arg> = users
        .iter()
        .filter_map(|(name, uses)| {
            let count = |flag: &Arg| uses.iter().filter(|other| is_alike(other, flag)).count();
            let commonest = *uses.iter().max_by_key(|flag| count(flag))?;
            (count(commonest) >= SHARED_BY).then_some((*name, commonest))
        })
        .collect();

    let mut page = INTRODUCTION.to_owned();
    for command in commands {
        let name = command.get_bin_name().unwrap_or_default();
        let about = command.get_about().unwrap().to_string();
        writeln!(page, "\n## {name}\n\n{}", sentence(&about)).unwrap();
        let is_own = |flag: &&Arg| {
            !shared
                .get(long_name(flag))
                .is_some_and(|it| is_alike(it, flag))
        };
        let own: String = flags(command).filter(is_own).map(line).collect();
        if !own.is_empty() {
            write!(page, "\n{own}").unwrap();
        }
    }

    let mut groups: IndexMap<&str, String> = IndexMap::new();
    for flag in shared.values() {
        let heading = flag.get_help_heading().unwrap_or("General");
        *groups.entry(heading).or_default() += &line(flag);
    }
    page += "\n## Flags that several commands share\n";
    for (heading, lines) in groups {
        write!(page, "\n### {heading}\n\n{lines}").unwrap();
    }
    page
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

fn long_name(flag: &Arg) -> &str {
    flag.get_long().unwrap_or_default()
}

fn is_alike(one: &Arg, other: &Arg) -> bool {
    one.get_help() == other.get_help()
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
