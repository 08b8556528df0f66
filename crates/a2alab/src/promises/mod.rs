//! Holds what was released to what this build offers, as one line for each promise.
//!
//! `SNAPSHOTS=overwrite` adds new promises to `testdata/promises`, and never removes one.

mod flags;
mod schemas;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::CommandFactory;

type Promises = BTreeSet<String>;

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

fn lines<'a>(promises: impl Iterator<Item = &'a String>) -> String {
    promises.map(|promise| format!("{promise}\n")).collect()
}

#[track_caller]
fn assert_keeps(name: &str, offered: &Promises) {
    let path = repository(&format!("testdata/promises/{name}.txt"));
    let made: Promises = std::fs::read_to_string(&path)
        .unwrap()
        .lines()
        .map(str::to_owned)
        .collect();
    let broken = lines(made.difference(offered));
    assert!(
        broken.is_empty(),
        "programs that use these would break:\n{broken}"
    );
    if std::env::var("SNAPSHOTS").is_ok_and(|action| action == "overwrite") {
        return std::fs::write(path, lines(offered.iter())).unwrap();
    }
    let new = lines(offered.difference(&made));
    assert!(
        new.is_empty(),
        "if these are meant to last, run with SNAPSHOTS=overwrite:\n{new}"
    );
}

#[test]
fn the_commands_and_flags_are_kept() {
    let mut cli = crate::commands::Cli::command();
    cli.build();
    assert_keeps("flags", &flags::of(&cli, "a2alab"));
}

#[test]
fn the_fields_of_every_schema_are_kept() {
    let files = repository("docs/schemas")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap());
    let promises = files.flat_map(|file| {
        let name = file
            .file_name()
            .into_string()
            .unwrap()
            .replace(".schema.json", "");
        schemas::of(
            &name,
            &serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap(),
        )
    });
    assert_keeps("fields", &promises.collect());
}

#[test]
fn the_rules_keep_their_names_and_severities_and_the_probes_their_ids() {
    let rules = a2alab_check::rules::ALL
        .iter()
        .map(|rule| format!("rule {} {}", rule.id, rule.level));
    let probes = a2alab_probe::ALL
        .iter()
        .map(|probe| format!("probe {}", probe.id));
    assert_keeps("ids", &rules.chain(probes).collect());
}

/// The compiler checks the program itself.
#[test]
fn the_frozen_program_names_every_public_item() {
    let read = |path| std::fs::read_to_string(path).unwrap();
    let program = read(repository("crates/a2alab/tests/library_v1.rs"));
    let words: BTreeSet<_> = program
        .split(|it: char| !it.is_alphanumeric() && it != '_')
        .collect();
    let files = repository("crates/client/src/api")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain(["mock", "check"].map(|name| repository(&format!("crates/a2alab/src/{name}.rs"))));
    let source: String = files
        .map(|it| read(if it.is_dir() { it.join("mod.rs") } else { it }))
        .collect();
    let lines: Vec<_> = source.lines().map(str::trim).collect();
    let public = lines
        .windows(2)
        .filter(|pair| pair[0] != "#[doc(hidden)]")
        .filter_map(|pair| pair[1].strip_prefix("pub "));
    let names = public
        .filter(|it| !it.starts_with("use "))
        .filter_map(|it| {
            let mut words = it.split(|it: char| !it.is_alphanumeric() && it != '_');
            words.find(|word| !["async", "fn", "struct", "enum"].contains(word))
        });
    assert_eq!(
        names
            .filter(|name| !words.contains(name))
            .collect::<Vec<_>>(),
        [""; 0]
    );
}
