//! Tests that the commands shown in the help and the docs parse with the real flags.

use std::path::Path;

use clap::{Command, CommandFactory};

use super::Cli;

/// The words of each `a2alab …` in these lines of shell, up to any pipe or redirection.
fn invocations(lines: &str) -> Vec<Vec<String>> {
    let is_operator = |word: &String| ["|", "&&", "&", ">", "<", "source"].contains(&word.as_str());
    let joined = lines
        .replace("\\\n", " ")
        .replace("<(", "")
        .replace("bash)", "bash");
    let words = joined
        .lines()
        .filter(|line| line.contains("a2alab "))
        .map(|line| shlex::split(line).expect(line));
    let commands = words.flat_map(|words| {
        words
            .split(is_operator)
            .map(<[_]>::to_vec)
            .collect::<Vec<_>>()
    });
    commands
        .filter(|words| words.first().is_some_and(|program| program == "a2alab"))
        .collect()
}

#[track_caller]
fn assert_parses(words: &[String]) {
    if let Err(error) = Cli::command().try_get_matches_from(words) {
        assert!(!error.use_stderr(), "{}\n{error}", words.join(" "));
    }
}

fn examples(command: &Command) -> Vec<Vec<String>> {
    let own = invocations(
        &command
            .get_after_help()
            .map(ToString::to_string)
            .unwrap_or_default(),
    );
    own.into_iter()
        .chain(command.get_subcommands().flat_map(examples))
        .collect()
}

#[test]
fn every_command_has_examples_that_parse() {
    for command in Cli::command().get_subcommands() {
        let examples = examples(command);
        assert!(
            examples.iter().any(|words| words[1] == command.get_name()),
            "{}",
            command.get_name()
        );
        for words in &examples {
            assert_parses(words);
        }
    }
}

#[test]
fn every_command_in_the_docs_parses() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages = root
        .join("docs")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pages = pages
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([root.join("README.md")]);
    let text: String = pages
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect();
    let blocks = text
        .split("```sh\n")
        .skip(1)
        .filter_map(|rest| rest.split("```").next());
    let all: Vec<_> = blocks.flat_map(invocations).collect();
    for words in &all {
        assert_parses(words);
    }
    assert!(all.len() > 50);
}
