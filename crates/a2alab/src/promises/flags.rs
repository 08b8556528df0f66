//! What a script may rely on in a command and those under it.

use clap::{Arg, ArgAction, Command};

use super::Promises;

pub fn of(command: &Command, path: &str) -> Promises {
    let arguments = command
        .get_arguments()
        .filter(|argument| argument.get_id() != "help");
    let mut promises: Promises = arguments
        .flat_map(of_argument)
        .map(|it| format!("{path} {it}"))
        .collect();
    let required = command
        .get_arguments()
        .filter(|argument| argument.is_required_set());
    promises.insert(format!(
        "{path} needs [{}]",
        required.map(name).collect::<Vec<_>>().join(", ")
    ));
    for inner in command
        .get_subcommands()
        .filter(|inner| inner.get_name() != "help")
    {
        for name in inner.get_all_aliases().chain([inner.get_name()]) {
            promises.extend(of(inner, &format!("{path} {name}")));
        }
    }
    promises
}

fn name(argument: &Arg) -> String {
    match (argument.get_long(), argument.get_index()) {
        (Some(long), _) => format!("--{long}"),
        (None, index) => format!("#{}", index.unwrap()),
    }
}

fn of_argument(argument: &Arg) -> Vec<String> {
    let aliases = argument.get_all_aliases().unwrap_or_default();
    let mut facts: Vec<_> = aliases
        .iter()
        .map(|alias| format!("is also --{alias}"))
        .collect();
    facts.extend(
        argument
            .get_short()
            .map(|short| format!("is also -{short}")),
    );
    facts.extend(
        argument
            .get_env()
            .map(|variable| format!("reads {}", variable.display())),
    );
    if argument.get_action().takes_values() {
        facts.push("takes a value".into());
        facts.extend(
            argument
                .get_default_values()
                .iter()
                .map(|it| format!("defaults to {}", it.display())),
        );
        facts.extend(
            argument
                .get_possible_values()
                .iter()
                .map(|it| format!("accepts {}", it.get_name())),
        );
    } else {
        facts.push("is a switch".into());
    }
    if matches!(argument.get_action(), ArgAction::Append | ArgAction::Count) {
        facts.push("repeats".into());
    }
    facts
        .iter()
        .map(|fact| format!("{} {fact}", name(argument)))
        .collect()
}

#[test]
fn a_new_flag_keeps_the_promises_unless_it_is_required() {
    let promises = |flag: Arg| {
        of(
            &Command::new("c").arg(Arg::new("a").long("a")).arg(flag),
            "c",
        )
    };
    let released = of(&Command::new("c").arg(Arg::new("a").long("a")), "c");
    assert!(released.is_subset(&promises(Arg::new("b").long("b"))));
    assert!(!released.is_subset(&promises(Arg::new("b").long("b").required(true))));
}
