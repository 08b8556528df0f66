//! Lists what a script may rely on in the commands and their flags: what `--help` shows.

use clap::{Arg, ArgAction, Command};

use super::file::{Promise, Promises};

/// Returns the promises of `command`, which is run as `path`, and of the commands under it.
pub fn of(command: &Command, path: &str) -> Promises {
    let mut promises = Promises::new();
    let mut required = Vec::new();
    for argument in command.get_arguments() {
        if argument.get_id() == "help" || argument.is_hide_set() {
            continue;
        }
        let name = name(argument);
        promises.extend(
            facts(argument)
                .into_iter()
                .map(|fact| Promise::new(path, &name, fact)),
        );
        if argument.is_required_set() {
            required.push(name);
        }
    }
    promises.insert(Promise::new(
        path,
        "(required)",
        format!("[{}]", required.join(", ")),
    ));
    for inner in command.get_subcommands() {
        if inner.get_name() == "help" || inner.is_hide_set() {
            continue;
        }
        for name in inner.get_visible_aliases().chain([inner.get_name()]) {
            promises.extend(of(inner, &format!("{path} {name}")));
        }
    }
    promises
}

/// Names a flag by its long form, and a positional argument by its place.
fn name(argument: &Arg) -> String {
    match argument.get_long() {
        Some(long) => format!("--{long}"),
        None => format!("#{}", argument.get_index().unwrap()),
    }
}

fn facts(argument: &Arg) -> Vec<String> {
    let mut facts = Vec::new();
    for alias in argument.get_visible_aliases().unwrap_or_default() {
        facts.push(format!("is also --{alias}"));
    }
    let short_aliases = argument.get_visible_short_aliases().unwrap_or_default();
    for short in argument.get_short().into_iter().chain(short_aliases) {
        facts.push(format!("is also -{short}"));
    }
    if let Some(variable) = argument.get_env() {
        facts.push(format!("reads {}", variable.display()));
    }
    if argument.get_action().takes_values() {
        facts.push("takes a value".into());
        for value in argument.get_default_values() {
            facts.push(format!("defaults to {}", value.display()));
        }
        for value in argument.get_possible_values() {
            facts.push(format!("accepts {}", value.get_name()));
        }
    } else {
        facts.push("is a switch".into());
    }
    if matches!(argument.get_action(), ArgAction::Append | ArgAction::Count) {
        facts.push("repeats".into());
    }
    facts
}

#[test]
fn only_removing_a_shown_flag_or_requiring_a_new_one_breaks_a_promise() {
    let flag = |name: &'static str| Arg::new(name).long(name);
    let promises = |flags: &[Arg]| of(&Command::new("c").args(flags), "c");
    let released = promises(&[flag("a"), flag("hidden").hide(true)]);
    assert!(released.is_subset(&promises(&[flag("a"), flag("b")])));
    assert!(!released.is_subset(&promises(&[flag("b")])));
    assert!(!released.is_subset(&promises(&[flag("a"), flag("b").required(true)])));
}
